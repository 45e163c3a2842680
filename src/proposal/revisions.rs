//! What edits make of a dbt project's nodes, as changes and new definitions.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::{catalog::Revision, model::*};

const RESHAPES_SEED: HazardKind =
    HazardKind::ChangesBehaviour("changes a seed's columns, so `dbt seed` needs --full-refresh once");

pub fn add(proposal: &mut Proposal, revisions: &[&Revision], graph: &Graph) {
    let is_added = |revision: &&&Revision| revision.before.is_none();
    let mut added: Vec<_> = revisions.iter().filter(is_added).filter_map(|revision| revision.after.clone()).collect();
    let mut removed = FxHashSet::default();
    for revision in revisions {
        match (&revision.before, &revision.after) {
            (Some(before), Some(after)) => {
                edited(proposal, before, after, revision.has_same_code);
                newly_described(proposal, before, after, graph);
            }
            (Some(before), None) => {
                removed.insert(before.id.as_str());
                match added.iter().position(|new| is_moved(before, new)) {
                    Some(place) => renamed(proposal, before, &added.remove(place)),
                    None => gone(proposal, before),
                }
            }
            (None, _) => {}
        }
    }
    proposal.definitions.extend(added);
    let revised: FxHashSet<_> =
        revisions.iter().filter_map(|revision| revision.before.as_ref()).map(|asset| asset.id.as_str()).collect();
    for asset in graph.assets().iter().filter(|_| !removed.is_empty()) {
        let Some(node) = asset.dbt.as_ref().filter(|node| !revised.contains(node.unique_id.as_str())) else { continue };
        match asset.parents.iter().find(|parent| removed.contains(parent.as_str())) {
            // dbt disables the tests of what is gone.
            Some(_) if asset.kind == AssetKind::Test => gone(proposal, asset),
            Some(source) if source.starts_with("source.") => {
                let message =
                    format!("{} reads {source}, which is no longer declared, so dbt will not compile.", node.unique_id);
                proposal.gaps.push(Gap::new(GapKind::Unresolved, message).at(place_of(asset)));
            }
            _ => {}
        }
    }
}

fn place_of(asset: &Asset) -> Location {
    Location { file: asset.file.clone(), ..Location::default() }
}

fn change(asset: &Asset, kind: ChangeKind, column: Option<&str>, to: Option<&str>) -> Proposed {
    Proposed { location: Some(place_of(asset)), ..Change::new(kind, &asset.id, column, to).into() }
}

/// Whether a new model is an old one's file under another name.
fn is_moved(old: &Asset, new: &Asset) -> bool {
    let words =
        |asset: &Asset| Some(asset.code.as_ref()?.template.as_ref()?.text.split_whitespace().collect::<String>());
    old.kind == AssetKind::Model && new.kind == AssetKind::Model && words(old).is_some() && words(old) == words(new)
}

fn renamed(proposal: &mut Proposal, old: &Asset, new: &Asset) {
    proposal.changes.push(change(old, ChangeKind::RenameTable, None, Some(&new.relations[0].to_string())));
    proposal.definitions.push(Arc::new(Asset { id: old.id.clone(), aliases: vec![new.id.clone()], ..new.clone() }));
}

fn gone(proposal: &mut Proposal, asset: &Asset) {
    match asset.kind {
        AssetKind::Source => {}
        AssetKind::Model | AssetKind::Snapshot | AssetKind::Seed => {
            proposal.changes.push(change(asset, ChangeKind::DropTable, None, None))
        }
        kind => proposal.retired.push((kind, RelationName(vec![asset.id.clone()]))),
    }
}

/// A loader adds columns to a source's table, so its YAML may be newer than the catalog. A history is not outranked.
fn newly_described(proposal: &mut Proposal, before: &Asset, after: &Asset, graph: &Graph) {
    let (Some(old), Some(new), Some(index)) = (&before.dbt, &after.dbt, graph.index_of(&before.id)) else { return };
    let table = &graph[index];
    if table.is_from_ddl || table.kind != AssetKind::Source || table.columns_known == ColumnsKnown::Partly {
        return;
    }
    for column in new.described.iter().filter(|column| !old.described.contains(column) && !column.contains('.')) {
        let is_stated = |Proposed { change, .. }: &Proposed| {
            change.entity != before.id && [change.column(), change.to()].iter().any(|own| same_name(own, column))
        };
        if table.column(column).is_none() && !proposal.changes.iter().any(is_stated) {
            proposal.changes.push(change(before, ChangeKind::AddColumn, Some(column), None));
            let message = format!(
                "Only its YAML says that {} has `{column}`. Run `dbt docs generate` to confirm it.",
                table.name
            );
            proposal.cautions.push(Gap::new(GapKind::Stale, message).at(place_of(after)));
        }
    }
}

fn edited(proposal: &mut Proposal, before: &Asset, after: &Arc<Asset>, has_same_code: bool) {
    let moved_to = after.relations.first().filter(|&name| before.relations.first() != Some(name));
    let mut unjudged = |message: String| proposal.gaps.push(Gap::new(GapKind::UnreadSql, message).at(place_of(after)));
    match (after.kind, moved_to, &before.unreadable) {
        (AssetKind::Source, Some(table), _) => {
            return unjudged(format!("The source {} now reads {table}, whose columns are not known.", after.name));
        }
        (AssetKind::Source, None, _) => return,
        // With no SQL on either side, only an edit of the code itself is a doubt.
        (.., Some(_)) if has_same_code && after.code.is_none() && moved_to.is_none() => return,
        (.., Some(why)) if after.code.is_some() && !after.kind.is_check() => {
            unjudged(format!("The old code of {} cannot be read: {why}.", after.name))
        }
        _ => {}
    }
    let renaming = moved_to.map(|table| change(before, ChangeKind::RenameTable, None, Some(&table.to_string())));
    proposal.changes.extend(renaming.map(|renaming| Proposed { is_followed_by_refs: true, ..renaming }));
    if after.kind != AssetKind::Seed {
        return proposal.definitions.push(after.clone());
    }
    let count = proposal.changes.len();
    proposal.changes.extend(
        super::column_changes(before, after)
            .into_iter()
            .map(|(kind, column, to)| change(before, kind, Some(column), to)),
    );
    if proposal.changes.len() > count {
        proposal.hazards.push(Hazard { kind: RESHAPES_SEED, table: None, location: place_of(after) });
    } else if !has_same_code {
        proposal.changes.push(change(before, ChangeKind::ChangeLogic, None, None));
    }
}
