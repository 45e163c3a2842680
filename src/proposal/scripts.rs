//! Migration files, in order, as one proposal.

use std::sync::Arc;

use anyhow::{Error, Result, bail};

use super::{
    MOST_CHANGES, declared, needed,
    net::NetEffect,
    objects::{Objects, Run},
    retire_scaffolding,
};
use crate::{
    migrate::{Job, seal},
    model::*,
    sql::{
        Database,
        ddl::{self, Alteration, Operation, Read},
        lexemes,
    },
};

/// The largest migrations are dumps of reference data, and they stay well below this.
const MOST_BYTES: usize = 64 << 20;

/// `before` gives the state that they apply to. It is asked for only if they call a routine, need a column, or bear on
/// keys or triggers.
pub fn from_scripts<'g>(
    scripts: &[Script],
    dialect: Option<Dialect>,
    before: &dyn Fn() -> &'g Graph,
) -> Result<Proposal> {
    from_edited_scripts(scripts, &[], dialect, before)
}

/// Leaves out the statements that these scripts already had. `earlier` gives each path with the text that it had.
pub fn from_edited_scripts<'g>(
    scripts: &[Script],
    earlier: &[(&str, &str)],
    dialect: Option<Dialect>,
    before: &dyn Fn() -> &'g Graph,
) -> Result<Proposal> {
    if scripts.iter().map(|script| script.sql.len()).sum::<usize>() > MOST_BYTES {
        bail!("the SQL is longer than the limit of 64 MiB; leave out its rows of data, or send it in parts");
    }
    let mut ordered: Vec<_> = scripts
        .iter()
        .map(|script| (script.file.as_deref().and_then(SqlFile::of).unwrap_or(SqlFile::Loose), script))
        .collect();
    // A down file beside other files is their undoing. Alone, it is what the author wants judged.
    if ordered.iter().any(|(kind, _)| *kind != SqlFile::Down) {
        ordered.retain(|(kind, _)| *kind != SqlFile::Down);
    }
    ordered.sort_by(|(a, _), (b, _)| a.cmp(b));

    let mut proposal = Proposal { dialect, ..Proposal::default() };
    let (mut net, mut made) = (NetEffect::new(dialect), Database::new(dialect, false));
    let words = |sql: &str| lexemes(sql, dialect).into_iter().map(|word| word.text).collect::<Vec<_>>();
    let unchanged: rustc_hash::FxHashSet<_> = earlier
        .iter()
        .flat_map(|(_, sql)| ddl::read(sql, dialect, None, None).statements)
        .map(|sql| words(&sql))
        .collect();
    let (mut contracts, mut twins) = (Vec::new(), Vec::new());
    let (mut objects, mut all) = (Objects::default(), Vec::new());
    for (_, script) in ordered {
        let file = script.file.as_deref();
        proposal.files.extend(script.file.clone().map(|file| (file, Some(text_digest(&script.sql)))));
        if let Some(tool) = file.and_then(|file| foreign_migration(file, &script.sql)) {
            let message =
                format!("This is a {tool} migration, which is not SQL. Have the tool print its SQL, and check that.");
            proposal.gaps.push(
                Gap::new(GapKind::UnreadSql, message).at(Location { file: script.file.clone(), ..Location::default() }),
            );
            continue;
        }
        let sealed = seal::open(&script.sql);
        if let Some((Role::Contract, jobs)) = &sealed {
            contracts.extend(jobs.iter().map(|job| contracted(job, script)));
            continue;
        }
        let is_ours = sealed.is_some();
        twins.extend(
            sealed.into_iter().flat_map(|(_, jobs)| jobs).filter(|job| job.change.kind == ChangeKind::RenameColumn),
        );
        let existing = |name: &str| {
            let routines =
                before().called(name).iter().map(|&index| &before()[index]).filter(|asset| asset.kind.is_routine());
            routines.filter_map(|routine| routine.code.clone()).collect()
        };
        let mut migration = ddl::read(&script.sql, dialect, file, Some(&existing));
        migration.check_names().map_err(Error::msg)?;
        let is_edited = earlier.iter().any(|(path, _)| Some(*path) == file);
        let run = Run::of(file, is_edited);
        migration.operations.iter().for_each(|read| objects.apply(&mut proposal, read, run));
        let is_new: Vec<_> =
            migration.statements.iter().map(|sql| unchanged.is_empty() || !unchanged.contains(&words(sql))).collect();
        migration
            .operations
            .retain(|read| is_new[read.statement] || matches!(read.operation, Operation::Begin | Operation::End));
        migration.check_new_types().map_err(Error::msg)?;
        proposal.scripts.extend((file.is_some() && !is_new.contains(&false)).then(|| script.clone()));
        let mut open_transaction = None;
        for read in &migration.operations {
            match &read.operation {
                Operation::Begin => open_transaction = Some(read.location.clone()),
                Operation::End => open_transaction = None,
                // Our own stages take away only what they have made themselves.
                Operation::Hazard(HazardKind::ChangesBehaviour(_), _) if is_ours => continue,
                Operation::Define(routine) => {
                    let known = proposal.parameters.entry(routine.name.last().to_owned()).or_default();
                    known.extend(routine.heading.iter().cloned());
                }
                Operation::UnknownCall(name) => {
                    let message = format!(
                        "It calls {name}, which no source defines, and which may change any table. Pass the folder that defines it with --sql."
                    );
                    proposal.gaps.push(Gap::new(GapKind::Unresolved, message).at(read.location.clone()));
                }
                Operation::Unread(reason) => {
                    let place = read.location.place().unwrap_or_default();
                    proposal
                        .gaps
                        .push(Gap::new(GapKind::UnreadSql, format!("At {place}, {reason}.")).at(read.location.clone()));
                }
                _ => {}
            }
            net.apply(read);
            made.apply(read);
        }
        proposal.hazards.extend(open_transaction.map(|location| Hazard {
            kind: HazardKind::MissingCommit,
            table: None,
            location,
        }));
        proposal.steps.extend(
            migration
                .operations
                .chunk_by(|a, b| a.statement == b.statement)
                .filter_map(|reads| step(&migration, reads))
                // An edited declaration stays in its own file, and a plan must not run it a second time.
                .filter(|step| !is_edited || run == Run::Never || step.reshapes || !step.changes.is_empty()),
        );
        all.extend(migration.operations.into_iter().map(|read| (read, is_ours)));
    }
    proposal.gaps.dedup();
    net.finish(&mut proposal);
    for added in proposal.changes.iter_mut().filter(|proposed| proposed.change.kind == ChangeKind::AddColumn) {
        let is_for = |job: &&Job| {
            added.relation.as_ref().is_some_and(|table| table.may_be(&job.table))
                && same_name(job.change.to(), added.change.column())
        };
        added.twin = twins.iter().find(is_for).and_then(|job| job.change.column.clone());
    }
    if !contracts.is_empty() {
        retire_scaffolding(&mut proposal, before());
    }
    proposal.changes.extend(contracts.into_iter().flatten());
    if proposal.changes.len() > MOST_CHANGES {
        bail!(
            "the SQL makes {} changes, and the limit is {MOST_CHANGES} a call; send it in parts",
            proposal.changes.len()
        );
    }
    proposal.definitions = made.assets().into_iter().map(Arc::new).collect();
    if all.iter().any(|(read, _)| matches!(read.operation, Operation::Needs(..))) {
        // An edited migration runs in the middle of the history, and a loose file at no set time among the others.
        let is_in_turn = |file: &str| {
            !earlier.iter().any(|(path, _)| *path == file)
                && (scripts.len() == 1 || SqlFile::of(file) != Some(SqlFile::Loose))
        };
        proposal.hazards.extend(needed::refusals(all.iter().map(|(read, _)| read), &is_in_turn, dialect, before()));
    }
    if all.iter().any(|(read, _)| declared::matters(read)) {
        declared::add(&mut proposal, &all, before());
    }
    Ok(proposal)
}

/// What one job of our own contract step does to readers. The view that keeps a renamed table's old name just goes.
fn contracted(job: &Job, script: &Script) -> Option<Proposed> {
    let change = match job.change.kind {
        ChangeKind::AddColumn => return None,
        ChangeKind::RenameTable => Change::new(ChangeKind::DropTable, "", None, None),
        _ => job.change.clone(),
    };
    let location = Some(Location { file: script.file.clone(), ..Location::default() });
    let proposed = super::contracting(Change { entity: job.table.to_string(), ..change });
    Some(Proposed { relation: Some(job.table.clone()), location, conversion: job.conversion.clone(), ..proposed })
}

/// `None` for a statement that only opens or closes a transaction.
fn step(migration: &ddl::Migration, reads: &[Read]) -> Option<Step> {
    let operations = || reads.iter().map(|read| &read.operation);
    operations().any(|operation| !matches!(operation, Operation::Begin | Operation::End)).then_some(())?;
    let changes: Vec<_> = operations().filter_map(change).collect();
    let is_only_that = operations().all(|operation| {
        change(operation).is_some()
            || matches!(
                operation,
                Operation::Hazard(..) | Operation::Alter(..) | Operation::MoveIndex { .. } | Operation::Needs(..)
            )
    });
    let sql = migration.statements.get(reads[0].statement)?.clone();
    let is_plain = ["alter", "drop", "rename", "exec"]
        .iter()
        .any(|verb| sql.get(..verb.len()).is_some_and(|start| start.eq_ignore_ascii_case(verb)));
    Some(Step {
        reshapes: changes.iter().any(|change| change.kind.can_break_readers()),
        is_definition: operations().all(|operation| matches!(operation, Operation::Define(_))),
        changes: if is_only_that && is_plain { changes } else { Vec::new() },
        sql,
    })
}

pub(super) fn change(operation: &Operation) -> Option<Change> {
    use ChangeKind::*;
    Some(match operation {
        Operation::DropRelation { name, .. } => Change::new(DropTable, name.to_string(), None, None),
        Operation::RenameRelation { name, to } => {
            Change::new(RenameTable, name.to_string(), None, Some(&to.to_string()))
        }
        Operation::Alter(table, alteration) => {
            let (kind, column, to) = match alteration {
                Alteration::AddColumn(added) => (AddColumn, &added.name, Some(&added.data_type)),
                Alteration::DropColumn(column) => (DropColumn, column, None),
                Alteration::RenameColumn { column, to } => (RenameColumn, column, Some(to)),
                Alteration::Retype { column, to, .. } => (ChangeType, column, Some(to)),
                Alteration::SetNotNull(column) => (SetNotNull, column, None),
                _ => return None,
            };
            Change::new(kind, table.to_string(), Some(column), to.map(String::as_str))
        }
        _ => return None,
    })
}
