//! From a report to the files that make its change safely.

mod files;
mod fix;
mod job;
mod platform;
mod portable;
mod postgres;
pub mod seal;
mod stages;

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::job::Job;
use self::{
    files::{Placement, Writer},
    stages::Stages,
};
use crate::{
    judge::Baseline,
    model::*,
    sql::{ddl, key, names_in},
};

/// All that a plan is made from.
pub struct Brief<'a> {
    pub report: &'a Report,
    pub proposal: &'a Proposal,
    pub baseline: &'a Baseline,
    pub change_key: &'a str,
    pub framework: Option<Framework>,
    /// The paths of the migrations that have run, in order.
    pub history: &'a [String],
    /// A file of the project, as the proposal leaves it.
    pub read: &'a (dyn Fn(&str) -> Option<String> + Sync),
    /// Judges another proposal on the same evidence.
    pub judge: &'a (dyn Fn(&Proposal) -> Report + Sync),
}

pub struct Draft {
    pub strategy: Strategy,
    /// Where the files that no tool runs go, below the project.
    pub folder: String,
    pub files: Vec<PlanFile>,
    pub notes: Vec<String>,
    /// The files hold statements of the author's own.
    pub has_free_text: bool,
    /// The judgement of the finished change, with the plan's edits made.
    pub after: Option<Report>,
}

/// A change goes straight through only where there is evidence that it hurts nobody.
fn strategy_for(report: &Report, jobs: &[Job]) -> Strategy {
    let is_additive = report.changes.iter().all(|change| change.kind == ChangeKind::AddColumn);
    let is_harmless = report.impacts.is_empty() && report.confidence == Confidence::High && report.passes;
    let needs_stages = |job: &Job| match job.change.kind {
        ChangeKind::SetNotNull => true,
        ChangeKind::ChangeType if !job.is_widening => true,
        _ => platform::stages(job, Strategy::Direct).is_err(),
    };
    if is_additive || (is_harmless && !jobs.iter().any(needs_stages)) {
        Strategy::Direct
    } else {
        Strategy::ExpandContract
    }
}

pub fn draft(brief: &Brief<'_>, strategy: Option<Strategy>) -> Draft {
    let (report, proposal, mut notes) = (brief.report, brief.proposal, Vec::new());
    let jobs = job::jobs(report, proposal, &mut notes);
    let (strategy, folder) = (
        strategy.unwrap_or_else(|| strategy_for(report, &jobs)),
        format!("{PLANS_FOLDER}/{}", slug(report, brief.change_key)),
    );
    let mut draft =
        Draft { strategy, folder: folder.clone(), files: Vec::new(), notes, has_free_text: false, after: None };
    let mut dialects: Vec<_> =
        jobs.iter().map(|job| job.dialect).chain(proposal.dialect.filter(|_| !proposal.steps.is_empty())).collect();
    dialects.sort_unstable();
    dialects.dedup();
    let mut planned: Vec<_> = dialects
        .iter()
        .map(|&dialect| (dialect, draft.stages(jobs.iter().filter(|job| job.dialect == dialect).collect(), proposal)))
        .collect();

    // Readers can move only to a name that some file makes, and a file is replaced only by one that does all that it did.
    let is_whole = planned.iter().map(|(_, (done, _))| done.len()).sum::<usize>() == jobs.len();
    let mut fix = if is_whole { fix::fix(brief, strategy) } else { fix::Fix::default() };
    let replaces = is_whole
        && !jobs.is_empty()
        && proposal.gaps.is_empty()
        && !draft.notes.iter().any(|note| note.starts_with(LEFT_OUT));
    let placement = Placement::of(brief).filter(|_| dialects.len() == 1 && (replaces || proposal.scripts.is_empty()));
    let is_migration = |script: &&Script| {
        placement.is_none() || script.file.as_deref().is_some_and(|path| SqlFile::of(path) != Some(SqlFile::Loose))
    };
    let unreplaced = proposal.scripts.iter().filter(is_migration).filter(|_| replaces).collect();
    let mut writer = Writer { brief, strategy, folder: &folder, placement, unreplaced, files: Vec::new() };
    for (dialect, (done, mut stages)) in planned.drain(..) {
        stages.append(fix.stages.remove(&dialect).unwrap_or_default());
        writer.write(dialect, &done, stages, &if dialects.len() == 1 { String::new() } else { format!("{dialect}_") });
    }
    writer.placement = None;
    for (dialect, stages) in fix.stages {
        writer.write(dialect, &[], stages, "dbt_");
    }
    draft.files = writer.finish();
    draft.read_back(dialects.first().copied().filter(|_| dialects.len() == 1));
    draft.files.extend(fix.files);
    draft.files.sort_by_key(|file| file.role);
    draft.notes.extend(fix.notes);
    draft.notes.extend(for_people(fix.after.as_ref().unwrap_or(report)));
    draft.notes.dedup();
    Draft { after: fix.after, ..draft }
}

const LEFT_OUT: &str = "Left out";

/// What is still broken once the plan's edits are made, with whom to ask.
fn for_people(after: &Report) -> Vec<String> {
    const MOST: usize = 10;
    let left: Vec<_> = after.impacts.iter().filter(|impact| impact.effect == Effect::Broken).collect();
    let notes = left.iter().take(MOST).map(|impact| {
        let place = impact.at_first_use();
        let owners = if impact.owners.is_empty() {
            "it has no owner".to_owned()
        } else {
            format!("ask {}", impact.owners.join(", "))
        };
        format!("A person must fix {}{place}: {} ({owners}).", impact.name, impact.reason)
    });
    let is_own = |finding: &&Finding| {
        finding.level >= Verdict::Breaking && finding.location.file.is_some() && finding.waived.is_none()
    };
    let own = after
        .findings
        .iter()
        .filter(is_own)
        .take(MOST)
        .map(|finding| format!("A person must fix {} {}", finding.reason, finding.advice));
    notes
        .chain(own)
        .chain(
            (left.len() > MOST)
                .then(|| format!("A person must fix {} too.", counted(left.len() - MOST, "more consumer"))),
        )
        .collect()
}

impl Draft {
    /// The jobs that have SQL, in the order of it, and that SQL.
    fn stages(&mut self, mut jobs: Vec<&Job>, proposal: &Proposal) -> (Vec<Job>, Stages) {
        let (mut done, mut all) = (Vec::new(), Stages::default());
        let net: FxHashSet<_> = proposal.changes.iter().map(|net| &net.change).collect();
        let is_replaceable =
            |step: &Step| !step.changes.is_empty() && step.changes.iter().all(|change| net.contains(change));
        if proposal.steps.iter().any(|step| step.reshapes && !is_replaceable(step) && !jobs.is_empty()) {
            self.notes.push(
                "This plan has no SQL: the script reshapes a table inside a block, or in steps that depend on one another. \
                 Propose each change as one plain ALTER, or as `changes`."
                    .into(),
            );
            return (done, all);
        }
        // A table takes its new name first, so that every later statement has one name for it.
        jobs.sort_by_key(|job| job.change.kind != ChangeKind::RenameTable);
        let mut add = |draft: &mut Self, all: &mut Stages, job: &Job| {
            draft.has_free_text |= job.conversion.is_some() || job.statement.is_some();
            match platform::stages(job, draft.strategy) {
                Ok(stages) => {
                    all.append(stages);
                    done.push(job.clone());
                }
                Err(reason) => draft.notes.push(format!("There is no SQL to {}: {reason}", job.describe())),
            }
        };
        let mut places: FxHashMap<_, Vec<_>> = FxHashMap::default();
        jobs.iter()
            .enumerate()
            .for_each(|(place, job)| places.entry(job::purpose(&job.change)).or_default().push(place));
        let places_for = |step: &Step| -> BTreeSet<usize> {
            let changes = if is_replaceable(step) { &step.changes[..] } else { &[] };
            changes.iter().filter_map(|change| places.get(&job::purpose(change))).flatten().copied().collect()
        };
        let in_steps: FxHashSet<_> = proposal.steps.iter().flat_map(places_for).collect();
        (0..jobs.len()).filter(|place| !in_steps.contains(place)).for_each(|place| add(self, &mut all, jobs[place]));
        let mut pending = FxHashSet::default();
        for step in &proposal.steps {
            let own: Vec<_> = places_for(step).into_iter().map(|place| jobs[place]).collect();
            own.iter().for_each(|job| add(self, &mut all, job));
            pending.extend(
                own.iter()
                    .filter_map(|job| job.unsettled_column())
                    .filter(|_| self.strategy != Strategy::Direct)
                    .map(key),
            );
            if own.is_empty() && step.reshapes {
                self.notes.push(format!(
                    "{LEFT_OUT}, because its table is not known or it does nothing: `{}`",
                    shortened(&step.sql, 200)
                ));
            } else if own.is_empty() {
                // An index or an update that names the column belongs on the real one, and not on its stand-in.
                let waits =
                    !step.is_definition && names_in(&step.sql, proposal.dialect).any(|name| pending.contains(&name));
                if waits { &mut all.contract } else { &mut all.expand }.push(format!("{};", step.sql));
                self.has_free_text = true;
                self.notes.push("The proposal's other statements are kept as they were written, and the rollback does not undo them.".into());
            }
        }
        self.notes.append(&mut all.notes);
        (done, all)
    }

    /// Reads the early steps as any migration is read. They must be understood whole, and take nothing away.
    fn read_back(&mut self, dialect: Option<Dialect>) {
        let is_staged = self.strategy == Strategy::ExpandContract && dialect.is_some();
        for file in self
            .files
            .iter()
            .filter(|file| is_staged && matches!(file.role, Role::Expand | Role::Backfill | Role::Verify))
        {
            let problems = ddl::read(&file.content, dialect, None, None).operations.into_iter().filter_map(|read| {
                match read.operation {
                    ddl::Operation::Unread(reason) => Some((read.location.line, reason)),
                    ddl::Operation::Alter(_, ddl::Alteration::DropColumn(column)) => {
                        Some((read.location.line, format!("it drops {column}")))
                    }
                    _ => None,
                }
            });
            self.notes.extend(
                problems.map(|(line, why)| format!("Check line {} of {} by eye: {why}.", line.unwrap_or(1), file.path)),
            );
        }
    }
}

/// `rename-customers-email`: readable, and safe in a path and in a branch.
fn words(report: &Report) -> String {
    let title = report.subjects.first().map_or_else(|| report.title(), Subject::describe).to_ascii_lowercase();
    let words = title
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty() && *word != "to")
        .take(4)
        .collect::<Vec<_>>()
        .join("-");
    words[..words.len().min(48)].trim_end_matches('-').to_owned()
}

pub fn slug(report: &Report, change_key: &str) -> String {
    format!("{}-{}", words(report), &change_key[change_key.len().saturating_sub(8)..])
}

/// Whether this is the name of a trigger or a function that a migration makes, and that its contract step removes.
pub fn is_scaffolding(name: &str) -> bool {
    name.rsplit('.').next().is_some_and(|last| last.to_lowercase().trim_start_matches("zz_").starts_with("shearpin_"))
}
