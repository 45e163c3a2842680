//! The order in which a plan's files are run, and how to go back.

use crate::model::*;

const MOST_NAMES: usize = 15;

pub struct Rollout {
    pub steps: Vec<String>,
    pub rollback: String,
}

impl Rollout {
    /// `path` and `text` write a file's path and other people's words for wherever the sentences are going.
    pub fn new(report: &Report, files: &[PlanFile], path: fn(&str) -> String, text: fn(&str) -> String) -> Self {
        let with_role = |role| {
            let paths = files.iter().filter(move |file| file.role == role).map(|file| path(&file.path));
            paths.take(MOST_NAMES).collect::<Vec<_>>().join(", ")
        };
        let mut movers: Vec<_> = report.impacts.iter().filter(|impact| impact.effect != Effect::Stalled).collect();
        movers.sort_by_key(|impact| impact.hops);
        let movers = some_of(movers.iter().map(|impact| impact.name.as_str()), MOST_NAMES);
        let steps = [
            (with_role(Role::Expand), "Run {}."),
            (with_role(Role::Backfill), "Run {}, outside a transaction. It can be stopped and run again."),
            (with_role(Role::Verify), "Run {}. It fails if the data is not ready."),
            (with_role(Role::Edit), "Run or deploy {}."),
            (text(&shortened(&movers, 2000)), "Move or confirm the consumers, nearest first: {}."),
            (with_role(Role::Contract), "Once `shearpin status` says that the change is ready, run {}."),
        ];
        let steps = steps.into_iter().filter(|(subject, _)| !subject.is_empty());
        let rollback = match (with_role(Role::Rollback), with_role(Role::Contract)) {
            (rollback, _) if rollback.is_empty() => "This plan has no SQL to undo it.".to_owned(),
            (rollback, contract) if contract.is_empty() => format!("Run {rollback}."),
            (rollback, contract) => format!(
                "Until {contract} has run, {rollback} undoes everything and loses nothing. After that it no longer applies."
            ),
        };
        Self { steps: steps.map(|(subject, step)| step.replace("{}", &subject)).collect(), rollback }
    }
}
