//! Signing a person in through the App, and finding the repositories that both can reach. Their token is not kept.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use http::{StatusCode, header};
use octocrab::Octocrab;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Error, JSON, PAGE, TIMEOUT, User, connect, json, read};
use crate::config::{Credential, GitHubAccess, GitHubClient, http_client};

#[derive(Clone, Serialize, Deserialize)]
pub struct Account {
    pub user: User,
    /// `owner/name`.
    pub repositories: Vec<String>,
}

pub struct SignIn<'a> {
    pub access: &'a GitHubAccess,
    pub client: &'a GitHubClient,
    /// Where GitHub sends the person back to.
    pub callback: String,
}

impl SignIn<'_> {
    /// Enterprise Server has its API below its pages, and the others have it on a host of its own.
    fn site(&self) -> String {
        let api = &self.access.api_url;
        api.strip_suffix("/api/v3").map_or_else(|| api.replacen("://api.", "://", 1), str::to_owned)
    }

    pub fn url(&self, state: &str, verifier: &str) -> String {
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("client_id", &*self.client.id), ("redirect_uri", &self.callback), ("state", state)])
            .append_pair("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier)))
            .append_pair("code_challenge_method", "S256")
            .finish();
        format!("{}/login/oauth/authorize?{query}", self.site())
    }

    pub async fn account(&self, code: &str, verifier: &str) -> Result<Account, Error> {
        let api = connect(&self.access.api_url, &Credential::Token(self.token(code, verifier).await?.into()))?;
        let mut account = Account {
            user: serde_json::from_value(found(&api, "/user").await?).unwrap_or_default(),
            repositories: Vec::new(),
        };
        if account.user.login.is_empty() {
            return Err(Error::missing("the account"));
        }
        for installation in listed(&api, "/user/installations", "installations").await? {
            let path = format!("/user/installations/{}/repositories", installation["id"]);
            let repositories = listed(&api, &path, "repositories").await?;
            account
                .repositories
                .extend(repositories.iter().filter_map(|own| Some(own["full_name"].as_str()?.to_owned())));
        }
        Ok(account)
    }

    async fn token(&self, code: &str, verifier: &str) -> Result<String, Error> {
        let url = format!("{}/login/oauth/access_token", self.site());
        let GitHubClient { id, secret } = self.client;
        let body = json!({"client_id": id, "client_secret": secret.expose_secret(), "code": code, "redirect_uri": self.callback, "code_verifier": verifier});
        let exchange = async {
            let request = http_client(&url)?.post(&url).header(header::ACCEPT, "application/json").timeout(TIMEOUT);
            request.json(&body).send().await?.json::<Value>().await
        };
        let answer = exchange.await.map_err(|error| Error::Lost(error.to_string()))?;
        // A refusal comes with the status 200.
        let refusal = || Error::Status {
            status: StatusCode::BAD_REQUEST,
            message: answer["error"].as_str().unwrap_or("no token was given").to_owned(),
        };
        answer["access_token"].as_str().map(str::to_owned).ok_or_else(refusal)
    }

    /// Where a person installs the App on a repository.
    pub async fn installation_url(&self) -> Result<String, Error> {
        let app = found(&connect(&self.access.api_url, &self.access.credential)?, "/app").await?;
        Ok(format!("{}/installations/new", app["html_url"].as_str().ok_or_else(|| Error::missing("the App's page"))?))
    }
}

async fn found(api: &Octocrab, path: &str) -> Result<Value, Error> {
    json(&read(api, path, JSON).await?.ok_or_else(|| Error::missing(path))?)
}

/// Every item of a list that comes wrapped in an object.
async fn listed(api: &Octocrab, path: &str, member: &str) -> Result<Vec<Value>, Error> {
    const MOST_PAGES: usize = 100;
    let mut items = Vec::new();
    for page in 1..=MOST_PAGES {
        let mut answer = found(api, &format!("{path}?per_page={PAGE}&page={page}")).await?;
        items.append(answer[member].as_array_mut().ok_or_else(|| Error::missing(path))?);
        if items.len() < page * PAGE {
            break;
        }
    }
    Ok(items)
}
