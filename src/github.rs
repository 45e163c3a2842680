//! GitHub's REST API. Reads retry; a write is sent once.

mod objects;
mod pulls;
mod sign_in;

use std::{sync::Arc, time::Duration};

use http::{HeaderMap, Method, StatusCode, header};
use http_body_util::BodyExt;
pub use objects::{Blob, Listing};
use octocrab::{Octocrab, service::middleware::retry::RetryConfig};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
pub use pulls::{Comment, User};
use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use sign_in::{Account, SignIn};
use tokio::sync::OnceCell;

use crate::{
    config::{self, Credential},
    model::{decode, shortened},
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("GitHub's reply was lost: {0}")]
    Lost(String),
    #[error("the GitHub App cannot sign in: {0}; check GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY")]
    BadKey(String),
    #[error("GitHub's rate limit is reached; call again in {0} seconds")]
    RateLimited(i64),
    #[error("GitHub answered HTTP {status}: {message}{}", advice(*status))]
    Status { status: StatusCode, message: String },
}

fn advice(status: StatusCode) -> &'static str {
    match status {
        StatusCode::UNAUTHORIZED => "; set GITHUB_TOKEN to a valid token",
        StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => {
            "; check GITHUB_REPOSITORY, and that the token may write contents and pull requests"
        }
        _ => "",
    }
}

impl Error {
    pub fn missing(what: &str) -> Self {
        Self::Status { status: StatusCode::NOT_FOUND, message: format!("{what} was not found") }
    }

    pub fn has_status(&self, wanted: StatusCode) -> bool {
        matches!(self, Self::Status { status, .. } if *status == wanted)
    }

    /// Whether GitHub may have done the work all the same.
    pub fn may_have_applied(&self) -> bool {
        matches!(self, Self::Lost(_)) || matches!(self, Self::Status { status, .. } if status.is_server_error())
    }
}

#[derive(Clone)]
pub struct Client {
    pub settings: config::GitHub,
    /// Built at first use, because loading the system's certificates would slow every start.
    api: Arc<OnceCell<Octocrab>>,
}

const JSON: &str = "application/vnd.github+json";
const RAW: &str = "application/vnd.github.raw+json";
const PAGE: usize = 100;

const TIMEOUT: Duration = Duration::from_secs(20);
const PAUSES: [Duration; 3] = [Duration::from_millis(200), Duration::from_millis(600), Duration::from_millis(1800)];

/// A path or a branch, fit for a URL.
pub fn encoded(path: &str) -> String {
    const KEPT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(path, KEPT).to_string()
}

impl Client {
    pub fn new(settings: config::GitHub) -> Self {
        Self { settings, api: Arc::default() }
    }

    /// `path` follows `/repos/OWNER/NAME`. `None` is a 404.
    pub async fn get(&self, path: &str) -> Result<Option<Value>, Error> {
        read(self.api().await?, &self.uri(path), JSON).await?.as_deref().map(json).transpose()
    }

    /// As `get`, where a 404 is an error about `what`.
    pub async fn existing<T: DeserializeOwned>(&self, path: &str, what: &str) -> Result<T, Error> {
        json(&read(self.api().await?, &self.uri(path), JSON).await?.ok_or_else(|| Error::missing(what))?)
    }

    /// Every item of a list, from at most this many pages.
    async fn pages<T: DeserializeOwned>(&self, path: &str, most: usize) -> Result<Vec<T>, Error> {
        let (mut items, joint) = (Vec::new(), if path.contains('?') { '&' } else { '?' });
        for page in 1..=most {
            let listed: Vec<T> = self.existing(&format!("{path}{joint}per_page={PAGE}&page={page}"), path).await?;
            items.extend(listed);
            if items.len() < page * PAGE {
                break;
            }
        }
        Ok(items)
    }

    /// A file at a commit. The raw form is the only one that GitHub gives whole past 1 MB.
    pub async fn file(&self, path: &str, commit: &str) -> Result<Option<String>, Error> {
        read(self.api().await?, &self.uri(&format!("/contents/{}?ref={commit}", encoded(path))), RAW).await
    }

    /// Sends a write, once. Only `deliver` may call this.
    pub async fn send_write(&self, method: Method, path: &str, body: &Value) -> Result<Value, Error> {
        let answer =
            exchange(self.api().await?, method, &self.uri(path), JSON, Some(body).filter(|body| !body.is_null()))
                .await?;
        if answer.is_empty() { Ok(Value::Null) } else { json(&answer) }
    }

    fn uri(&self, path: &str) -> String {
        format!("/repos/{}{path}", self.settings.repository.name)
    }

    fn connect(&self) -> Result<Octocrab, Error> {
        connect(&self.settings.repository.api_url, &self.settings.credential)
    }

    async fn api(&self) -> Result<&Octocrab, Error> {
        let sign_in = async || {
            let api = self.connect()?;
            if matches!(self.settings.credential, Credential::Token(_)) {
                return Ok(api);
            }
            let found = read(&api, &self.uri("/installation"), JSON).await?;
            let installation: Value = json(&found.ok_or_else(|| Error::missing("an installation of the App"))?)?;
            api.installation(installation["id"].as_u64().unwrap_or_default().into()).map_err(lost)
        };
        self.api.get_or_try_init(sign_in).await
    }

    /// The login that our writes appear under. `None` for an installation's token, such as the one in Actions.
    pub async fn login(&self) -> Result<Option<String>, Error> {
        let is_app = matches!(self.settings.credential, Credential::App { .. });
        let own: Value = match read(&self.connect()?, if is_app { "/app" } else { "/user" }, JSON).await {
            Err(error) if error.has_status(StatusCode::FORBIDDEN) => return Ok(None),
            answer => json(&answer?.ok_or_else(|| Error::missing("the token's account"))?)?,
        };
        Ok(own["slug"].as_str().map(|slug| format!("{slug}[bot]")).or(own["login"].as_str().map(str::to_owned)))
    }
}

/// Signed in as the token's holder, or as the App itself.
fn connect(api_url: &str, credential: &Credential) -> Result<Octocrab, Error> {
    // octocrab's default sends a failed POST again, which could open a second pull request.
    let builder = Octocrab::builder().add_retry_config(RetryConfig::None);
    let builder = match credential {
        Credential::Token(token) => builder.personal_token(token.clone()),
        Credential::App { id, key } => {
            builder.app_from_rsa_pem((*id).into(), key.expose_secret()).map_err(|error| Error::BadKey(cause(error)))?
        }
    };
    builder.base_uri(api_url).and_then(|builder| builder.build()).map_err(lost)
}

async fn read(api: &Octocrab, uri: &str, accept: &str) -> Result<Option<String>, Error> {
    match again_if_lost(|| exchange(api, Method::GET, uri, accept, None), Error::may_have_applied).await {
        Err(error) if error.has_status(StatusCode::NOT_FOUND) => Ok(None),
        settled => settled.map(Some),
    }
}

/// Starts a step again, a few times, after a reply that was lost.
pub async fn again_if_lost<T, E, F: Future<Output = Result<T, E>>>(
    step: impl Fn() -> F,
    is_lost: fn(&E) -> bool,
) -> Result<T, E> {
    let mut pauses = PAUSES.into_iter();
    loop {
        match (step().await, pauses.next()) {
            (Err(error), Some(pause)) if is_lost(&error) => tokio::time::sleep(pause).await,
            (settled, _) => return settled,
        }
    }
}

async fn exchange(
    api: &Octocrab,
    method: Method,
    uri: &str,
    accept: &str,
    body: Option<&Value>,
) -> Result<String, Error> {
    let exchange = async {
        let request = http::Request::builder().method(method).uri(uri).header(header::ACCEPT, accept);
        let (head, body) = api.execute(api.build_request(request, body)?).await?.into_parts();
        Ok((head.status, rate_limit_wait(&head.headers), decode(body.collect().await?.to_bytes())))
    };
    let answer = tokio::time::timeout(TIMEOUT, exchange)
        .await
        .map_err(|_| Error::Lost(format!("no answer in {} seconds", TIMEOUT.as_secs())))?;
    match answer.map_err(lost)? {
        (status, _, text) if status.is_success() => Ok(text),
        (StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS, Some(wait), _) => Err(Error::RateLimited(wait)),
        (status, _, text) if status == StatusCode::TOO_MANY_REQUESTS || text.contains("secondary rate limit") => {
            Err(Error::RateLimited(60))
        }
        (status, _, text) => Err(Error::Status { status, message: message(&text) }),
    }
}

fn lost(error: octocrab::Error) -> Error {
    Error::Lost(cause(error))
}

/// octocrab's own text for an error ends with a backtrace.
fn cause(error: octocrab::Error) -> String {
    anyhow::Error::from(error).root_cause().to_string().lines().next().unwrap_or_default().to_owned()
}

fn json<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    serde_json::from_str(text).map_err(|_| Error::Lost("it is not what the API promises; check GITHUB_API_URL".into()))
}

fn rate_limit_wait(headers: &HeaderMap) -> Option<i64> {
    let number = |name: &str| headers.get(name)?.to_str().ok()?.parse::<i64>().ok();
    let until_reset = || {
        Some((number("x-ratelimit-reset")? - jiff::Timestamp::now().as_second()).max(1))
            .filter(|_| number("x-ratelimit-remaining") == Some(0))
    };
    number("retry-after").or_else(until_reset)
}

/// `errors` may be a list of objects, a list of strings, or one string.
fn message(body: &str) -> String {
    let body: Value = serde_json::from_str(body).unwrap_or_default();
    let errors = body["errors"].as_array().map_or(std::slice::from_ref(&body["errors"]), Vec::as_slice);
    let details =
        errors.iter().filter_map(|error| error.as_str().or(error["message"].as_str()).or(error["field"].as_str()));
    shortened(&body["message"].as_str().into_iter().chain(details).collect::<Vec<_>>().join(": "), 300)
}
