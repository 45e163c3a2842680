//! Plans and approvals. This is the only maker of a [`Permit`], and nothing is written outside without one.

mod approvers;
mod decisions;
mod quorum;
mod recheck;
mod thread;

use std::sync::Arc;

use anyhow::Result;
pub use approvers::{Approver, check_name};
pub use recheck::Fresh;

use serde_json::json;
pub use thread::{Panel, Thread, objection};

use crate::{
    config::Approvals,
    model::*,
    store::{Approval, Store, now},
};

/// Leave to make one write of one plan.
pub struct Permit {
    plan_id: String,
    plan: Arc<Plan>,
    write: Write,
    basis: String,
}

impl Permit {
    pub fn plan_id(&self) -> &str {
        &self.plan_id
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn write(&self) -> &Write {
        &self.write
    }

    /// Who approved it, or why it needed no approval.
    pub fn basis(&self) -> &str {
        &self.basis
    }
}

/// Leave to report on one pull request: our own comment and status, and the withdrawal of our own fix. Nobody need approve these.
pub struct ReportPermit(Pull);

impl ReportPermit {
    pub fn new(pull: &Pull) -> Self {
        Self(pull.clone())
    }

    pub fn pull(&self) -> &Pull {
        &self.0
    }
}

/// Leave to speak in one Slack conversation: where we were spoken to, or where the settings send approval requests.
pub struct ChatPermit(String);

impl ChatPermit {
    pub fn new(channel: &str) -> Self {
        Self(channel.to_owned())
    }

    pub fn channel(&self) -> &str {
        &self.0
    }
}

/// A plan that was read from the store.
#[derive(Clone)]
pub struct Stored {
    pub id: String,
    pub plan: Arc<Plan>,
}

/// Which writes are approved. They become permits once the proposal has been judged again.
pub struct Clearance {
    stored: Stored,
    approved: Vec<(Write, String)>,
    pub unapproved: Vec<Write>,
    /// A person has been through this plan's items, so those that are left were left on purpose.
    pub was_reviewed: bool,
    /// Whose approval is missing, where a write has some and not enough.
    pub shortfall: Option<String>,
}

pub enum Refusal {
    Token(&'static str),
    /// With who, and why.
    Rejected(String),
}

impl Clearance {
    pub fn approves_any(&self) -> bool {
        !self.approved.is_empty()
    }

    /// The error says why nothing may be written.
    pub fn permits(self, fresh: &Fresh) -> Result<Vec<Permit>, String> {
        let Stored { id, plan } = self.stored;
        recheck::still_holds(&plan, fresh)?;
        Ok(self
            .approved
            .into_iter()
            .map(|(write, basis)| Permit { plan_id: id.clone(), plan: plan.clone(), write, basis })
            .collect())
    }
}

pub struct Gate<'a> {
    pub store: &'a Store,
    pub policy: &'a Policy,
    pub approvals: &'a Approvals,
}

impl Gate<'_> {
    /// Stores a plan with the chain that led to it, and gives its id and its report's.
    pub async fn register(
        &self,
        plan: &Plan,
        report: &Report,
        request: Option<&Request>,
        door: &str,
    ) -> Result<(String, String)> {
        let (id, store) = (plan.id(), self.store);
        let report_id = store.put_report(report, plan.destinations.repository()).await?;
        store.put_plan(&id, plan, &report_id).await?;
        let files: Vec<_> = plan
            .files
            .iter()
            .map(|file| json!({"path": file.path, "role": file.role, "sha256": sha256(&file.content)}))
            .collect();
        let findings: Vec<_> = report.findings.iter().map(|finding| &finding.rule).collect();
        let events = [
            ("requested", json!({"door": door, "changes": report.changes, "request": request})),
            (
                "evidence",
                json!({"report": report_id, "counts": report.counts, "gaps": report.gaps.len(), "confidence": report.confidence}),
            ),
            ("judged", json!({"verdict": report.verdict, "passes": report.passes, "findings": findings})),
            (
                "planned",
                json!({"strategy": plan.strategy, "files": files, "writes": plan.writes.iter().map(|write| &write.id).collect::<Vec<_>>()}),
            ),
        ];
        for (event, detail) in events {
            store.record(&id, event, detail).await?;
        }
        Ok((id, report_id))
    }

    pub async fn plan(&self, id: &str) -> Result<Stored> {
        let id = id.trim();
        // A caller may have pasted a token here, so what was given is not repeated.
        let plan = self.store.plan(id).await?.ok_or(Denial::NoSuchPlan)?;
        Ok(Stored { id: id.to_owned(), plan: Arc::new(plan) })
    }

    /// The ids of the writes that are not made yet, and that only a person can let through.
    pub async fn unapproved(&self, stored: &Stored) -> Result<Vec<String>> {
        let cleared = self.clear(stored, stored.plan.writes.clone(), None).await?;
        let mut ids = Vec::new();
        for write in cleared.map_or_else(|_| stored.plan.writes.clone(), |cleared| cleared.unapproved) {
            ids.extend(self.store.outcome(&stored.id, &write.id).await?.is_none().then_some(write.id));
        }
        Ok(ids)
    }

    pub async fn clear(
        &self,
        stored: &Stored,
        wanted: Vec<Write>,
        token: Option<&str>,
    ) -> Result<Result<Clearance, Refusal>> {
        let mut approvals = self.store.approvals_of(&stored.id).await?;
        if let Some((approval, why)) = approvals.iter().find_map(|own| Some((own, own.rejection.as_ref()?))) {
            return Ok(Err(Refusal::Rejected(format!("{} rejected this plan: {why}", approval.approver))));
        }
        let token_hash = token.map(|token| sha256(token.trim()));
        if let Some(hash) = &token_hash {
            let why = match self.store.approval(hash).await? {
                None => Some("The approval token is not one that Shearpin issued, or it was revoked."),
                Some(approval) if approval.plan_id != stored.id => Some("The approval token is for another plan."),
                Some(approval) => (approval.expires_at <= now()).then_some("The approval token has expired."),
            };
            if let Some(why) = why {
                return Ok(Err(Refusal::Token(why)));
            }
        }
        let requesters = self.store.requesters(&stored.id).await?;
        let is_own = |own: &Approval| {
            own.channel != Channel::Prompt && requesters.iter().any(|name| same_name(name, &own.approver))
        };
        approvals.retain(|approval| approval.expires_at > now() && !is_own(approval));
        // What was approved at a terminal reaches us only through its token.
        let is_in_hand =
            |own: &&Approval| own.channel != Channel::Terminal || Some(&own.token_hash) == token_hash.as_ref();
        let was_reviewed = approvals.iter().filter(is_in_hand).flat_map(|approval| &approval.items).any(|item| {
            let is_pull_request = |write: &Write| write.kind() == WriteKind::PullRequest;
            stored.plan.writes.iter().any(|write| {
                write.id == *item && wanted.iter().any(|other| is_pull_request(other) == is_pull_request(write))
            })
        });
        let mut clearance = Clearance {
            stored: stored.clone(),
            approved: Vec::new(),
            unapproved: Vec::new(),
            was_reviewed,
            shortfall: None,
        };
        for write in wanted {
            let backers: Vec<_> = approvals.iter().filter(|approval| approval.items.contains(&write.id)).collect();
            let tally = backers.iter().any(is_in_hand).then(|| quorum::tally(&backers, &stored.plan, self.approvals));
            match (self.exemption(&stored.plan, &write), tally) {
                (_, Some(Ok(basis))) | (Some(basis), _) => clearance.approved.push((write, basis)),
                (None, tally) => {
                    clearance.shortfall = clearance.shortfall.or(tally.and_then(Result::err));
                    clearance.unapproved.push(write);
                }
            }
        }
        Ok(Ok(clearance))
    }

    pub fn exemption(&self, plan: &Plan, write: &Write) -> Option<String> {
        if write.id == MERGE {
            return None;
        }
        if self.policy.pre_approved.contains(&write.kind()) {
            return Some("pre-approved by the policy".into());
        }
        (write.kind() == WriteKind::PullRequest && plan.verdict == Verdict::Safe && !plan.has_free_text)
            .then(|| "the change is safe".into())
    }
}

pub fn random_key() -> Result<[u8; 32]> {
    let mut key = [0; 32];
    getrandom::fill(&mut key).map_err(|error| anyhow::anyhow!("the system gives no random numbers: {error}"))?;
    Ok(key)
}
