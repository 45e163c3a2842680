//! Deciding on a plan, and the list of those who may do so at a terminal.

use anyhow::Result;
use secrecy::SecretString;

use super::{Service, Shipment};
use crate::{
    config::first_approver,
    gate::{Approver, Stored, random_key},
    model::*,
};

impl Service {
    pub async fn approvers(&self) -> Result<Vec<String>> {
        self.gate().await?.approver_names().await
    }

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

    /// Enrols whom the client's settings name, if nobody is enrolled. After that it takes an approver to vouch.
    pub async fn enrol_from_settings(&self) -> Result<()> {
        let Some((name, passphrase)) = first_approver() else { return Ok(()) };
        if !self.approvers().await?.is_empty() {
            return Ok(());
        }
        match self.enrol(&name, &passphrase, None).await {
            // A client may start two servers at once.
            Err(error) if self.approvers().await?.is_empty() => {
                Err(Denial::Invalid(format!("the passphrase in the client's settings was not enrolled: {error}"))
                    .into())
            }
            _ => Ok(()),
        }
    }

    /// `sponsor` is an enrolled approver's passphrase, which all but the first need.
    pub async fn enrol(&self, name: &str, passphrase: &SecretString, sponsor: Option<&SecretString>) -> Result<()> {
        let gate = self.gate().await?;
        let sponsor = match sponsor {
            Some(passphrase) => Some(gate.identify(passphrase, "").await?),
            None => None,
        };
        gate.enrol(name, passphrase, sponsor.as_ref()).await
    }

    pub async fn dismiss(&self, name: &str, passphrase: &SecretString) -> Result<()> {
        let gate = self.gate().await?;
        gate.dismiss(name, &gate.identify(passphrase, "").await?).await
    }
}
