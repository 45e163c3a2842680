//! Deciding on a plan, at each door where a person can.

use anyhow::Result;
use secrecy::SecretString;

use super::{Service, Shipment};
use crate::{
    gate::{Approver, Stored, random_key},
    model::*,
};

impl Service {
    /// Gives the approver's name, and the token if it is an approval.
    pub async fn decide_at_terminal(
        &self,
        plan_id: &str,
        decision: Decision,
        passphrase: &SecretString,
    ) -> Result<(String, Option<SecretString>)> {
        let gate = self.gate().await?;
        let stored = gate.plan(plan_id).await?;
        let approver = gate.identify(passphrase, &stored.id).await?;
        Ok((approver.name().to_owned(), gate.decide(&stored, decision, &approver).await?))
    }

    /// The server keeps such an approval itself, so there is no token.
    pub async fn decide_as(&self, caller: &Caller, plan_id: &str, decision: Decision) -> Result<()> {
        let stored = self.plan_for(caller, plan_id).await?;
        let approver = Approver::signed_in(caller, &stored.plan, Channel::Server)?;
        self.gate().await?.decide(&stored, decision, &approver).await.map(drop)
    }

    /// Records a decision, makes the writes that it approves, and tells the person what came of it.
    pub(super) async fn decide_and_ship(
        &self,
        caller: &Caller,
        channel: Channel,
        plan_id: &str,
        decision: Decision,
    ) -> Result<String> {
        let stored = self.plan_for(caller, plan_id).await?;
        let approver = Approver::signed_in(caller, &stored.plan, channel)?;
        let listing = self.store().await?.listing(&stored.id).await?.ok_or(Denial::NoSuchPlan)?;
        if listing.phase == Phase::Replaced && matches!(decision, Decision::Approve(_)) {
            return Err(Denial::Invalid(REPLACED.into()).into());
        }
        self.gate().await?.decide(&stored, decision.clone(), &approver).await?;
        match decision {
            Decision::Approve(items) => Ok(match self.ship_approved(&stored, &listing.project, &items).await {
                Ok(outcome) => outcome,
                Err(error) => format!("Approved, and not written: {error:#}."),
            }),
            Decision::Reject(_) => {
                Ok("Rejected. Nothing more of this plan is written until that is taken back.".into())
            }
            Decision::Revoke => Ok("The decision is taken back. What has been written already stays.".into()),
        }
    }

    async fn ship_approved(&self, stored: &Stored, project: &str, ids: &[String]) -> Result<String> {
        let plan = &stored.plan;
        let checkout = match plan.closes {
            None => self.checkout_in(Some(plan.destinations.repository()), &plan.input).await?,
            Some(_) => None,
        };
        // Projects share a store, and only its own can judge a plan again.

        if !matches!(plan.input, Input::PullRequest { .. }) && !["", &self.project].contains(&project) {
            let when = if ids == [MERGE] {
                "merged only from that project's own page"
            } else {
                "written when its agent calls again"
            };
            return Ok(format!("Approved. The plan is another project's, so it is {when}."));
        }
        let (mut written, mut problems) = (0, Vec::new());
        // The pull request goes first, since what is written to DataHub links to it.
        for is_pull_request in [true, false] {
            let is_now = |id: &&String| (*id == MERGE || *id == WriteKind::PullRequest.as_str()) == is_pull_request;
            let Some(items) = Some(Vec::from_iter(ids.iter().filter(is_now).cloned())).filter(|own| !own.is_empty())
            else {
                continue;
            };
            let shipment = Shipment { plan_id: stored.id.clone(), is_pull_request, items: Some(items), token: None };
            let shipped = Box::pin(checkout.as_ref().unwrap_or(self).ship_here(stored, &shipment, &|_, _| {})).await?;
            written += shipped.delivery.items.iter().filter(|item| item.status == ItemStatus::Done).count();
            problems.extend(shipped.problem.filter(|problem| !problems.contains(problem)));
        }
        if let (Input::PullRequest { number, .. }, Some(_)) = (&plan.input, &self.settings.webhook_secret) {
            // So that our comment there stops asking.
            self.receive(&hex::encode(random_key()?), plan.destinations.repository(), *number, false).await?;
        }
        Ok(format!("Approved. {written} of {} made. {}", counted(ids.len(), "write"), problems.join(" "))
            .trim_end()
            .into())
    }
}
