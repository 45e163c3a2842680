//! What a server does that nobody asks for, and what it shares with its replicas.

use std::time::Duration;

use anyhow::Result;

use super::{Service, Shipment};
use crate::{
    gate::random_key,
    model::{MERGE, Status, WriteKind},
    store::from_now,
};

/// A client whose session has been forgotten starts another.
const SESSION_LIFETIME: Duration = Duration::from_secs(24 * 3600);

impl Service {
    /// Whether the store answers.
    pub async fn readiness(&self) -> Result<()> {
        self.store().await?.ping().await
    }

    pub async fn tidy(&self) -> Result<()> {
        self.store().await?.tidy(self.settings.server.report_days).await
    }

    /// Finishes the writes that a process died in. They pass the gate again, so one that needs a token waits for its caller.
    pub async fn take_over(&self) -> Result<()> {
        for (plan_id, item) in self.store().await?.abandoned(&self.project).await? {
            let is_pull_request = item == WriteKind::PullRequest.as_str() || item == MERGE;
            let shipment = Shipment { plan_id, is_pull_request, items: Some(vec![item]), token: None };
            let outcome = self.ship(&shipment, &|_, _| {}).await.map(|shipped| shipped.delivery.status);
            tracing::info!(plan = shipment.plan_id, is_done = matches!(outcome, Ok(Status::Done)), "took over a write");
        }
        Ok(())
    }

    /// Signs what a client carries from one call to the next, which may reach another replica.
    pub async fn signing_key(&self) -> Result<Vec<u8>> {
        Ok(hex::decode(self.store().await?.share("signing key", &hex::encode(random_key()?), i64::MAX).await?)?)
    }

    pub async fn keep_session(&self, id: &str, state: &str) -> Result<()> {
        self.store().await?.share(&format!("session {id}"), state, from_now(SESSION_LIFETIME)).await.map(drop)
    }

    pub async fn session(&self, id: &str) -> Result<Option<String>> {
        self.store().await?.shared(&format!("session {id}")).await
    }

    pub async fn end_session(&self, id: &str) -> Result<()> {
        self.store().await?.unshare(&format!("session {id}")).await.map(drop)
    }
}
