//! Whether a request is Slack's, and new.

use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use sha2::Sha256;

const REPLAY_WINDOW_SECONDS: u64 = 300;

pub fn is_signed(secret: &SecretString, timestamp: &str, signature: &str, body: &[u8]) -> bool {
    let age = timestamp.parse().map(|sent| jiff::Timestamp::now().as_second().abs_diff(sent));
    let given = signature.strip_prefix("v0=").and_then(|digits| hex::decode(digits).ok());
    let key = Hmac::<Sha256>::new_from_slice(secret.expose_secret().as_bytes()).ok();
    age.is_ok_and(|age| age <= REPLAY_WINDOW_SECONDS)
        && key.zip(given).is_some_and(|(key, given)| {
            key.chain_update(format!("v0:{timestamp}:")).chain_update(body).verify_slice(&given).is_ok()
        })
}
