//! What an author gave, turned into what would be different afterwards.

mod declared;
mod edits;
mod needed;
mod net;
mod objects;
mod revisions;
mod scripts;
mod withdrawn;

use anyhow::{Result, bail};
pub use edits::{from_edits, may_matter};
pub use scripts::from_scripts;

use crate::{
    model::*,
    sql::{Type, check_type},
};

/// Far above any migration that people review.
pub const MOST_CHANGES: usize = 10_000;

pub fn from_changes(changes: &[Change], dialect: Option<Dialect>) -> Result<Proposal> {
    if changes.is_empty() {
        bail!("`changes` is empty; give at least one change");
    }
    if changes.len() > MOST_CHANGES {
        bail!("there are {} changes, and the limit is {MOST_CHANGES} a call; send them in parts", changes.len());
    }
    let mut proposed: Vec<Proposed> = Vec::new();
    let mut seen = rustc_hash::FxHashSet::default();
    for (number, change) in (1..).zip(changes) {
        let clean = |text: &str| text.trim().to_owned();
        let bare = |name: &str| match &RelationName::parse(name).0[..] {
            [only] => only.clone(),
            _ => clean(name),
        };
        // Real columns have names that end in a space.
        let as_typed = |name: &str| {
            if name.trim_start().starts_with(['"', '`', '[']) || name.trim().is_empty() {
                bare(name)
            } else {
                name.to_owned()
            }
        };
        let mut change = Change {
            kind: change.kind,
            entity: clean(&change.entity),
            column: change.column.as_deref().map(as_typed).filter(|column| !column.is_empty()),
            to: change.to.as_deref().map(clean).filter(|to| !to.is_empty()),
        };
        if change.kind == ChangeKind::RenameColumn {
            change.to = change.to.as_deref().map(bare);
        }
        if let Err(problem) = change.validate().and_then(|()| check(&change, dialect)) {
            bail!("change {number}: {problem}");
        }
        if seen.insert(change.clone()) {
            proposed.push(change.into());
        }
    }
    Ok(Proposal { changes: proposed, dialect, ..Proposal::default() })
}

fn check(change: &Change, dialect: Option<Dialect>) -> Result<(), String> {
    if [&change.entity, change.column(), change.to()]
        .iter()
        .any(|text| text.len() > LONGEST_NAME || text.contains('\0'))
    {
        return Err(format!("a name or a type is longer than {LONGEST_NAME} bytes, or holds a NUL"));
    }
    match change.kind {
        ChangeKind::ChangeType | ChangeKind::AddColumn if change.to.is_some() => check_type(change.to(), dialect),
        ChangeKind::RenameColumn if change.column() == change.to() => {
            Err("`to` is the name that the column has now".into())
        }
        _ => Ok(()),
    }
}

/// How the listed columns of a table differ: each kind of change, its column, and the new type.
fn column_changes<'a>(before: &'a Asset, after: &'a Asset) -> Vec<(ChangeKind, &'a str, Option<&'a str>)> {
    let kept = before.columns.iter().filter_map(|old| match after.column(&old.name) {
        None => Some((ChangeKind::DropColumn, old.name.as_str(), None)),
        Some(new) => {
            let (from, to) = old.data_type.as_deref().zip(new.data_type.as_deref())?;
            (Type::parse(from, before.dialect()) != Type::parse(to, after.dialect())).then_some((
                ChangeKind::ChangeType,
                &old.name,
                Some(to),
            ))
        }
    });
    let added = after.columns.iter().filter(|new| before.column(&new.name).is_none());
    kept.chain(added.map(|new| (ChangeKind::AddColumn, new.name.as_str(), new.data_type.as_deref()))).collect()
}

fn contracting(change: Change) -> Proposed {
    Proposed { twin: change.to.clone().filter(|_| change.kind == ChangeKind::RenameColumn), ..change.into() }
}

/// A contract step removes the triggers and functions that kept two names in step.
fn retire_scaffolding(proposal: &mut Proposal, graph: &Graph) {
    let scaffolding =
        graph.assets().iter().filter(|asset| asset.relations.is_empty() && crate::migrate::is_scaffolding(&asset.name));
    proposal.retired.extend(scaffolding.filter_map(|asset| Some((asset.kind, asset.nicknames.first()?.clone()))));
}

/// The last step of changes that were made in stages.
pub fn from_contract(changes: &[Change], graph: &Graph) -> Proposal {
    let mut proposal = Proposal { changes: changes.iter().cloned().map(contracting).collect(), ..Proposal::default() };
    retire_scaffolding(&mut proposal, graph);
    proposal
}
