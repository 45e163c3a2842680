//! The changes in flight: how far each has come, and the plan that closes one.

use anyhow::{Result, bail};

use super::{Planned, Progress, Service, writes::Writes};
use crate::{catalog::Wanted, gate::Stored, judge::remaining, model::*};

impl Service {
    pub async fn status(&self, progress: Progress<'_>) -> Result<Vec<Flight>> {
        let mut flights = Vec::new();
        for plans in self.open_plans().await?.chunk_by(|a, b| a.plan.change_key == b.plan.change_key) {
            flights.push(self.flight(&plans[0], progress).await?.0);
        }
        Ok(flights)
    }

    /// This project's plans that have written something and are not closed, by change and then newest first.
    async fn open_plans(&self) -> Result<Vec<Stored>> {
        let (gate, mut plans) = (self.gate().await?, Vec::new());
        for id in self.store().await?.open_plans(&self.project).await? {
            plans.push(gate.plan(&id).await?);
        }
        Ok(plans)
    }

    /// Looks afresh at a planned change, and gives the report on what is left of it.
    pub(super) async fn flight(
        &self,
        Stored { id, plan }: &Stored,
        progress: Progress<'_>,
    ) -> Result<(Flight, Report)> {
        let changes: Vec<_> = plan
            .subjects
            .iter()
            .map(|subject| Change { entity: subject.id.clone(), ..subject.change.clone() })
            .collect();
        let wanted: Vec<_> = changes
            .iter()
            .map(|change| Wanted { name: change.entity.clone(), relation: None, must_exist: false })
            .collect();
        let now = self.look_up(&wanted).await;
        let remaining: Vec<_> = changes.iter().filter_map(|change| remaining(&now.baseline, change)).collect();
        let report = self.judge(&Input::Contract(remaining.clone()), progress).await?.report;
        let is_waiting = |impact: &&Impact| impact.effect != Effect::Stalled && impact.effect != Effect::Altered;
        let to_move: Vec<_> = report.impacts.iter().filter(is_waiting).cloned().collect();
        let mut gaps = report.gaps.clone();
        gaps.extend(now.gaps.into_iter().filter(|gap| gap.kind == GapKind::SourceFailed && !report.gaps.contains(gap)));
        let stage = match () {
            () if !gaps.is_empty() || changes.is_empty() => Stage::Unknown,
            () if remaining.is_empty() => Stage::Landed,
            () if to_move.is_empty() => Stage::Ready,
            () if self.is_withdrawn(plan) => Stage::Withdrawn,
            () => Stage::Waiting,
        };
        Ok((Flight { plan_id: id.clone(), title: plan.title.clone(), stage, remaining, to_move, gaps }, report))
    }

    /// Whether the files that proposed a change have all gone, and no file of its plan has come in their place.
    fn is_withdrawn(&self, plan: &Plan) -> bool {
        let proposed = plan.rests_on.iter().filter(|(_, digest)| digest.is_some()).map(|(path, _)| path);
        let mut paths = proposed.chain(plan.files.iter().filter(|file| file.replaces.is_none()).map(|file| &file.path));
        let is_on_disk = !matches!(plan.input, Input::PullRequest { .. });
        is_on_disk
            && plan.rests_on.values().any(Option::is_some)
            && !paths.any(|path| self.settings.root.join(path).exists())
    }

    /// Plans the end of a change: its incident is resolved, and our marks are taken off.
    pub async fn close(
        &self,
        plan_id: &str,
        is_withdrawn: bool,
        door: &str,
        progress: Progress<'_>,
    ) -> Result<Planned> {
        let stored = self.stored_plan(plan_id).await?;
        let (flight, report) = self.flight(&stored, progress).await?;
        let stage = match flight.stage {
            _ if is_withdrawn => Stage::Withdrawn,
            Stage::Waiting => {
                let names = some_of(flight.to_move.iter().map(|impact| impact.name.as_str()), 5);
                bail!(
                    "this change is still open, since {names} must move first; if it has been given up, close it as withdrawn"
                )
            }
            Stage::Unknown => {
                let why = flight.gaps.first().map_or("It has no change to a known table.", |gap| &gap.message);
                bail!(
                    "the sources cannot say how far this change has come: {why} If it has been given up, close it as withdrawn"
                )
            }
            stage => stage,
        };
        let open = self.open_plans().await?;
        let writes_of = |is_own: bool| {
            let plans = open
                .iter()
                .chain([&stored])
                .filter(|other| (other.plan.change_key == stored.plan.change_key) == is_own);
            plans.flat_map(|other| &other.plan.writes).collect::<Vec<_>>()
        };
        let Plan { change_key, subjects, .. } = &*stored.plan;
        let (destinations, entries) = (self.destinations(), self.entries(subjects).await?);
        let writes = Writes { change_key, destinations: &destinations, entries: &entries }.closing(
            &writes_of(true),
            &writes_of(false),
            subjects,
            stage,
        );
        let plan = Plan {
            title: format!("close: {}", stored.plan.title.trim_start_matches("close: ")),
            closes: Some(Closing { stage, is_on_request: is_withdrawn }),
            notes: vec![stage.closing_words().into()],
            verdict: report.verdict,
            files: Vec::new(),
            writes,
            destinations,
            ..Plan::clone(&stored.plan)
        };
        let id = self.register(&plan, &report, None, door).await?;
        // With nothing of ours in DataHub, there is nothing left to approve.
        if plan.writes.is_empty() || plan.destinations.datahub.is_none() {
            self.store().await?.turn(&plan).await?;
        }
        Ok(Planned { id, plan, report })
    }
}
