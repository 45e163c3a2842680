//! The people on the review page: how they sign in, their sessions, and what each may decide.

use std::time::Duration;

use anyhow::{Context, Result};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use super::Service;
use crate::{
    config::{FILE_NAME, File},
    gate::{Approver, Stored, objection, random_key},
    github::{Account, SignIn},
    model::*,
    store::from_now,
};

const SESSION_LIFETIME: Duration = Duration::from_secs(12 * 3600);
/// A GitHub user's repositories are read at sign-in, so this is how long lost access lingers.
const GITHUB_SESSION_LIFETIME: Duration = Duration::from_secs(3600);
const ATTEMPT_LIFETIME: Duration = Duration::from_secs(600);

/// What a session rests on. It is looked up at each request, so a revoked key or a removed approver is out at once.
#[derive(Clone, Serialize, Deserialize)]
enum Proof {
    Approver(String),
    KeyHash(String),
    GitHub(Account),
}

#[derive(Clone)]
pub struct Visitor {
    pub caller: Caller,
    /// Goes in each form. Another site cannot know it.
    pub form_token: String,
    proof: Proof,
    session: String,
}

fn secret() -> Result<String> {
    Ok(hex::encode(random_key()?))
}

fn session_name(token: &str) -> String {
    format!("visit {}", sha256(token))
}

fn refused(why: &str) -> anyhow::Error {
    Denial::Forbidden(why.into()).into()
}

impl Service {
    /// Takes a person's API key, or where `takes_passphrase` an approver's passphrase, and gives a session's token.
    pub async fn sign_in(&self, given: &SecretString, takes_passphrase: bool) -> Result<String> {
        let text = given.expose_secret();
        if takes_passphrase && !text.starts_with("spk_") {
            self.enrol_from_settings().await?;
            let approver = self.gate().await?.identify(given, "").await?;
            return self.start_session(&Proof::Approver(approver.name().into()), SESSION_LIFETIME).await;
        }
        let hash = sha256(text.trim());
        match self.holder_of_hash(&hash).await? {
            None => Err(refused("that is not a key of this server, or it was revoked")),
            Some(caller) if caller.is_agent => Err(refused("that is an agent's key; sign in with an approver's")),
            Some(_) => self.start_session(&Proof::KeyHash(hash), SESSION_LIFETIME).await,
        }
    }

    pub fn github_sign_in(&self) -> Option<SignIn<'_>> {
        let (access, client) = self.settings.github_access.as_ref().zip(self.settings.github_client.as_ref())?;
        Some(SignIn {
            access,
            client,
            callback: format!("{}/auth/github/callback", self.settings.server.url.as_ref()?),
        })
    }

    /// Gives the state that the browser must hold on to, and where to send it.
    pub async fn leave_for_github(&self, next: &str) -> Result<(String, String)> {
        let sign_in = self.github_sign_in().ok_or_else(|| refused("this server has no sign-in with GitHub"))?;
        let (state, verifier) = (secret()?, secret()?);
        let attempt = format!("{verifier} {next}");
        self.store().await?.reshare(&format!("sign-in {state}"), &attempt, from_now(ATTEMPT_LIFETIME)).await?;
        let url = sign_in.url(&state, &verifier);
        Ok((state, url))
    }

    /// Gives a session's token, and the page that the person was going to. A state counts once.
    pub async fn return_from_github(&self, state: &str, code: &str) -> Result<(String, String)> {
        let attempt = self.store().await?.unshare(&format!("sign-in {state}")).await?;
        let found = self.github_sign_in().zip(attempt.as_deref().and_then(|attempt| attempt.split_once(' ')));
        let (sign_in, (verifier, next)) = found.ok_or_else(|| refused("this sign-in has expired; start it again"))?;
        let account = sign_in.account(code, verifier).await.map_err(|error| refused(&error.to_string()))?;
        Ok((self.start_session(&Proof::GitHub(account), GITHUB_SESSION_LIFETIME).await?, next.to_owned()))
    }

    async fn start_session(&self, proof: &Proof, lifetime: Duration) -> Result<String> {
        let token = secret()?;
        self.store().await?.reshare(&session_name(&token), &serde_json::to_string(proof)?, from_now(lifetime)).await?;
        Ok(token)
    }

    pub async fn visitor(&self, token: &str) -> Result<Option<Visitor>> {
        let session = session_name(token);
        let Some(proof) = self.store().await?.shared(&session).await? else { return Ok(None) };
        let proof = serde_json::from_str(&proof)?;
        let caller = match &proof {
            Proof::Approver(name) => {
                self.approvers().await?.contains(name).then(|| Caller::person(name, Rank::Approver, vec!["*".into()]))
            }
            Proof::KeyHash(hash) => self.holder_of_hash(hash).await?,
            Proof::GitHub(Account { user, repositories }) => {
                Some(Caller::person(&user.login, Rank::Requester, repositories.clone()))
            }
        };
        Ok(caller.map(|caller| Visitor { caller, form_token: sha256(format!("form {token}")), proof, session }))
    }

    pub async fn sign_out(&self, visitor: &Visitor) -> Result<()> {
        self.store().await?.unshare(&visitor.session).await.map(drop)
    }

    /// Keeps a sentence for the next page that they see.
    pub async fn leave_notice(&self, visitor: &Visitor, words: &str) -> Result<()> {
        self.store().await?.reshare(&format!("notice {}", visitor.session), words, from_now(ATTEMPT_LIFETIME)).await
    }

    pub async fn take_notice(&self, visitor: &Visitor) -> Result<Option<String>> {
        self.store().await?.unshare(&format!("notice {}", visitor.session)).await
    }

    /// Plans pasted SQL, and gives the plan's id.
    pub async fn paste(&self, visitor: &Visitor, sql: String, dialect: Option<Dialect>) -> Result<String> {
        if !visitor.caller.holds(Rank::Requester, self.repository()) {
            return Err(refused("you have no role in this server's own project, which pasted SQL is judged against"));
        }
        let door = format!("the review page, from {}", visitor.caller.name);
        let planned = self.plan(Input::pasted(sql, dialect), (None, None), None, &door, &|_, _| {}).await;
        let id = planned.map_err(|error| Denial::Invalid(format!("{error:#}")))?.id;
        // On a laptop, one person both asks and approves.
        if !matches!(visitor.proof, Proof::Approver(_)) {
            self.request(Some(&visitor.caller), &id).await?;
            self.store().await?.mark(&id, Phase::Waiting).await?;
        }
        Ok(id)
    }

    pub async fn decide_on_page(&self, visitor: &Visitor, plan_id: &str, decision: Decision) -> Result<String> {
        let caller = self.as_approver(visitor, &self.plan_for(&visitor.caller, plan_id).await?).await?;
        self.decide_and_ship(&caller, Channel::Page, plan_id, decision).await
    }

    /// A GitHub user may decide here exactly where their comment on a pull request would count.
    pub(super) async fn as_approver(&self, visitor: &Visitor, Stored { plan, .. }: &Stored) -> Result<Caller> {
        let Proof::GitHub(Account { user, .. }) = &visitor.proof else {
            return Ok(Approver::signed_in(&visitor.caller, plan, Channel::Page).map(|_| visitor.caller.clone())?);
        };
        let repository = plan.destinations.github.as_ref().context("the plan has no repository")?;
        let github = self.github_for(Some(&repository.name))?;
        let approvers = if same_name(&repository.name, self.repository()) {
            self.settings.pull_requests.approvers.clone()
        } else {
            let agreed = github.file(&format!("{}{FILE_NAME}", repository.prefix), "HEAD").await?;
            File::parse(&agreed.unwrap_or_default(), FILE_NAME)?.github.approvers
        };
        let author = match plan.input {
            Input::PullRequest { number, .. } => Some(github.pull(number).await?.author),
            _ => None,
        };
        match objection(&github, &approvers, author, user).await? {
            Some(why) => Err(refused(&format!("{} cannot decide on this change: {why}", user.login))),
            None => Ok(Caller::person(&user.login, Rank::Approver, vec![repository.name.clone()])),
        }
    }
}
