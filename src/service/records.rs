//! Reading and keeping what is in the store.

use anyhow::Result;

use super::Service;
use crate::{
    gate::Stored,
    model::*,
    render::tally,
    store::{Event, Listed, now},
};

impl Service {
    /// Keeps a report for paging and as a resource, and gives its id. That of a proposal also joins the queue.
    pub async fn keep(&self, report: &Report, is_of_proposal: bool) -> Result<String> {
        let store = self.store().await?;
        let id = store.put_report(report, self.repository()).await?;
        if is_of_proposal {
            store.list(&self.listing(&id, report), "").await?;
        }
        Ok(id)
    }

    /// Stores a plan, puts it in the queue, and gives its id.
    pub(super) async fn register(
        &self,
        plan: &Plan,
        report: &Report,
        request: Option<&Request>,
        door: &str,
    ) -> Result<String> {
        let (id, report_id) = self.gate().await?.register(plan, report, request, door).await?;
        let listing = self.listing(&report_id, report);
        let listing = Listing { id: id.clone(), title: plan.title.clone(), phase: Phase::Planned, ..listing };
        self.store().await?.list(&listing, &plan.change_key).await.map(|()| id)
    }

    fn listing(&self, report_id: &str, report: &Report) -> Listing {
        let folder = || self.project.rsplit(['/', '\\']).next().unwrap_or_default();
        Listing {
            id: report_id.to_owned(),
            report_id: report_id.to_owned(),
            title: report.title(),
            verdict: report.verdict,
            summary: tally(&report.counts),
            repository: self.repository().to_owned(),
            place: Some(self.repository()).filter(|name| !name.is_empty()).unwrap_or_else(folder).to_owned(),
            project: self.project.clone(),
            phase: Phase::Analysis,
            listed_at: now(),
        }
    }

    pub async fn report(&self, id: &str) -> Result<Option<Report>> {
        self.store().await?.report(id, self.repository()).await
    }

    pub async fn find_plan(&self, id: &str) -> Result<Option<Plan>> {
        Ok(self.store().await?.plan(id).await?.filter(|plan| plan.destinations.repository() == self.repository()))
    }

    pub async fn stored_plan(&self, id: &str) -> Result<Stored> {
        self.gate().await?.plan(id).await
    }

    /// The latest plans, and the latest reports.
    pub async fn recent(&self) -> Result<(Vec<Listed>, Vec<Listed>)> {
        self.store().await?.recent(self.repository()).await
    }

    pub async fn audit(&self, plan_id: Option<&str>, after: i64, most: i64) -> Result<Vec<Event>> {
        if let Some(id) = plan_id {
            self.stored_plan(id).await?;
        }
        self.store().await?.events(plan_id, after, most).await
    }
}
