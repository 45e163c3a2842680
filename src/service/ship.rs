//! Carries out the approved writes of a plan, if the situation is still the one that was approved.

use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::json;

use super::{Progress, Service};
use crate::{
    deliver::Courier,
    gate::{Fresh, Refusal, Stored},
    model::*,
};

const MUST_APPROVE: &str = "A person must approve this; you cannot.";

#[derive(Clone)]
pub struct Shipment {
    pub plan_id: String,
    /// The pull request, or else the writes to DataHub.
    pub is_pull_request: bool,
    /// All of that kind if `None`.
    pub items: Option<Vec<String>>,
    pub token: Option<String>,
}

pub struct Shipped {
    pub delivery: Delivery,
    /// The writes that a person could be asked about now.
    pub to_confirm: Option<(Stored, Vec<Write>)>,
    /// Why not all of it is done, in words for a person and not for an agent.
    pub problem: Option<String>,
}

impl Service {
    pub async fn ship(&self, shipment: &Shipment, progress: Progress<'_>) -> Result<Shipped> {
        let stored = self.stored_plan(&shipment.plan_id).await?;
        let checkout = if stored.plan.closes.is_none() { self.checkout_for(&stored.plan.input).await? } else { None };
        checkout.as_ref().unwrap_or(self).ship_here(&stored, shipment, progress).await
    }

    pub(super) async fn ship_here(
        &self,
        stored: &Stored,
        shipment: &Shipment,
        progress: Progress<'_>,
    ) -> Result<Shipped> {
        let (gate, store) = (self.gate().await?, self.store().await?);
        let (mut items, mut pending) = (Vec::new(), Vec::new());
        for write in wanted(&stored.plan, shipment)? {
            match store.outcome(&stored.id, &write.id).await? {
                Some(detail) => items.push(Outcome { id: write.id, status: ItemStatus::Done, detail }),
                None => pending.push(write),
            }
        }
        let answer = |status, items: Vec<Outcome>, next_step: String| {
            let url = items
                .iter()
                .find(|item| shipment.is_pull_request && item.status == ItemStatus::Done)
                .map(|item| item.detail.clone());
            let undone = items.iter().find(|item| matches!(item.status, ItemStatus::Failed | ItemStatus::Unconfirmed));
            Shipped {
                problem: undone.map(|item| format!("{}: {}.", item.id, item.detail)),
                delivery: Delivery { status, plan_id: stored.id.clone(), url, review_url: None, items, next_step },
                to_confirm: None,
            }
        };
        let refusal = async |items, why: String| {
            store.record(&stored.id, "refused", json!({"reason": why})).await?;
            let refused = answer(Status::Refused, items, format!("Nothing was written. {why}"));
            Ok(Shipped { problem: Some(why), ..refused })
        };
        if pending.is_empty() && !items.is_empty() {
            return Ok(answer(Status::Done, items, finished(shipment).into()));
        }
        if let Some(why) = self.destination_problem(&stored.plan, shipment, pending.is_empty()) {
            return refusal(items, why).await;
        }
        let clearance = match gate
            .clear(stored, pending, shipment.token.as_deref().filter(|token| !token.trim().is_empty()))
            .await?
        {
            Ok(clearance) => clearance,
            Err(Refusal::Token(why)) => {
                return refusal(items, format!("{why} {}", self.how_to_approve(&stored.id))).await;
            }
            Err(Refusal::Rejected(why)) => {
                return refusal(items, format!("{why} Do not go on with this plan.")).await;
            }
        };

        let (unapproved, shortfall) = (clearance.unapproved.clone(), clearance.shortfall.clone());
        let left_out = unapproved.iter().map(|write| Outcome {
            id: write.id.clone(),
            status: ItemStatus::NotApproved,
            detail: write.target.clone(),
        });
        // What a person left unticked is asked about again only if it is named.
        let is_settled =
            unapproved.is_empty() || (clearance.was_reviewed && shipment.items.is_none() && shortfall.is_none());
        if clearance.approves_any() {
            let judged = match stored.plan.closes {
                Some(_) => self
                    .flight(stored, progress)
                    .await
                    .map(|(flight, _)| (json!({"stage": flight.stage}), Fresh::Closing(flight.stage))),
                None => self.judge(&stored.plan.input, progress).await.map(|own| {
                    (
                        json!({"verdict": own.report.verdict, "counts": own.report.counts}),
                        Fresh::Open((own.proposal, own.report).into()),
                    )
                }),
            };
            let (seen, fresh) = match judged {
                Ok(judged) => judged,
                Err(error) => return refusal(items, format!("The change cannot be judged again: {error:#}.")).await,
            };
            let permits = match clearance.permits(&fresh) {
                Ok(permits) => permits,
                Err(why) => return refusal(items, why).await,
            };
            store.record(&stored.id, "judged_again", seen).await?;
            let courier = Courier {
                store,
                datahub: self.datahub.as_ref(),
                github: self.github.as_ref(),
                settle_time: Duration::from_secs(self.settings.approvals.settle_seconds.into()),
                project: &self.project,
            };
            for permit in &permits {
                items.push(courier.deliver(permit).await?);
            }
        }
        if items.iter().any(|item| item.status == ItemStatus::Done) {
            store.mark(&stored.id, Phase::Written).await?;
        }
        let has_failed = items.iter().any(|item| item.status != ItemStatus::Done);
        let is_all_refused = items.iter().all(|item| item.status == ItemStatus::Failed);
        items.extend(left_out);
        Ok(match (has_failed, is_settled) {
            (true, _) if is_all_refused => answer(
                Status::Refused,
                items,
                "Nothing was written. Tell the person why; once that is put right, call again.".into(),
            ),
            (true, _) => answer(
                Status::Partial,
                items,
                "Not every write is done. Call again with the same arguments; none is made twice.".into(),
            ),
            (false, true) => answer(Status::Done, items, finished(shipment).into()),
            (false, false) => {
                self.ask(&stored.id).await?;
                let how = shortfall.as_ref().map(|missing| format!("{missing} ")).unwrap_or_default()
                    + &self.how_to_approve(&stored.id);
                let delivery = answer(Status::ApprovalRequired, items, how).delivery;
                let delivery = Delivery { review_url: self.page_of(&stored.id), ..delivery };
                Shipped { delivery, to_confirm: Some((stored.clone(), unapproved)), problem: shortfall }
            }
        })
    }

    fn how_to_approve(&self, plan_id: &str) -> String {
        let page = self.page_of(plan_id);
        let server =
            self.settings.server.url.as_ref().filter(|url| page.as_ref().is_none_or(|page| page.starts_with(*url)));
        let at_terminal = match server {
            Some(url) => format!(
                "An approver other than your user can run `shearpin approve {plan_id} --server {url}`; then call again."
            ),
            None => format!(
                "They can run `shearpin approve {plan_id}` in their own terminal and give you the token that it prints, for `approval_token`."
            ),
        };
        match page {
            Some(page) => format!(
                "{MUST_APPROVE} Give them this link, and call again once they have decided there: {page} Or: {at_terminal}"
            ),
            None => format!("{MUST_APPROVE} {at_terminal}"),
        }
    }

    fn destination_problem(&self, plan: &Plan, shipment: &Shipment, is_empty: bool) -> Option<String> {
        let (now, planned) = (self.destinations(), &plan.destinations);
        let place = |destinations: &Destinations| {
            destinations.github.clone().map(|repository| Repository { base: None, ..repository })
        };
        let why = match shipment.is_pull_request {
            true if now.github.is_none() => {
                "GitHub is not configured. Set GITHUB_TOKEN and GITHUB_REPOSITORY for the server, then make the plan again. `shearpin plan --write` puts the files in the tree instead."
            }
            false if now.datahub.is_none() => {
                "DataHub is not configured. Set DATAHUB_GMS_URL and DATAHUB_GMS_TOKEN for the server, then make the plan again."
            }
            true if place(&now) != place(planned) => {
                "The plan was made for another repository, or for none. Make it again."
            }
            false if now.datahub != planned.datahub => {
                "The plan was made for another DataHub, or for none. Make it again."
            }
            true if is_empty => {
                "This plan has no pull request: a fork's branch cannot be built on. Give its author the files."
            }
            _ if is_empty => {
                "This plan has nothing for DataHub: the change is safe, or DataHub knows none of its assets."
            }
            _ => return None,
        };
        Some(why.to_owned())
    }

    /// Records what a person ticked in a client's confirmation prompt.
    pub async fn confirm(&self, plan_id: &str, items: Vec<String>, client: &str) -> Result<()> {
        let gate = self.gate().await?;
        gate.confirm(&gate.plan(plan_id).await?, items, client).await
    }
}

fn wanted(plan: &Plan, shipment: &Shipment) -> Result<Vec<Write>> {
    let mut writes: Vec<_> = plan
        .writes
        .iter()
        .filter(|write| (write.kind() == WriteKind::PullRequest) == shipment.is_pull_request)
        .cloned()
        .collect();
    if let Some(items) = &shipment.items {
        writes.extend(plan.merge().filter(|_| shipment.is_pull_request));
        if items.is_empty() || items.iter().any(|item| writes.iter().all(|write| write.id != *item)) {
            bail!(
                "`items` takes one or more of: {}",
                writes.iter().map(|write| write.id.as_str()).collect::<Vec<_>>().join(", ")
            );
        }
        writes.retain(|write| items.contains(&write.id));
    }
    Ok(writes)
}

fn finished(shipment: &Shipment) -> &'static str {
    match shipment.is_pull_request {
        true => {
            "Give the person the link. To record the change in DataHub, call write_back_incident with the same plan_id."
        }
        false => {
            "Tell the person what was written. The resource shearpin://status says when the contract step has become safe."
        }
    }
}
