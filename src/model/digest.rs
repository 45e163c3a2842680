use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// The SHA-256 of some bytes, in hex.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The HMAC-SHA256 of some bytes, in hex.
pub fn signature(secret: &SecretString, bytes: &[&[u8]]) -> Option<String> {
    let key = Hmac::<Sha256>::new_from_slice(secret.expose_secret().as_bytes()).ok()?;
    Some(hex::encode(bytes.iter().fold(key, |key, part| key.chain_update(part)).finalize().into_bytes()))
}

/// In a time that says nothing of where they differ.
pub fn is_same_secret(given: &str, known: &str) -> bool {
    given.as_bytes().ct_eq(known.as_bytes()).into()
}

/// `given` is `scheme=`, and then the signature.
pub fn is_signed(secret: &SecretString, bytes: &[&[u8]], scheme: &str, given: &str) -> bool {
    signature(secret, bytes).is_some_and(|own| is_same_secret(given, &format!("{scheme}={own}")))
}

/// A short, stable name for a value: `prefix-` and the first `digits` of the hash of its JSON.
pub fn digest(prefix: &str, digits: usize, value: &impl Serialize) -> String {
    // Only maps with non-string keys fail to serialise, and the model has none.
    let json = serde_json::to_vec(value).unwrap_or_default();
    format!("{prefix}-{}", &sha256(json)[..digits])
}

/// The hash of a file's text, whatever line endings a checkout gave it.
pub fn text_digest(text: &str) -> String {
    sha256(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// A file's text, whatever byte-order mark it was saved with.
pub fn decode(bytes: impl AsRef<[u8]>) -> String {
    encoding_rs::UTF_8.decode(bytes.as_ref()).0.into_owned()
}
