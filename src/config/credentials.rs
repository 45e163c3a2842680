//! Where the services are, and the tokens for them.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use reqwest::Url;
use secrecy::SecretString;
use serde::Deserialize;

use super::{Credential, DataHub, GitHub, GitHubAccess, GitHubClient, Slack, file};
use crate::model::Repository;

/// Clients' settings forms leave a variable empty, or as their own placeholder, and not unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty() && !value.starts_with("${user_config."))
}

#[derive(Deserialize)]
struct DataHubEnv {
    gms: Gms,
}

#[derive(Deserialize)]
struct Gms {
    server: String,
    token: Option<String>,
}

pub fn datahub(flag: Option<&str>, file: &file::DataHub) -> Result<Option<DataHub>> {
    let named = flag.map(str::to_owned).or_else(|| variable("DATAHUB_GMS_URL")).or_else(|| file.url.clone());
    let token = variable("DATAHUB_GMS_TOKEN");
    let (url, token) = match (named, variable("DATAHUB_SKIP_CONFIG")) {
        (Some(url), _) => (url, token),
        (None, Some(skip)) if skip != "false" => return Ok(None),
        (None, _) => {
            let Some(path) = dirs::home_dir().map(|home| home.join(".datahubenv")).filter(|path| path.is_file()) else {
                return Ok(None);
            };
            let text = std::fs::read_to_string(&path).with_context(|| format!("{} cannot be read", path.display()))?;
            // The parser's own message could quote the token.
            let unreadable =
                |_| anyhow!("{} has no `gms.server`; run `datahub init`, or set DATAHUB_GMS_URL", path.display());
            let DataHubEnv { gms } = serde_saphyr::from_str(&text).map_err(unreadable)?;
            (gms.server, gms.token.filter(|token| !token.is_empty()))
        }
    };
    let mut url = service_url(&url, "DataHub's URL", "DATAHUB_GMS_TOKEN")?;
    // DataHub Cloud serves its API under /gms, and people paste the address of its pages.
    if url.host_str().is_some_and(|host| host.ends_with(".acryl.io")) && matches!(url.path(), "/" | "/api/gms") {
        url.set_path("/gms");
    }
    let url = url.as_str().trim_end_matches('/').trim_end_matches("/api/graphql").to_owned();
    Ok(Some(DataHub { url, token: token.map(Into::into), budget: Duration::from_secs(file.budget_seconds.into()) }))
}

pub fn github_access() -> Result<Option<GitHubAccess>> {
    let credential = match (variable("GITHUB_APP_ID"), variable("GITHUB_APP_PRIVATE_KEY"), variable("GITHUB_TOKEN")) {
        (Some(id), Some(key), _) => Credential::App {
            id: id.parse().context("GITHUB_APP_ID must be the App's number, and not its client id")?,
            // Files of variables hold a key on one line.
            key: key.replace("\\n", "\n").into(),
        },
        (Some(_), None, _) | (None, Some(_), _) => {
            bail!("a GitHub App needs both GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY")
        }
        (None, None, Some(token)) => Credential::Token(token.into()),
        (None, None, None) => return Ok(None),
    };
    let api_url = variable("GITHUB_API_URL").unwrap_or_else(|| "https://api.github.com".into());
    let api_url = service_url(&api_url, "GITHUB_API_URL", "GITHUB_TOKEN")?.as_str().trim_end_matches('/').to_owned();
    Ok(Some(GitHubAccess { api_url, credential }))
}

pub fn github_client() -> Option<GitHubClient> {
    let pair = variable("GITHUB_CLIENT_ID").zip(variable("GITHUB_CLIENT_SECRET"));
    pair.map(|(id, secret)| GitHubClient { id, secret: secret.into() })
}

/// A token alone is likely another program's, since many CI jobs have one.
pub fn slack() -> Result<Option<Slack>> {
    let Some((token, secret)) = variable("SLACK_BOT_TOKEN").zip(variable("SLACK_SIGNING_SECRET")) else {
        return Ok(None);
    };
    let api_url = variable("SLACK_API_URL").unwrap_or_else(|| "https://slack.com/api".into());
    let api_url = service_url(&api_url, "SLACK_API_URL", "SLACK_BOT_TOKEN")?.as_str().trim_end_matches('/').to_owned();
    Ok(Some(Slack { api_url, token: token.into(), signing_secret: secret.into() }))
}

/// The name and the passphrase that a client's settings give, for a store where nobody is enrolled.
pub fn first_approver() -> Option<(String, SecretString)> {
    let name = ["SHEARPIN_APPROVER", "USER", "USERNAME"].into_iter().find_map(variable);
    Some((name.unwrap_or_else(|| "owner".into()), variable("SHEARPIN_PASSPHRASE")?.into()))
}

pub fn github(access: Option<&GitHubAccess>, file: &file::GitHub, prefix: String) -> Result<Option<GitHub>> {
    let Some((access, name)) = access.zip(variable("GITHUB_REPOSITORY").or_else(|| file.repository.clone())) else {
        return Ok(None);
    };
    let mut github = access.to(&name).context("GITHUB_REPOSITORY must be `owner/name`, such as `acme/analytics`")?;
    (github.repository.base, github.repository.prefix) = (file.base.clone(), prefix);
    Ok(Some(github))
}

impl GitHubAccess {
    /// `None` unless the name is `owner/name`.
    pub fn to(&self, name: &str) -> Option<GitHub> {
        let is_part = |part: &str| {
            !part.trim_matches('.').is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        name.split_once('/').filter(|(owner, repository)| is_part(owner) && is_part(repository))?;
        let repository =
            Repository { api_url: self.api_url.clone(), name: name.to_owned(), base: None, prefix: String::new() };
        Some(GitHub { repository, credential: self.credential.clone() })
    }
}

/// URLs appear in reports and plans, so one that holds a secret is refused, and no error repeats it.
pub fn service_url(text: &str, what: &str, token_variable: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.with_context(|| format!("{what} must start with http:// or https://, and name a host"))?;
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
        bail!("{what} must hold no user, password or query; put the token in {token_variable}");
    }
    Ok(url)
}
