//! The tables whose keys a proposal takes, or that come to need a value which inserts could omit.

use std::{collections::BTreeMap, sync::Arc};

use super::{delta::Delta, world::World};
use crate::{model::*, sql::*};

pub fn redeclared(world: &World<'_>) -> BTreeMap<AssetIndex, Arc<Redeclared>> {
    let (graph, proposal) = (&world.baseline.graph, world.proposal);
    let stated = proposal.redeclared.iter().filter_map(|own| Some((graph.index_of(&own.table)?, own.clone())));
    let mut tables: BTreeMap<_, _> = stated.collect();
    // SQL may add a default as well, and has been replayed whole. A bare change has not.
    for target in world.targets.values().flatten().filter(|_| proposal.steps.is_empty()) {
        let (declared, column) = (&graph[target.asset].declared, target.change.column());
        let is_unfilled = declared.unfilled.iter().any(|name| same_name(name, column));
        if target.change.kind == ChangeKind::SetNotNull && is_unfilled && !declared.requires(column) {
            tables
                .entry(target.asset)
                .or_insert_with(|| Redeclared { triggers: declared.triggers.clone(), ..Redeclared::default() })
                .required
                .push(world.new_name(target.asset, column).to_owned());
        }
    }
    for (&table, own) in &mut tables {
        own.required.retain(|column| !may_be_set_by_trigger(world, table, &own.triggers, column));
    }
    tables.retain(|&table, own| !world.is_dropped(table) && (own.takes_keys() || !own.required.is_empty()));
    tables.into_iter().map(|(table, own)| (table, Arc::new(own))).collect()
}

fn may_be_set_by_trigger(world: &World<'_>, table: AssetIndex, triggers: &[TriggerCall], column: &str) -> bool {
    let relations = &world.asset(table).relations;
    let runs_on_insert = |asset: &&Asset| {
        let runs_it =
            |own: &TriggerCall| own.is_on_insert && asset.nicknames.iter().any(|name| name.may_be(&own.function));
        asset.kind == AssetKind::Trigger || triggers.iter().any(runs_it)
    };
    let children = world.children(table).filter(|&child| !world.is_dropped(child)).map(|child| world.definition(child));
    let mut codes = children.filter(runs_on_insert).filter_map(|asset| asset.code.as_ref());
    codes.any(|code| {
        code.trigger_tables.iter().any(|on| relations.iter().any(|own| own.may_be(on)))
            && mentions(&code.sql, column, code.dialect)
    })
}

pub fn apply(keys: &Arc<Redeclared>, relation: &mut Relation, delta: &mut Delta) {
    for field in &mut relation.fields {
        field.must_be_written |= keys.required.iter().any(|column| key(column) == field.name.key);
    }
    (relation.keys, delta.is_redeclared) = (Some(keys.clone()), true);
}
