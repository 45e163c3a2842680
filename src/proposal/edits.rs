//! The difference of two trees, as one proposal: new migrations, edited SQL files, and edits to dbt projects.

use std::sync::Arc;

use anyhow::Result;

use super::{
    column_changes, declared, revisions,
    scripts::{change, from_edited_scripts},
    withdrawn,
};
use crate::{
    catalog::{Local, script},
    model::*,
    sql::{Database, ddl},
    tree::Edit,
};

/// The endings of the files that could be part of a proposal, besides those that `SqlFile` knows.
const ENDINGS: &str = "sql yml yaml csv py xml json rb cs java kt go js ts php exs";

pub fn may_matter(path: &str) -> bool {
    let is_artifact = path.ends_with("manifest.json")
        || path.ends_with("catalog.json")
        || path.split('/').any(|folder| folder == "dbt_packages");
    let has_ending = path
        .rsplit_once('.')
        .is_some_and(|(_, ending)| ENDINGS.split(' ').any(|known| known.eq_ignore_ascii_case(ending)));
    // dbt's docs blocks lie in its folders.
    let may_be_docs = path.contains('/') && path.ends_with(".md");
    !is_artifact && (has_ending || may_be_docs || SqlFile::of(path).is_some())
}

/// `local` is the state before the edits.
pub fn from_edits(edits: &[Edit], local: &Local, dialect: Option<Dialect>) -> Result<Proposal> {
    let graph = &local.snapshot.baseline.graph;
    let (of_dbt, others): (Vec<_>, Vec<_>) = edits.iter().partition(|edit| local.is_dbts(&edit.path));
    let is_sql = |edit: &&Edit| SqlFile::of(&edit.path).is_some_and(|kind| kind != SqlFile::Down);
    let is_foreign =
        |edit: &&Edit| edit.after.as_ref().is_some_and(|text| foreign_migration(&edit.path, text).is_some());
    let mut others: Vec<_> = others.into_iter().filter(|edit| is_sql(edit) || is_foreign(edit)).collect();
    let files =
        of_dbt.iter().chain(&others).map(|edit| (edit.path.clone(), edit.after.as_deref().map(text_digest))).collect();
    let is_migration =
        |edit: &&Edit| edit.after.is_some() && matches!(SqlFile::of(&edit.path), Some(SqlFile::Versioned(_)));
    // A dump repeats what the migrations beside it do, with each rename as a drop and an addition.
    if others.iter().any(is_migration) {
        others.retain(|edit| is_migration(edit) || !edit.after.as_deref().is_some_and(is_dump));
    }
    let scripts =
        others.iter().filter_map(|edit| Some(Script { file: Some(edit.path.clone()), sql: edit.after.clone()? }));
    let earlier: Vec<_> =
        others.iter().filter_map(|edit| Some((edit.path.as_str(), edit.before.as_deref()?))).collect();
    let mut proposal = from_edited_scripts(&scripts.collect::<Vec<_>>(), &earlier, dialect, &|| graph)?;
    proposal
        .scripts
        .retain(|script| others.iter().any(|edit| edit.before.is_none() && script.file.as_ref() == Some(&edit.path)));
    declarations(&mut proposal, &others, graph);
    withdrawn::add(&mut proposal, &others, graph);
    revisions::add(&mut proposal, &local.revisions(), graph);
    proposal.gaps.extend(local.unjudged());
    Ok(Proposal { files, ..proposal })
}

/// A file that declares a table, a view or a routine changes it by being edited, and drops it by leaving it out.
fn declarations(proposal: &mut Proposal, edits: &[&Edit], graph: &Graph) {
    let dialect = proposal.dialect;
    // Migrations are deleted when they are squashed, and what they made stays.
    let counts = |edit: &&&Edit| edit.after.is_some() || SqlFile::of(&edit.path) == Some(SqlFile::Loose);
    let [before, after] = [|edit: &Edit| edit.before.clone(), |edit: &Edit| edit.after.clone()].map(
        |side: fn(&Edit) -> Option<String>| {
            let (mut database, mut scripts) = (Database::new(dialect, false), Vec::new());
            for (path, sql) in edits.iter().filter(counts).filter_map(|edit| Some((&edit.path, side(edit)?))) {
                let migration = ddl::read(&sql, dialect, Some(path), None);
                migration.operations.iter().for_each(|read| database.apply(read));
                scripts.extend(
                    dialect
                        .filter(|_| SqlFile::of(path) == Some(SqlFile::Loose))
                        .and_then(|own| script(path, sql, &migration, own)),
                );
            }
            database.assets().into_iter().chain(scripts).collect::<Vec<_>>()
        },
    );
    let stated: Vec<_> = proposal.changes.iter().filter_map(|proposed| proposed.relation.clone()).collect();
    for old in &before {
        let new = after
            .iter()
            .find(|new| new.id == old.id || old.relations.iter().zip(&new.relations).any(|(a, b)| a.is(b, dialect)));
        let changes = match (new, old.relations.first()) {
            (Some(new), _) if old.kind == AssetKind::Table => {
                // Beside the migration that alters the table, its declaration is only a copy.
                if !stated.iter().any(|name| old.relations.iter().any(|own| own.is(name, dialect))) {
                    declared::compare(proposal, old, new, graph);
                }
                column_changes(old, new)
            }
            (None, Some(_)) => vec![(ChangeKind::DropTable, "", None)],
            (None, None) => {
                proposal.retired.extend(old.nicknames.first().map(|name| (old.kind, name.clone())));
                continue;
            }
            (Some(_), _) => continue,
        };
        for (kind, column, to) in changes {
            let change = Change::new(kind, &old.id, Some(column).filter(|column| !column.is_empty()), to);
            // A statement that the edit added may have said it already.
            let is_stated = |other: &Proposed| {
                let is_table = |name: &RelationName| old.relations.iter().any(|own| own.is(name, dialect));
                let is_renamed_to = other.change.kind == ChangeKind::RenameColumn && other.change.to == change.column;
                (other.change.entity == change.entity || other.relation.iter().any(is_table))
                    && (other.change.column == change.column || other.change.column.is_none() || is_renamed_to)
            };
            if !proposal.changes.iter().any(is_stated) {
                let location = Some(Location { file: old.file.clone(), ..Location::default() });
                proposal.changes.push(Proposed { relation: old.relations.first().cloned(), location, ..change.into() });
            }
        }
    }
    let is_consumer = |asset: &Asset| {
        asset.kind == AssetKind::Script && (graph.index_of(&asset.id).is_some() || is_new_reader(asset, graph))
    };
    proposal.definitions.extend(after.into_iter().filter(is_consumer).map(Arc::new));
}

/// Whether a new script lies with the history and changes no table. One that does may read a column and then drop it.
fn is_new_reader(script: &Asset, graph: &Graph) -> bool {
    let top = |asset: &Asset| Some(asset.file.as_ref()?.split_once('/').unwrap_or_default().0.to_owned());
    let reshapes = |code: &Arc<Code>| {
        ddl::read(&code.sql, code.dialect, None, None).operations.iter().any(|read| change(&read.operation).is_some())
    };
    graph.assets().iter().any(|asset| asset.is_from_ddl && top(asset) == top(script))
        && !script.code.iter().any(reshapes)
}
