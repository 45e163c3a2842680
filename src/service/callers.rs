//! A team server's callers: their API keys, and the plans that are theirs to see.

use anyhow::{Result, bail};
use secrecy::SecretString;
use serde_json::json;

use super::Service;
use crate::{
    gate::{Stored, check_name, random_key},
    model::*,
    store::Key,
};

impl Service {
    /// The key itself is given once, here.
    pub async fn add_key(&self, name: &str, grant: &Grant) -> Result<(Key, SecretString)> {
        check_name(name)?;
        let (store, secret) = (self.store().await?, format!("spk_{}", hex::encode(random_key()?)));
        let key = store.put_key(&sha256(&secret), name, grant).await?;
        store.record("", "key_added", json!(key)).await?;
        Ok((key, secret.into()))
    }

    pub async fn keys(&self) -> Result<Vec<Key>> {
        self.store().await?.keys().await
    }

    pub async fn revoke_key(&self, id: &str) -> Result<()> {
        let store = self.store().await?;
        if !store.revoke_key(id.trim()).await? {
            bail!("there is no key with that id; `shearpin key list` gives them");
        }
        store.record("", "key_revoked", json!({"id": id.trim()})).await
    }

    /// Whose key this is, unless it is unknown or revoked. Only a requester's key is for agents.
    pub async fn key_holder(&self, secret: &str) -> Result<Option<Caller>> {
        self.holder_of_hash(&sha256(secret)).await
    }

    pub(super) async fn holder_of_hash(&self, hash: &str) -> Result<Option<Caller>> {
        let key = self.store().await?.key(hash).await?.filter(|key| !key.is_revoked);
        Ok(key.map(|Key { name, grant, .. }| Caller {
            name,
            is_agent: grant.role == Rank::Requester,
            grants: vec![grant],
        }))
    }

    /// A plan of another repository is one that is not there.
    pub async fn plan_for(&self, caller: &Caller, plan_id: &str) -> Result<Stored> {
        let stored = self.stored_plan(plan_id).await?;
        if caller.holds(Rank::Requester, stored.plan.destinations.repository()) {
            Ok(stored)
        } else {
            Err(Denial::NoSuchPlan.into())
        }
    }

    /// Notes that a signed-in caller wants this plan carried out, which keeps them from approving it.
    pub async fn request(&self, caller: Option<&Caller>, plan_id: &str) -> Result<()> {
        let Some(caller) = caller else { return Ok(()) };
        let stored = self.plan_for(caller, plan_id).await?;
        self.store().await?.put_requester(&stored.id, &caller.name).await
    }
}
