//! What a proposal does to the keys, required columns and triggers of the tables that a history made.

use std::sync::Arc;

use crate::{
    model::*,
    sql::{
        Database,
        ddl::{Alteration, DROPS_KEY, Declaration, Operation, Read},
    },
};

const DROPS_INDEX: HazardKind =
    HazardKind::ChangesBehaviour("drops an index, which a query's hint or a foreign key may need");

/// Most migrations have no such operation, and are judged without replaying anything.
pub fn matters(read: &Read) -> bool {
    match &read.operation {
        Operation::Alter(_, alteration) => match alteration {
            Alteration::SetNotNull(_) | Alteration::DropConstraint(_) => true,
            Alteration::Declare(Declaration::NotNull(_, is_not_null)) => *is_not_null,
            Alteration::Declare(Declaration::Filled(_, is_filled)) => !is_filled,
            Alteration::Declare(Declaration::RenameIndex { .. }) => true,
            _ => false,
        },
        Operation::Define(definition) => definition.kind != AssetKind::View,
        operation => matches!(
            operation,
            Operation::MoveIndex { .. } | Operation::DropRoutine { .. } | Operation::Object { to: None, .. }
        ),
    }
}

/// Each operation comes with whether it is from one of our own stages.
pub fn add(proposal: &mut Proposal, reads: &[(Read, bool)], graph: &Graph) {
    let mut database = Database::resumed(proposal.dialect, graph);
    let mut functions = Vec::new();
    for (read, is_ours) in reads {
        let hazard = hazard(&database, read, proposal.dialect).filter(|_| !is_ours);
        proposal.hazards.extend(hazard.map(|(kind, table)| Hazard { kind, table, location: read.location.clone() }));
        match &read.operation {
            Operation::Define(definition) => {
                functions.extend(definition.trigger.iter().filter_map(|own| own.function.clone()))
            }
            Operation::DropRoutine { name, table: Some(table), .. } => {
                functions.extend(database.function_of(name.last(), table))
            }
            _ => {}
        }
        database.apply(read);
    }
    proposal.redeclared = database.redeclared();

    // A function that gains or loses a trigger has another `NEW`, so it is judged as new code is.
    let is_named = |asset: &Asset, name: &RelationName| asset.nicknames.iter().any(|own| own.may_be(name));
    for name in &functions {
        let is_settled = proposal.definitions.iter().any(|own| is_named(own, name))
            || proposal.retired.iter().any(|(kind, own)| kind.is_routine() && own.may_be(name));
        let known = graph.called(name.last()).iter().map(|&index| &graph.assets()[index]);
        proposal
            .definitions
            .extend(known.filter(|own| !is_settled && may_be_triggered(own) && is_named(own, name)).cloned());
    }
    for function in proposal.definitions.iter_mut().filter(|asset| may_be_triggered(asset)) {
        let earlier = graph.index_of(&function.id).and_then(|index| graph[index].code.as_ref());
        let recorded = earlier.into_iter().chain(&function.code).flat_map(|code| &code.trigger_tables);
        // A table that the history did not make has no list of triggers to go by.
        let is_unlisted = |table: &&RelationName| {
            !database.knows(table) && !graph.relations_named(table).iter().any(|&index| graph[index].is_from_ddl)
        };
        let running = function.nicknames.iter().flat_map(|name| database.triggers_running(name));
        let mut tables: Vec<_> = running.map(|(_, table)| table).chain(recorded.filter(is_unlisted)).cloned().collect();
        tables.sort_unstable();
        tables.dedup();
        if let Some(code) = &mut Arc::make_mut(function).code {
            Arc::make_mut(code).trigger_tables = tables;
        }
    }
}

/// What an edit to the file that declares a table does to its keys and required columns.
pub fn compare(proposal: &mut Proposal, old: &Asset, new: &Asset, graph: &Graph) {
    let Some(&[index]) = old.relations.first().map(|name| graph.find_relation(name, proposal.dialect)).as_deref()
    else {
        return;
    };
    let (table, before, after) = (&graph[index], &old.declared, &new.declared);
    if proposal.redeclared.iter().any(|own| own.table == table.id && (own.takes_keys() || !own.required.is_empty())) {
        return;
    }
    let is_same = |a: &Index, b: &Index| Index { name: b.name.clone(), ..a.clone() } == *b;
    let gone =
        || before.indexes.iter().filter(|index| index.kind != IndexKind::Plain && !after.indexes.contains(index));
    let (renamed, dropped): (Vec<_>, Vec<_>) =
        gone().cloned().partition(|index| after.indexes.iter().any(|own| is_same(index, own)));
    let elsewhere = table.declared.indexes.iter().filter(|index| !before.indexes.contains(index));
    let redeclared = Redeclared {
        table: table.id.clone(),
        dropped,
        old_names: renamed.into_iter().map(|index| index.name).collect(),
        kept: elsewhere.chain(&after.indexes).cloned().collect(),
        required: after
            .not_null
            .iter()
            .filter(|column| after.requires(column) && !before.requires(column))
            .cloned()
            .collect(),
        triggers: [&table.declared.triggers[..], &after.triggers].concat(),
    };
    if !redeclared.dropped.is_empty() {
        let location = Location { file: new.file.clone(), ..Location::default() };
        proposal.hazards.push(Hazard { kind: DROPS_KEY, table: old.relations.first().cloned(), location });
    }
    proposal.redeclared.extend((redeclared.takes_keys() || !redeclared.required.is_empty()).then_some(redeclared));
}

fn may_be_triggered(asset: &Asset) -> bool {
    asset.kind == AssetKind::Function && asset.code.as_ref().is_some_and(|code| code.parameters == 0)
}

fn hazard(database: &Database, read: &Read, dialect: Option<Dialect>) -> Option<(HazardKind, Option<RelationName>)> {
    match &read.operation {
        Operation::MoveIndex { name, table, to: None } => match database.index(name, table.as_ref()) {
            Some(Index { kind: IndexKind::Plain, .. }) => {
                matches!(dialect, Some(Dialect::MySql | Dialect::MsSql)).then(|| (DROPS_INDEX, table.clone()))
            }
            _ => Some((DROPS_KEY, table.clone())),
        },
        Operation::DropRoutine {
            name, kind: AssetKind::Function, parameters: None | Some(0), cascades: false, ..
        } => {
            let (trigger, table) = *database.triggers_running(name).first()?;
            let reason =
                format!("The function {name} cannot be dropped while the trigger {trigger} on {table} runs it.");
            Some((HazardKind::Refused(reason), Some(table.clone())))
        }
        Operation::Object { kind: ObjectKind::Type, from: Some(name), to: None } => {
            let (table, column) = database.column_of_type(name)?;
            let reason = format!("The type {name} cannot be dropped while {table}.{} is of it.", column.name);
            Some((HazardKind::Refused(reason), Some(table.clone())))
        }
        _ => None,
    }
}
