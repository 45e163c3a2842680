//! Recording what people decide, whichever channel it came through.

use std::time::Duration;

use anyhow::Result;
use secrecy::SecretString;
use serde_json::json;

use super::{Approver, Gate, Panel, Stored, Thread, random_key};
use crate::{
    model::*,
    store::{Approval, from_now, now},
};

impl Gate<'_> {
    /// Gives an approval's token, which a caller needs only if it was given at a terminal.
    pub async fn decide(
        &self,
        stored: &Stored,
        decision: Decision,
        approver: &Approver,
    ) -> Result<Option<SecretString>> {
        let Approver { name, channel, is_admin } = approver;
        let is_theirs = |own: &Approval| same_name(&own.approver, name);
        match decision {
            Decision::Approve(items) => {
                let known: Vec<_> = stored.plan.writes.iter().map(|write| write.id.as_str()).collect();
                let is_known =
                    |item: &String| known.contains(&item.as_str()) || (item == MERGE && stored.plan.merge().is_some());
                if items.is_empty() || !items.iter().all(is_known) {
                    return Err(Denial::Invalid(format!(
                        "nothing was approved; choose one or more of: {}",
                        known.join(", ")
                    ))
                    .into());
                }
                if self.store.requesters(&stored.id).await?.iter().any(|requester| same_name(requester, name)) {
                    self.store.record(&stored.id, "self_approval", json!({"approver": name})).await?;
                    return Err(Denial::Forbidden(format!(
                        "{name} asked for this plan, so someone else must approve it"
                    ))
                    .into());
                }
                self.withdraw(stored, name, |own| is_theirs(own) && own.rejection.is_some()).await?;
                self.grant(stored, items, name, *channel).await.map(Some)
            }
            Decision::Reject(reason) if reason.trim().is_empty() => {
                Err(Denial::Invalid("a rejection needs a reason, which the agent is shown".into()).into())
            }
            Decision::Reject(reason) => {
                let reason = shortened(reason.trim(), 2000);
                self.store
                    .record(&stored.id, "rejected", json!({"approver": name, "channel": channel, "reason": reason}))
                    .await?;
                let rejection = Approval { rejection: Some(reason), ..self.approval(stored, name, *channel)?.0 };
                self.store.put_approval(&rejection).await?;
                // Lifting the rejection must not bring an earlier approval of theirs back.
                self.withdraw(stored, name, |own| is_theirs(own) && own.token_hash != rejection.token_hash)
                    .await
                    .map(|_| None)
            }
            Decision::Revoke => {
                let is_taken = |own: &Approval| *is_admin || is_theirs(own);
                let standing = self.store.approvals_of(&stored.id).await?;
                // It would only be heard again at the pull request's next event.
                let lifts_rejection = standing.iter().any(|own| is_taken(own) && own.rejection.is_some());
                if let Some(own) =
                    standing.iter().find(|own| is_taken(own) && own.channel == Channel::GitHub && !lifts_rejection)
                {
                    let why = format!(
                        "{} approved on GitHub, so that comment must be deleted or that review dismissed; a rejection stops the plan at once",
                        own.approver
                    );
                    return Err(Denial::Invalid(why).into());
                }
                match self.withdraw(stored, name, is_taken).await? {
                    0 => Err(Denial::Invalid(format!("{name} has no decision on this plan to take back")).into()),
                    _ => self.store.mark(&stored.id, Phase::Waiting).await.map(|()| None),
                }
            }
        }
    }

    /// Records what a person ticked in the client's confirmation prompt.
    pub async fn confirm(&self, stored: &Stored, items: Vec<String>, client: &str) -> Result<()> {
        if items.is_empty() {
            // Some clients decline without showing anything, so this is no refusal, and the plan stays open.
            return self.store.record(&stored.id, "not_approved", json!({"client": client})).await;
        }
        self.grant(stored, items, &format!("the user of {client}"), Channel::Prompt).await.map(drop)
    }

    /// Makes the plan's approvals from GitHub those that stand on its pull request now.
    pub async fn hear(&self, stored: &Stored, thread: &Thread, panel: &Panel<'_>) -> Result<()> {
        let approvers = thread.approvers_of(&stored.id, panel).await?;
        self.withdraw(stored, "GitHub", |own| own.channel == Channel::GitHub && !approvers.contains(&own.approver))
            .await?;
        let known = self.store.approvals_of(&stored.id).await?;
        let items: Vec<_> = stored.plan.writes.iter().map(|write| write.id.clone()).collect();
        let is_whole = |own: &Approval| own.rejection.is_some() || (own.expires_at > now() && own.items == items);
        for name in approvers.iter().filter(|name| !known.iter().any(|own| own.approver == **name && is_whole(own))) {
            self.grant(stored, items.clone(), name, Channel::GitHub).await?;
        }
        Ok(())
    }

    async fn withdraw(&self, stored: &Stored, by: &str, is_taken: impl Fn(&Approval) -> bool) -> Result<usize> {
        let mut taken = self.store.approvals_of(&stored.id).await?;
        taken.retain(is_taken);
        for approval in &taken {
            let detail = json!({"by": by, "approver": approval.approver, "items": approval.items, "rejection": approval.rejection});
            self.store.record(&stored.id, "revoked", detail).await?;
            self.store.remove_approval(approval).await?;
        }
        Ok(taken.len())
    }

    async fn grant(
        &self,
        stored: &Stored,
        items: Vec<String>,
        approver: &str,
        channel: Channel,
    ) -> Result<SecretString> {
        self.store
            .record(&stored.id, "approved", json!({"approver": approver, "channel": channel, "items": items}))
            .await?;
        self.store.mark(&stored.id, Phase::Approved).await?;
        let (approval, token) = self.approval(stored, approver, channel)?;
        self.store.put_approval(&Approval { items, ..approval }).await.map(|()| token)
    }

    /// One of no items yet, and its token.
    fn approval(&self, stored: &Stored, approver: &str, channel: Channel) -> Result<(Approval, SecretString)> {
        let token = format!("spt_{}", hex::encode(random_key()?));
        let approval = Approval {
            token_hash: sha256(&token),
            plan_id: stored.id.clone(),
            items: Vec::new(),
            approver: approver.to_owned(),
            channel,
            rejection: None,
            expires_at: from_now(Duration::from_secs(self.approvals.lifetime_seconds.into())),
        };
        Ok((approval, token.into()))
    }
}
