//! What a judged pull request is given: the status first, since that holds the merge, then the fix, the comment and DataHub.

use anyhow::{Context, Result};
use http::StatusCode;
use serde_json::json;

use super::Reviewed;
use crate::{
    datahub::Walk,
    gate::{Panel, Stored},
    github::{self, Client},
    model::*,
    render::comment::{self, Standing},
    service::{Service, Shipment, checkout::Checkout, writes::Writes},
    tree::read_within,
};

/// The memo shares the comment's size limit.
const LONGEST_TAGGED: usize = 15_000;

/// Says whether a report was posted. A fork's run has a token that may only read, and its exit status stands in.
fn posted(result: Result<()>, problems: &mut Vec<String>) -> Result<bool> {
    match result {
        Err(error) if error.downcast_ref().is_some_and(|own: &github::Error| own.has_status(StatusCode::FORBIDDEN)) => {
            problems.push(error.to_string());
            Ok(false)
        }
        result => result.map(|()| true),
    }
}

impl Service {
    pub(super) async fn publish(&self, mut plan: Plan, report: Report) -> Result<Reviewed> {
        let (checkout, github) =
            self.checkout.as_ref().zip(self.github.as_ref()).context("no pull request is fetched")?;
        let Checkout { pull, thread, .. } = checkout;
        let (reporter, is_open) = (self.reporter(github, pull).await?, pull.state == PullState::Open);
        let shown = Some(&report).filter(|report| {
            let is_quiet = report.changes.is_empty() && report.impacts.is_empty() && report.findings.is_empty();
            !is_quiet || !report.passes
        });
        let harm = shown.map(|report| checkout.harm(report)).unwrap_or_default();
        let is_accepted = report.passes && report.verdict >= self.settings.policy.fail_on;
        let acceptance = checkout.acceptance.as_ref().map(|own| (own, own.harm.covers(&harm)));
        let accepted = acceptance.filter(|(_, holds)| *holds && is_accepted).map(|(own, _)| own);
        let (mut problems, prefix) = (Vec::new(), &github.settings.repository.prefix);

        if let Some(own) = checkout
            .acceptance
            .as_ref()
            .filter(|own| thread.memo.accepted.as_ref().is_none_or(|(id, _)| *id != own.comment))
        {
            let detail = json!({"pull_request": pull.url, "head": pull.head, "by": own.by, "reason": own.reason, "comment": own.comment});
            self.store().await?.record("", "accepted", detail).await?;
        }
        let description = comment::description(shown, accepted.map(|own| own.by.as_str()));
        let state = if report.passes { "success" } else { "failure" };
        let has_status = is_open && posted(reporter.status(state, &description).await, &mut problems)?;
        if !is_open || (report.passes && accepted.is_none() && !thread.own.is_empty()) {
            posted(reporter.withdraw_fix().await, &mut problems)?;
        }

        let has_fix =
            is_open && !report.passes && !harm.is_blind && plan.files.iter().any(|file| file.role != Role::Doc);
        let later = |path: &str| match checkout.edits.iter().find(|edit| edit.path == path) {
            Some(edit) => edit.after.clone(),
            None => read_within(&self.settings.root, path),
        };
        let mut standing = Standing {
            report: shown,
            acceptance: acceptance.filter(|_| accepted.is_some() || !report.passes),
            has_approvers: !self.settings.pull_requests.approvers.is_empty(),
            patch: (has_fix && pull.is_fork).then(|| comment::patch(&plan.files, prefix, later)),
            notes: checkout.objection.iter().filter(|_| !report.passes).cloned().collect(),
            ..Standing::default()
        };
        if is_open && !report.passes && !harm.is_blind {
            standing
                .notes
                .extend(plan.notes.iter().filter(|note| !has_fix || note.starts_with("A person must")).cloned());
        }
        plan.writes.retain(|write| has_fix && write.kind() == WriteKind::PullRequest);
        if !harm.is_blind && self.datahub.is_some() {
            plan.writes.extend(self.catalog_writes(&plan, &report, checkout, github).await?);
        }
        if !is_open && plan.writes.iter().all(|write| write.kind() != WriteKind::Incident) {
            let stage = if pull.state == PullState::Merged { Stage::Landed } else { Stage::Withdrawn };
            (plan.closes, plan.subjects) = (Some(Closing { stage, is_on_request: true }), Vec::new());
        }
        let (stored, awaiting) = self.submit(plan, &report, checkout, github).await?;
        let is_cleared = |write: &&Write| !awaiting.contains(&write.id);
        standing.awaiting = Some((&*stored.id, stored.plan.writes.iter().filter(|write| !is_cleared(write)).collect()));
        standing.awaiting.take_if(|(_, writes)| writes.is_empty());

        let mut memo = Memo {
            harm: Shown { value: harm, since: None },
            plan_id: Shown {
                value: if stored.plan.writes.is_empty() { String::new() } else { stored.id.clone() },
                since: None,
            },
            accepted: checkout.acceptance.as_ref().map(|own| (own.comment, own.harm.clone())),
            tagged: thread.memo.tagged.clone(),
            is_settled: false,
        };
        let (fix, marks): (Vec<_>, Vec<_>) =
            stored.plan.writes.iter().filter(is_cleared).partition(|write| write.kind() == WriteKind::PullRequest);
        let fixed = self.carry_out(&stored, &fix).await?;
        standing.fix_url = fixed.as_ref().ok().and_then(Option::as_deref);
        let mut failures = Vec::from_iter(fixed.as_ref().err().map(|why| format!("The fix was not opened: {why}")));
        standing.notes.splice(..0, failures.clone());

        // The comment lists the assets before they are tagged, so that a run that dies leaves no tag unaccounted for.
        for urn in
            marks.iter().flat_map(|write| if let Action::Tag { urns, .. } = &write.action { &urns[..] } else { &[] })
        {
            if memo.tagged.iter().chain([urn]).map(String::len).sum::<usize>() < LONGEST_TAGGED {
                memo.tagged.insert(urn.clone());
            }
        }
        if memo.tagged != thread.memo.tagged {
            reporter.comment(&comment::text(pull, &standing), &memo).await?;
        }
        if let Err(why) = self.carry_out(&stored, &marks).await? {
            failures.push(format!("DataHub was not brought up to date: {why}"));
            standing.notes.splice(..0, failures.last().cloned());
        }
        if !is_open && failures.is_empty() && awaiting.is_empty() && !memo.harm.value.is_blind {
            (memo.is_settled, memo.tagged) = (true, Default::default());
        }
        if !awaiting.is_empty() {
            self.ask(&stored.id).await?;
        }
        let text = comment::text(pull, &standing);
        if !thread.own.is_empty() || (shown.is_some() && (is_open || !stored.plan.writes.is_empty())) {
            posted(reporter.comment(&text, &memo).await, &mut problems)?;
        }
        problems.append(&mut failures);
        let (head, prefix, is_blocked) = (pull.head.clone(), prefix.clone(), is_open && !report.passes);
        Ok(Reviewed { head, report: shown.cloned(), is_blocked, prefix, text, has_status, problems })
    }

    /// Its tag while it is open, an incident once a break is merged, and the removal of the tags that nothing needs.
    async fn catalog_writes(
        &self,
        plan: &Plan,
        report: &Report,
        checkout: &Checkout,
        github: &Client,
    ) -> Result<Vec<Write>> {
        let writer =
            Writes { change_key: &plan.change_key, destinations: &plan.destinations, entries: &Walk::default() };
        let mark = match checkout.pull.state {
            PullState::Open => writer.verdict_tag(report),
            PullState::Merged => writer.aftermath(report),
            PullState::Closed => None,
        };
        let mut stale: Vec<_> = checkout.thread.memo.tagged.iter().collect();
        if let Some(Action::Tag { urns, .. }) = mark.as_ref().map(|mark| &mark.action) {
            stale.retain(|urn| !urns.contains(urn));
        }
        if !stale.is_empty() {
            let needed = checkout.thread.tagged_by_others(github).await?;
            stale.retain(|urn| !needed.contains(urn));
        }
        Ok(mark.into_iter().chain(writer.unmarking(&stale)).collect())
    }

    /// Stores the plan, and gives the ids of the writes that nobody has approved.
    async fn submit(
        &self,
        plan: Plan,
        report: &Report,
        checkout: &Checkout,
        github: &Client,
    ) -> Result<(Stored, Vec<String>)> {
        let (gate, stored) = (self.gate().await?, Stored { id: plan.id(), plan: plan.into() });
        gate.store.supersede(&stored.plan.change_key, &stored.id).await?;
        gate.store.retire_others(&stored.plan.change_key, &stored.id).await?;
        if stored.plan.writes.is_empty() {
            return Ok((stored, Vec::new()));
        }
        if gate.store.plan(&stored.id).await?.is_none() {
            self.register(&stored.plan, report, None, &checkout.pull.url).await?;
        }

        gate.store.put_requester(&stored.id, &checkout.pull.author_login).await?;

        let panel = Panel { github, pull: &checkout.pull, approvers: &self.settings.pull_requests.approvers };
        if stored.plan.writes.iter().any(|write| gate.exemption(&stored.plan, write).is_none()) {
            gate.hear(&stored, &checkout.thread, &panel).await?;
        }
        let awaiting = gate.unapproved(&stored).await?;
        Ok((stored, awaiting))
    }

    /// Gives the link to the fix, if that is among them. The inner error says why a write was not made.
    async fn carry_out(&self, stored: &Stored, writes: &[&Write]) -> Result<Result<Option<String>, String>> {
        let Some(first) = writes.first() else { return Ok(Ok(None)) };
        let shipment = Shipment {
            plan_id: stored.id.clone(),
            is_pull_request: first.kind() == WriteKind::PullRequest,
            items: Some(writes.iter().map(|write| write.id.clone()).collect()),
            token: None,
        };
        let delivery = Box::pin(self.ship_here(stored, &shipment, &|_, _| {})).await?.delivery;
        let undone = delivery.items.into_iter().find(|item| item.status != ItemStatus::Done);
        Ok(match delivery.status {
            Status::Done => Ok(delivery.url),
            _ => Err(undone.map_or(delivery.next_step, |item| item.detail)),
        })
    }
}
