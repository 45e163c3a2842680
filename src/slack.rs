//! Slack's Web API. A message is sent once, unless Slack says that it was too soon.

mod inbound;

mod text;

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use http::{StatusCode, header};
pub use inbound::{Click, Inbound, Said, is_authentic, parse};
use secrecy::ExposeSecret;
use serde_json::Value;

pub use text::{Question, Topic};
use tokio::{sync::OnceCell, time::Instant};

use crate::{config, model::shortened};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Slack's reply was lost: {0}")]
    Lost(String),
    #[error("Slack's rate limit is reached")]
    RateLimited,
    #[error("Slack answered `{0}`{advice}", advice = advice(.0))]
    Refused(String),
}

fn advice(code: &str) -> &'static str {
    match code {
        "not_in_channel" | "channel_not_found" => "; invite the bot to the channel",
        "invalid_auth" | "not_authed" | "token_revoked" | "account_inactive" => {
            "; set SLACK_BOT_TOKEN to the app's bot token"
        }
        "missing_scope" => "; install the app again from its manifest",
        _ => "",
    }
}

/// Slack takes one message a second in a channel.
const PACE: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(20);
const LONGEST_WAIT: u64 = 60;
const MOST_TRIES: usize = 3;

pub struct Client {
    settings: config::Slack,
    http: OnceCell<reqwest::Client>,
    /// When each channel may next be written to.
    turns: Mutex<HashMap<String, Instant>>,
}

impl Client {
    pub fn new(settings: config::Slack) -> Self {
        Self { settings, http: OnceCell::new(), turns: Mutex::default() }
    }

    /// Calls a method, or a response URL, about a channel. Only `deliver` may call this.
    pub async fn send_write(&self, target: &str, channel: &str, body: &Value) -> Result<Value, Error> {
        for _ in 0..MOST_TRIES {
            tokio::time::sleep_until(self.turn(channel)).await;
            let response = self.request(target).await?.body(body.to_string()).send().await.map_err(lost)?;
            if response.status() != StatusCode::TOO_MANY_REQUESTS {
                return answer(response).await;
            }
            let wait = response.headers().get(header::RETRY_AFTER).and_then(|wait| wait.to_str().ok()?.parse().ok());
            match wait.unwrap_or(LONGEST_WAIT) {
                seconds @ ..=LONGEST_WAIT => tokio::time::sleep(Duration::from_secs(seconds)).await,
                _ => break,
            }
        }
        Err(Error::RateLimited)
    }

    /// The bot's name, and its workspace's.
    pub async fn identity(&self) -> Result<String, Error> {
        let own = answer(self.request("auth.test").await?.body("{}").send().await.map_err(lost)?).await?;
        Ok(format!(
            "{} in {}",
            own["user"].as_str().unwrap_or("the bot"),
            own["team"].as_str().unwrap_or("its workspace")
        ))
    }

    fn turn(&self, channel: &str) -> Instant {
        let (mut turns, now) = (self.turns.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        turns.retain(|_, next| *next > now);
        let turn = turns.get(channel).copied().unwrap_or(now);
        turns.insert(channel.to_owned(), turn + PACE);
        turn
    }

    async fn request(&self, target: &str) -> Result<reqwest::RequestBuilder, Error> {
        let config::Slack { api_url, token, .. } = &self.settings;
        let http = self.http.get_or_try_init(async || config::http_client(api_url)).await.map_err(lost)?;
        let request = match reqwest::Url::parse(target) {
            Err(_) => http.post(format!("{api_url}/{target}")).bearer_auth(token.expose_secret()),
            Ok(url) if self.is_slacks(&url) => http.post(url),
            Ok(_) => return Err(Error::Refused("a response URL on another host".into())),
        };
        Ok(request.timeout(TIMEOUT).header(header::CONTENT_TYPE, "application/json; charset=utf-8"))
    }

    /// Response URLs are on a subdomain of the API's host.
    fn is_slacks(&self, url: &reqwest::Url) -> bool {
        reqwest::Url::parse(&self.settings.api_url).is_ok_and(|api| {
            let hooks = api.host_str().map(|host| format!("hooks.{host}"));
            url.origin() == api.origin() || (url.scheme() == "https" && url.host_str() == hooks.as_deref())
        })
    }
}

/// A response URL is a secret, so no error holds one.
fn lost(error: reqwest::Error) -> Error {
    Error::Lost(error.without_url().to_string())
}

/// A method refuses with the status 200, and a response URL may answer with the bare word `ok`.
async fn answer(response: reqwest::Response) -> Result<Value, Error> {
    let (status, text) = (response.status(), response.text().await.map_err(lost)?);
    let body: Value = serde_json::from_str(&text).unwrap_or_default();
    match body["error"].as_str() {
        _ if status.is_success() && (body["ok"] == true || text == "ok") => Ok(body),
        Some(code) => Err(Error::Refused(shortened(code, 100))),
        None => Err(Error::Lost(format!("HTTP {status}"))),
    }
}
