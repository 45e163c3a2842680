//! The consumers that depend on something other than a column: a key, a view's identity, a signature or a name.

use std::collections::BTreeMap;

use super::{propagate::Hurt, view, world::World};
use crate::{model::*, sql::*};

pub fn find(world: &World<'_>) -> BTreeMap<AssetIndex, Hurt> {
    let mut found = BTreeMap::new();
    for (&table, keys) in &world.redeclared {
        found.extend(foreign_keys(world, table, keys));
    }
    for keys in &world.proposal.redeclared {
        found.extend(
            world.baseline.graph.index_of(&keys.table).into_iter().flat_map(|table| hinters(world, table, keys)),
        );
    }
    for dropped in &world.proposal.dropped {
        found.extend(callers(world, dropped));
        for index in gone(world, dropped) {
            stored_views(world, dropped, index, &mut found);
        }
    }
    found.extend(world.defined().filter(|&index| !world.is_new(index)).flat_map(|index| executors(world, index)));
    found.extend(world.proposal.vacated.iter().flat_map(|vacated| namers(world, vacated)));
    found.retain(|&index, _| !world.is_dropped(index));
    found
}

fn broken(reason: String, via: AssetIndex, used: Option<(&Code, &str, Position)>) -> Hurt {
    let uses = used.map(|(code, name, at)| Use {
        column: name.to_owned(),
        clause: Clause::Select,
        kind: UseKind::Read,
        confidence: Confidence::High,
        location: Locator::new(code).location(at),
    });
    Hurt { uses: uses.into_iter().collect(), ..Hurt::new(Effect::Broken, reason, Evidence::Sql, via) }
}

fn foreign_keys(world: &World<'_>, table: AssetIndex, keys: &Redeclared) -> Vec<(AssetIndex, Hurt)> {
    let (asset, proposal) = (world.asset(table), world.proposal);
    let cascades = proposal.hazards.iter().any(|hazard| {
        let is_own = |name: &RelationName| {
            asset.relations.iter().any(|own| own.may_be(name)) || keys.dropped.iter().any(|key| key.name == name.last())
        };
        hazard.kind == HazardKind::Cascade && hazard.table.as_ref().is_some_and(is_own)
    });
    let children =
        world.baseline.children[table].iter().filter(|&&child| world.asset(child).kind == AssetKind::ForeignKey);
    let hurt = children.filter_map(|&child| {
        let before: Vec<_> = world.asset(child).column_edges.iter().map(|edge| edge.column.as_str()).collect();
        let after: Vec<_> = before.iter().map(|column| world.new_name(table, column)).collect();
        let lost = keys.lost_key(&after, false);
        let needed = match asset.dialect() {
            // Any index that starts with the columns will do.
            Some(Dialect::MySql) => lost.filter(|_| {
                let starts = |index: &Index| {
                    index.columns.len() >= after.len() && index.columns.iter().zip(&after).all(|(a, b)| same_name(a, b))
                };
                !keys.kept.iter().any(starts)
            }),
            // These tie it to the first key that fitted, and no other can take that one's place.
            Some(Dialect::Postgres | Dialect::MsSql) if !cascades => {
                let first = asset.declared.indexes.iter().find(|key| key.is_key_on(&before) && !key.is_partial);
                lost.or(first.filter(|first| keys.dropped.iter().any(|key| key.name == first.name)))
            }
            _ => lost,
        };
        Some((
            child,
            broken(
                format!("it needs the unique key {} of {}, which is dropped", needed?.name, asset.name),
                table,
                None,
            ),
        ))
    });
    hurt.collect()
}

/// The consumers whose hints name an index that is dropped or renamed.
fn hinters(world: &World<'_>, table: AssetIndex, keys: &Redeclared) -> Vec<(AssetIndex, Hurt)> {
    let asset = world.asset(table);
    let has = |indexes: &[Index], name: &str| indexes.iter().any(|index| same_name(&index.name, name));
    let hurt = world.children(table).filter_map(|child| {
        let code = world.definition(child).code.as_ref()?;
        let mut hinted = hinted_indexes(code, asset.relations.first()?.last()).into_iter();
        let (name, at) = hinted.find(|(name, _)| has(&asset.declared.indexes, name) && !has(&keys.kept, name))?;
        let reason = format!("its hint names the index {name} of {}, which is gone", asset.name);
        Some((child, broken(reason, table, Some((code, &name, at)))))
    });
    hurt.collect()
}

/// The routines or the view of this name, as they are before the proposal.
fn namesakes(world: &World<'_>, dropped: &Dropped) -> Vec<AssetIndex> {
    let (graph, dialect) = (&world.baseline.graph, world.proposal.dialect);
    let is_it = |&index: &AssetIndex| match dropped.kind {
        AssetKind::View => graph[index].relations.iter().any(|own| own.is(&dropped.name, dialect)),
        _ => is_routine_called(&graph[index], &dropped.name, dialect),
    };
    graph.called(dropped.name.last()).iter().copied().filter(is_it).collect()
}

fn is_routine_called(asset: &Asset, name: &RelationName, dialect: Option<Dialect>) -> bool {
    asset.kind.is_routine() && asset.nicknames.iter().any(|own| own.is(name, dialect))
}

/// Those of them that the statement drops.
fn gone(world: &World<'_>, dropped: &Dropped) -> Vec<AssetIndex> {
    let mut found = namesakes(world, dropped);
    if let Some(count) = dropped.parameters.filter(|_| world.proposal.dialect != Some(Dialect::MySql)) {
        found.retain(|&index| world.asset(index).code.as_ref().is_some_and(|code| code.parameters == count));
    }
    found
}

fn accepts(routine: &Asset, count: usize) -> bool {
    routine.code.as_ref().and_then(|code| code.arguments.as_ref()).is_none_or(|counts| counts.contains(&count))
}

/// The calls that fitted a dropped routine, and fit none of those that keep or take its name.
fn callers(world: &World<'_>, dropped: &Dropped) -> Vec<(AssetIndex, Hurt)> {
    let (proposal, name) = (world.proposal, dropped.name.last());
    let all_gone: Vec<_> = proposal.dropped.iter().flat_map(|other| gone(world, other)).collect();
    let kept =
        namesakes(world, dropped).into_iter().filter(|index| !all_gone.contains(index)).map(|index| world.asset(index));
    let made = proposal.definitions.iter().map(|asset| &**asset);
    let after: Vec<_> =
        kept.chain(made.filter(|asset| is_routine_called(asset, &dropped.name, proposal.dialect))).collect();
    let mut found = Vec::new();
    // A file that is run again may drop a routine and make it just as it was, which is no new definition.
    let is_restored = |index: AssetIndex| {
        let count = world.asset(index).code.as_ref().map(|code| code.parameters);
        let is_same =
            |(own, parameters): &(RelationName, usize)| own.may_be(&dropped.name) && Some(*parameters) == count;
        !world.is_defined(index) && dropped.followed_by.iter().any(is_same)
    };
    for routine in gone(world, dropped).into_iter().filter(|&routine| !after.is_empty() && !is_restored(routine)) {
        for caller in world.children(routine) {
            let Some(code) = &world.definition(caller).code else { continue };
            let fails = |&(count, _): &(usize, Position)| {
                accepts(world.asset(routine), count) && !after.iter().any(|other| accepts(other, count))
            };
            found.extend(calls(&code.sql, name, code.dialect).into_iter().find(fails).map(|(count, at)| {
                let reason =
                    format!("it calls {name} with {}, and no {name} takes that any more", counted(count, "argument"));
                (caller, broken(reason, routine, Some((code, name, at))))
            }));
        }
    }
    found
}

/// The calls that no longer fit a routine which SQL Server alters where it stands.
fn executors(world: &World<'_>, routine: AssetIndex) -> Vec<(AssetIndex, Hurt)> {
    let (old, new) = (world.asset(routine), world.definition(routine));
    let is_tsql = new.kind.is_routine() && new.dialect() == Some(Dialect::MsSql);
    let Some(name) = new.nicknames.first().filter(|_| is_tsql) else { return Vec::new() };
    let fault = |call: &Execution| {
        let heading = world.proposal.parameters.get(name.last())?;
        match call.named.iter().find(|named| !heading.iter().any(|own| same_name(own, named))) {
            Some(named) => Some(format!("it passes {named} to {name}, which has no such parameter")),
            None => (accepts(old, call.count) && !accepts(new, call.count)).then(|| {
                format!("it calls {name} with {}, which it does not take any more", counted(call.count, "argument"))
            }),
        }
    };
    let hurt = world.children(routine).filter_map(|caller| {
        let code = world.definition(caller).code.as_ref()?;
        let bracketed = |(count, at)| Execution { procedure: name.clone(), count, named: Vec::new(), at };
        let found = match new.kind {
            AssetKind::Function => calls(&code.sql, name.last(), code.dialect).into_iter().map(bracketed).collect(),
            _ => executions(&code.sql),
        };
        let mut calls = found.into_iter().filter(|call| call.procedure.is(name, new.dialect()));
        let (reason, at) = calls.find_map(|call| Some((fault(&call)?, call.at)))?;
        Some((caller, broken(reason, routine, Some((code, name.last(), at)))))
    });
    hurt.collect()
}

/// A stored view is tied to what it reads, so another of the same name does not do.
fn stored_views(world: &World<'_>, dropped: &Dropped, start: AssetIndex, found: &mut BTreeMap<AssetIndex, Hurt>) {
    let dialect = world.proposal.dialect;
    let (mut pending, mut seen) = (vec![start], rustc_hash::FxHashSet::default());
    // What is not made again is simply gone, and binding says so.
    while let Some(parent) = pending.pop().filter(|_| !world.is_dropped(start)) {
        let (asset, name) = (world.asset(parent), &world.asset(parent).name);
        for &child in world.baseline.children[parent].iter().filter(|&&child| seen.insert(child)) {
            let view = world.asset(child);
            let uses_it = |code: &std::sync::Arc<Code>| {
                !asset.kind.is_routine()
                    || calls(&code.sql, dropped.name.last(), code.dialect)
                        .iter()
                        .any(|(count, _)| accepts(asset, *count))
            };
            if !view::follows_renames(view) || !view.code.as_ref().is_some_and(uses_it) {
                continue;
            }
            let is_view = |name: &RelationName| view.relations.iter().any(|own| own.is(name, dialect));
            let is_remade = dropped.followed_by.iter().any(|(name, _)| is_view(name));
            if is_remade && dropped.cascades {
                pending.push(child);
            } else if !is_remade && !world.is_defined(child) {
                let reason = match dropped.cascades {
                    true => format!("CASCADE drops it with {name}, and it is not made again"),
                    false => format!("the database refuses to drop {name} while this view reads it"),
                };
                found.insert(child, broken(reason, parent, None));
            }
        }
    }
}

fn namers(world: &World<'_>, Vacated { kind, name, renamed_to }: &Vacated) -> Vec<(AssetIndex, Hurt)> {
    let indexes = (0..world.baseline.links.len()).chain(world.defined().filter(|&index| world.is_new(index)));
    let hurt = indexes.filter_map(|index| {
        let asset = world.definition(index);
        let code = asset.code.as_ref().filter(|code| code.dialect == world.proposal.dialect)?;
        // A stored view follows a rename, and a script of the proposal's own may have run before it.
        let is_spared = (renamed_to.is_some() && view::follows_renames(asset))
            || (world.is_new(index) && asset.kind == AssetKind::Script);
        (!is_spared && code.sql.to_lowercase().contains(&name.last().to_lowercase())).then_some(())?;
        let at = names_object(&code.sql, *kind, name, code.dialect)?;
        let reason =
            renamed_to.as_ref().map_or_else(|| format!("{name} is gone"), |to| format!("{name} is renamed to {to}"));
        Some((index, broken(reason, index, Some((code, name.last(), at)))))
    });
    hurt.collect()
}
