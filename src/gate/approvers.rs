//! The people who may approve at a terminal. An agent can open a terminal too, so each has a passphrase.

use anyhow::{Context, Result, anyhow, bail};
use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;

use super::Gate;
use crate::model::{Caller, Channel, Denial, Plan, Rank};

const SHORTEST_PASSPHRASE: usize = 12;

/// Proof that a person may decide: they gave an enrolled passphrase, or a credential that has the role.
pub struct Approver {
    pub(super) name: String,
    pub(super) channel: Channel,
    pub(super) is_admin: bool,
}

impl Approver {
    pub fn signed_in(caller: &Caller, plan: &Plan, channel: Channel) -> Result<Self, Denial> {
        let holds = |role| caller.holds(role, plan.destinations.repository());
        match holds(Rank::Approver) {
            true => Ok(Self { name: caller.name.clone(), channel, is_admin: holds(Rank::Admin) }),
            false if caller.is_agent => {
                Err(Denial::Forbidden("this is an agent's credential, which can never approve".into()))
            }
            false => Err(Denial::Forbidden(format!("{} is no approver for this plan's repository", caller.name))),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Gate<'_> {
    pub async fn approver_names(&self) -> Result<Vec<String>> {
        Ok(self.store.approvers().await?.into_iter().map(|(name, _)| name).collect())
    }

    /// `plan_id` is what the attempt is recorded under, and may be empty.
    pub async fn identify(&self, passphrase: &SecretString, plan_id: &str) -> Result<Approver> {
        if let Some(name) = self.holder_of(passphrase).await? {
            return Ok(Approver { name, channel: Channel::Terminal, is_admin: false });
        }
        self.store.record(plan_id, "wrong_passphrase", json!({})).await?;
        Err(Denial::Forbidden(
            "that is not the passphrase of an enrolled approver; `shearpin approver list` names them".into(),
        )
        .into())
    }

    async fn holder_of(&self, passphrase: &SecretString) -> Result<Option<String>> {
        let matches = |hash: &str| {
            PasswordHash::new(hash).is_ok_and(|hash| {
                Argon2::default().verify_password(passphrase.expose_secret().as_bytes(), &hash).is_ok()
            })
        };
        Ok(self.store.approvers().await?.into_iter().find(|(_, hash)| matches(hash)).map(|(name, _)| name))
    }

    /// The first approver enrols alone. Each later one needs `sponsor`.
    pub async fn enrol(&self, name: &str, passphrase: &SecretString, sponsor: Option<&Approver>) -> Result<()> {
        check_name(name)?;
        if passphrase.expose_secret().chars().count() < SHORTEST_PASSPHRASE {
            bail!("a passphrase needs {SHORTEST_PASSPHRASE} characters or more");
        }
        // The passphrase alone says who approved.
        if sponsor.is_some() && self.holder_of(passphrase).await?.is_some() {
            bail!("choose another passphrase");
        }
        let hash =
            Argon2::default().hash_password(passphrase.expose_secret().as_bytes()).map_err(|error| anyhow!("{error}"));
        if !self
            .store
            .add_approver(name, &hash.context("the passphrase cannot be hashed")?.to_string(), sponsor.is_some())
            .await?
        {
            bail!("{name} is enrolled already, or another approver was enrolled first and must vouch for this one");
        }
        self.store.record("", "approver_added", json!({"name": name, "by": sponsor.map(Approver::name)})).await
    }

    pub async fn dismiss(&self, name: &str, by: &Approver) -> Result<()> {
        if !self.store.remove_approver(name).await? {
            bail!("{name} is not enrolled, or is the last approver; enrol another first");
        }
        self.store.record("", "approver_removed", json!({"name": name, "by": by.name()})).await
    }
}

pub fn check_name(name: &str) -> Result<()> {
    if name.trim().is_empty() || name.len() > 100 || name.contains(char::is_control) {
        bail!("a name is 1 to 100 characters on one line");
    }
    Ok(())
}
