//! Edits to the consumers' own files, so that a renamed column breaks nobody. Each set is judged before it is offered.

mod file;
mod lookups;
mod model;
mod patch;
mod readers;
mod stored;
mod yaml;

use std::{
    collections::{BTreeMap, btree_map::Entry},
    sync::Arc,
};

use rustc_hash::FxHashSet;

use self::{lookups::Lookups, patch::Patch};
use super::{Brief, Stages};
use crate::{model::*, sql::identifier};

/// One column's two names.
#[derive(Clone, Copy)]
struct Rename<'a> {
    asset: AssetIndex,
    old: &'a str,
    new: &'a str,
}

#[derive(Default)]
pub struct Fix {
    pub files: Vec<PlanFile>,
    /// SQL for dbt's incremental tables, and for views and routines that migrations made.
    pub stages: BTreeMap<Dialect, Stages>,
    pub notes: Vec<String>,
    /// The judgement of the proposal together with the edits, where there are any.
    pub after: Option<Report>,
}

/// One way of fixing everything.
#[derive(Clone, Default)]
struct Attempt {
    patches: BTreeMap<AssetIndex, Patch>,
    /// Each YAML file's new text.
    yaml: BTreeMap<String, String>,
    /// The proposal's changes that edits now make, and the tests that follow their column.
    made: Vec<Change>,
    moved_tests: Vec<String>,
}

pub fn fix(brief: &Brief<'_>, strategy: Strategy) -> Fix {
    let brief = &Lookups::new(brief);
    let asked: FxHashSet<_> = brief.proposal.changes.iter().map(|own| (&own.change.entity, own.change.kind)).collect();
    let (graph, mut fix) = (&brief.baseline.graph, Fix::default());
    let (mut base, mut moving) = (Attempt::default(), Vec::new());
    for subject in brief.report.subjects.iter().filter(|subject| subject.change.kind != ChangeKind::ChangeLogic) {
        let Some(asset) = graph.index_of(&subject.id) else { continue };
        let rename = (subject.change.kind == ChangeKind::RenameColumn).then(|| Rename {
            asset,
            old: subject.change.column(),
            new: subject.change.to(),
        });
        let is_table = matches!(subject.kind, AssetKind::Table | AssetKind::Source);
        let is_asked_for = asked.contains(&(&subject.change.entity, subject.change.kind));
        match rename.map(|rename| (rename, is_table || model::rename(brief, &mut base, rename, strategy, &mut fix))) {
            Some((rename, true)) if is_table || strategy == Strategy::Direct => moving.push(rename),
            Some((_, true)) => {}
            _ if is_table || !is_asked_for => {}
            _ => fix.notes.push(format!(
                "To {}, edit {}: it is a {}, and no edit was found for that.",
                subject.describe(),
                subject.file.as_deref().unwrap_or("its definition"),
                subject.kind
            )),
        }
        let is_edited = base.patches.get(&asset).is_some_and(|patch| !patch.is_empty());
        base.made.extend(rename.filter(|_| !is_table && is_edited).map(|_| subject.change.clone()));
    }
    moving.iter().for_each(|&rename| yaml::rename(brief, &mut base, rename));
    let attempts =
        [readers::move_all(brief, base.clone(), &moving), readers::insulate(brief, base.clone(), &moving), base];
    let judged = attempts
        .into_iter()
        .filter(|attempt| !attempt.patches.is_empty() || !attempt.yaml.is_empty())
        .map(|attempt| ((brief.judge)(&attempt.proposal(brief)), attempt));
    let harm = |report: &Report| {
        (
            report.gaps.len(),
            report.counts.broken + report.counts.stalled,
            report.verdict,
            report.counts.unknown + report.counts.altered,
        )
    };
    // An edit that makes the change itself is wanted whatever comes of it; one that only moves readers must help.
    let best = judged
        .min_by_key(|(after, _)| harm(after))
        .filter(|(after, attempt)| !attempt.made.is_empty() || harm(after) < harm(brief.report));
    if let Some((after, attempt)) = best {
        attempt.write(brief, &mut fix);
        fix.after = Some(after);
    }
    fix
}

fn spelt(name: &str, code: &Code) -> String {
    let dialect = code.dialect.unwrap_or(Dialect::Postgres);
    // Snowflake stores in upper case what its users write in lower.
    let is_plain_upper = dialect == Dialect::Snowflake && identifier(name, dialect) == name;
    if is_plain_upper { name.to_lowercase() } else { identifier(name, dialect) }
}

impl Attempt {
    fn patch(&mut self, brief: &Lookups<'_>, index: AssetIndex) -> Option<&mut Patch> {
        Some(match self.patches.entry(index) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(Patch::of(brief, brief.current(index))?),
        })
    }

    fn proposal(&self, brief: &Brief<'_>) -> Proposal {
        let mut proposal = brief.proposal.clone();
        let made: FxHashSet<_> = self.made.iter().map(|made| (&made.entity, made.column().to_lowercase())).collect();
        proposal.changes.retain(|own| !made.contains(&(&own.change.entity, own.change.column().to_lowercase())));
        let edited = || self.patches.iter().filter(|(_, patch)| !patch.is_empty());
        let ids: FxHashSet<_> = edited().flat_map(|(&index, _)| brief.baseline.graph[index].ids()).collect();
        proposal.definitions.retain(|defined| !ids.contains(&defined.id));
        proposal.definitions.extend(edited().map(|(_, patch)| Arc::new(patch.applied())));
        proposal.retired.extend(self.moved_tests.iter().map(|id| (AssetKind::Test, RelationName(vec![id.clone()]))));
        proposal
    }

    fn write(self, brief: &Brief<'_>, fix: &mut Fix) {
        let mut by_file: BTreeMap<&String, Vec<&Patch>> = BTreeMap::new();
        for patch in self.patches.values().filter(|patch| !patch.is_empty()) {
            if patch.is_in_history() {
                stored::redefine(patch, fix);
            } else {
                by_file.entry(&patch.path).or_default().push(patch);
            }
        }
        let edited = by_file.into_iter().filter_map(|(path, patches)| Some((path.clone(), patch::in_file(patches)?)));
        let mut texts: BTreeMap<_, _> = edited.collect();
        texts.extend(
            self.yaml.into_iter().map(|(path, text)| (path.clone(), ((brief.read)(&path).unwrap_or_default(), text))),
        );
        let files = texts.into_iter().map(|(path, (before, content))| PlanFile {
            path,
            role: Role::Edit,
            content,
            replaces: Some(text_digest(&before)),
        });
        fix.files.extend(files);
    }
}
