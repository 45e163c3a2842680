//! Reports and plans as text. Names from users and catalogs are escaped here for wherever they are going.

pub mod annotations;
pub mod audit;
pub mod backtest;
pub mod comment;
mod escape;
pub mod lineage;
pub mod markdown;
pub mod mermaid;
pub mod page;
mod pinned;
pub mod plain;
pub mod rollout;
pub mod sarif;
pub mod slack;
pub mod terminal;
mod tree;

use std::collections::BTreeMap;

pub use escape::{one_line, printable};

use crate::model::{Counts, Report};

/// "2 broken, 5 stalled, 9 unaffected".
pub fn tally(counts: &Counts) -> String {
    let Counts { broken, stalled, unknown, altered, unaffected, critical } = *counts;
    let parts = [
        (broken, "broken"),
        (stalled, "stalled"),
        (unknown, "unknown"),
        (altered, "altered"),
        (unaffected, "unaffected"),
    ];
    let parts: Vec<_> =
        parts.iter().filter(|(count, _)| *count > 0).map(|(count, effect)| format!("{count} {effect}")).collect();
    match (parts.is_empty(), critical) {
        (true, _) => "no consumer is known".to_owned(),
        (false, 0) => parts.join(", "),
        (false, _) => format!("{} ({critical} critical)", parts.join(", ")),
    }
}

/// Each owner of a changed or a hurt asset, with those assets.
pub fn owners(report: &Report) -> BTreeMap<&str, Vec<&str>> {
    let mut by_owner: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let changed = report.subjects.iter().map(|subject| (&subject.owners, &subject.name));
    for (owners, asset) in changed.chain(report.impacts.iter().map(|impact| (&impact.owners, &impact.name))) {
        for owner in owners {
            let assets = by_owner.entry(owner).or_default();
            assets.extend(Some(asset.as_str()).filter(|asset| assets.last() != Some(asset)));
        }
    }
    by_owner
}

/// Words with names in backticks, as findings and gaps are written: each part, and whether it is a name.
pub fn parts_of(words: &str) -> Vec<(&str, bool)> {
    if words.matches('`').count() % 2 == 1 {
        return vec![(words, false)];
    }
    words.split('`').enumerate().map(|(index, part)| (part, index % 2 == 1)).collect()
}
