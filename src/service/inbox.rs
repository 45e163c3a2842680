//! Webhook deliveries: each is stored before it is acknowledged, and worked on afterwards by whichever server is free.

use std::time::Duration;

use anyhow::Result;

use super::Service;
use crate::{
    gate::random_key,
    github,
    store::{Job, LEASE, from_now},
};

/// How often the store is asked for work that another server took in, or that is due again.
pub(super) const POLL: Duration = Duration::from_secs(1);
/// With pauses that double from two seconds, the last try comes after about an hour.
const MOST_FAILURES: u32 = 11;

impl Service {
    pub async fn receive(&self, delivery: &str, repository: &str, number: u64, is_push: bool) -> Result<()> {
        self.store().await?.put_delivery(delivery, repository, number, is_push).await?;
        self.doorbell.notify_one();
        Ok(())
    }

    /// Does one job, or else waits a little for one.
    pub async fn work(&self) {
        let has_worked = self.next_job().await.unwrap_or_else(|error| {
            tracing::error!("the queue of deliveries cannot be used: {error:#}");
            false
        });
        if !has_worked {
            drop(tokio::time::timeout(POLL, self.doorbell.notified()).await);
        }
    }

    async fn next_job(&self) -> Result<bool> {
        let store = self.store().await?;
        let Some(job) = store.claim_job(&hex::encode(random_key()?), from_now(LEASE)).await? else { return Ok(false) };
        let Job { repository, number, settled_head, failures, .. } = &job;
        let renewals = async {
            loop {
                tokio::time::sleep(LEASE / 3).await;
                store.hold_job(&job, from_now(LEASE)).await?;
            }
        };
        let reviewed = tokio::select! {
            reviewed = self.review(Some(repository), *number, settled_head.as_deref()) => reviewed,
            failed = renewals => failed,
        };
        let (why, seconds) = match reviewed {
            Ok(reviewed) if reviewed.problems.is_empty() => {
                return store.finish_job(&job, Some(&reviewed.head)).await.map(|()| true);
            }
            Ok(reviewed) => (reviewed.problems.join(" "), 0),
            Err(error) => match error.downcast_ref() {
                Some(&github::Error::RateLimited(seconds)) => (error.to_string(), seconds.unsigned_abs()),
                _ => (format!("{error:#}"), 0),
            },
        };
        tracing::error!(repository, number, failures, "a pull request is not up to date: {why}");
        match *failures < MOST_FAILURES {
            true => store.postpone_job(&job, from_now(Duration::from_secs(seconds.clamp(2 << failures, 7200)))).await?,
            false => store.finish_job(&job, None).await?,
        }
        Ok(true)
    }
}
