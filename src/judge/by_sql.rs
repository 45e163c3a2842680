//! Judges a consumer by binding its SQL before and after the change.

use std::sync::Arc;

use super::{
    baseline::{own_table, unknown_input},
    dbt,
    delta::Delta,
    missing::{may_be_unrecorded, reads_only_ddl},
    propagate::{Hurt, State, States},
    reads::Read,
    schema, view,
    world::World,
};
use crate::{model::*, sql::*};

/// More places than anyone reads for one consumer.
const MOST_USES: usize = 100;

/// Returns the changed parents that the SQL says nothing about, which recorded lineage must answer for.
pub fn judge(
    world: &World<'_>,
    states: &States,
    index: AssetIndex,
    changed: &[AssetIndex],
    state: &mut State,
) -> Vec<AssetIndex> {
    let (asset, links) = (world.definition(index), world.links(index));
    let readable = asset.code.as_ref().zip(links.program.as_ref()).filter(|(_, program)| program.failure.is_none());
    let Some((code, program)) = readable else {
        if world.is_defined(index) && !world.is_new(index) && (asset.code.is_some() || asset.unreadable.is_some()) {
            state.suffer(Hurt::new(Effect::Unknown, "its new code cannot be read", Evidence::Sql, index));
        }
        return changed.to_vec();
    };
    let consumer =
        Consumer { world, states, index, asset, code, program, via: changed.first().copied().unwrap_or(index) };
    consumer.judge(state);

    let is_read = |parent: &AssetIndex| {
        links
            .read_assets()
            .any(|read| read == *parent || world.moved.get(&read).is_some_and(|moved| moved.successor == Some(*parent)))
    };
    // dbt's SQL is complete, so a `ref()` that it does not read matters only if it no longer resolves.
    let is_settled = |parent: &AssetIndex| {
        (asset.dbt.is_some() || links.calls.contains(parent)) && !world.moved.contains_key(parent)
    };
    // A catalog may hold only some of the statements that a job runs, so its column edges count as well.
    let has_edges = |parent: &AssetIndex| {
        asset.column_edges.iter().any(|edge| world.asset(*parent).ids().any(|id| **id == *edge.parent))
    };
    let is_partial = |parent: &AssetIndex| code.kind == CodeKind::Script && state.hurt.is_none() && has_edges(parent);
    changed
        .iter()
        .copied()
        .filter(|parent| !world.is_new(*parent) && ((!is_read(parent) && !is_settled(parent)) || is_partial(parent)))
        .collect()
}

struct Consumer<'a> {
    world: &'a World<'a>,
    states: &'a States,
    index: AssetIndex,
    asset: &'a Asset,
    code: &'a Code,
    program: &'a Program,
    /// The nearest changed parent.
    via: AssetIndex,
}

impl Consumer<'_> {
    fn judge(&self, state: &mut State) {
        let (world, index) = (self.world, self.index);
        let is_defined = world.is_defined(index);
        let inputs = self.inputs();
        let after = bind(self.program, &inputs, is_defined);
        let earlier = world
            .baseline
            .links
            .get(index)
            .and_then(|links| links.program.as_ref())
            .filter(|program| program.failure.is_none());
        let before = earlier.map(|program| bind(program, &world.baseline.inputs(index), !is_defined));

        let old_errors = || before.iter().flat_map(|before| before.errors.iter().chain(&before.strays));
        let is_old = |error: &BindError| {
            let is_same_place =
                |old: &BindError| !is_defined && old.fault == Fault::Type && old.site.at == error.site.at;
            old_errors().any(|old| old.fault == error.fault && (old.message == error.message || is_same_place(old)))
        };
        // With no earlier code to compare with, only what the change itself causes is certain.
        let is_caused = |error: &BindError| {
            before.is_some()
                || matches!(error.fault, Fault::Gone | Fault::MaybeGone)
                || (error.fault == Fault::Unresolved && (self.asset.dbt.is_some() || self.is_surely_missing(error)))
                || self.is_surely_malformed(error)
        };
        let strays = || after.strays.iter().filter(|error| is_defined && self.is_surely_missing(error));
        let new_errors =
            || after.errors.iter().filter(|error| is_caused(error)).chain(strays()).filter(|error| !is_old(error));
        let references = if is_defined {
            &after.references[..]
        } else {
            before.as_ref().map_or(&[][..], |before| &before.references)
        };
        for effect in [Effect::Broken, Effect::Unknown, Effect::Altered] {
            let errors: Vec<_> = new_errors().filter(|error| self.effect_of(error) == effect).collect();
            if let Some(first) = errors.first() {
                state.suffer(self.hurt(
                    effect,
                    self.explain(first),
                    references,
                    errors.iter().map(|error| &error.site),
                ));
            }
        }
        if !is_defined {
            self.stored_view(references, &inputs, state);
        }
        self.unread_code(state);
        let mut read = references.iter().filter(|reference| is_defined && !world.is_new(reference.asset));
        state.own_faults.extend(read.find_map(|Reference { asset, column, .. }| {
            dbt::reads_unbuilt((world.asset(*asset), world.definition(*asset)), self.delta_of(*asset)?, (*column)?)
        }));

        state.may_merge_rows = before.as_ref().is_some_and(|before| before.deduplicated != after.deduplicated);
        let order_differs = before.as_ref().is_some_and(|before| before.order != after.order);
        let output = schema::named_output(self.asset, after.output);
        if world.is_new(index) {
            state.shape = Some((
                Arc::new(schema::published(index, self.asset, &output)),
                Delta { rows: true, ..Delta::default() },
            ));
            state.own_faults.extend(dbt::faults(
                (&Asset::default(), &output),
                (self.asset, &output),
                &Delta::default(),
            ));
        } else {
            let published = world.schema(index);
            let old_output = before.as_ref().map_or_else(
                || Relation::clone(published),
                |before| schema::named_output(world.asset(index), before.output.clone()),
            );
            self.compare(&old_output, &output, order_differs, references, state);
        }
    }

    /// Whether a name that new code does not find can be neither a parameter nor a column that the sources missed.
    fn is_surely_missing(&self, error: &BindError) -> bool {
        let Some(name) = &error.site.column else { return false };
        let routine = self.asset.nicknames.first().map(RelationName::last);
        let parameters = routine.and_then(|routine| self.world.proposal.parameters.get(routine));
        // A stored view may follow a rename that comes later in the same proposal.
        let pinned = self.code.pins.iter().flat_map(|pin| pin.columns.iter().flatten()).map(|(then, _)| then.as_str());
        let mut excused = parameters.into_iter().flatten().map(String::as_str).chain(routine).chain(pinned);
        !excused.any(|word| same_name(word, &name.text)) && reads_only_ddl(self.world, self.index)
    }

    /// Whether a new query is wrong in itself.
    fn is_surely_malformed(&self, error: &BindError) -> bool {
        let is_query =
            self.asset.dbt.is_some() || (self.code.kind == CodeKind::View && reads_only_ddl(self.world, self.index));
        matches!(error.fault, Fault::Ambiguous | Fault::Shape) && is_query && !error.may_be_excused_by_key()
    }

    fn effect_of(&self, error: &BindError) -> Effect {
        match error.fault {
            Fault::MaybeGone => Effect::Unknown,
            Fault::Rebound => Effect::Altered,
            _ if may_be_unrecorded(self.world, self.index, error) => Effect::Unknown,
            _ => Effect::Broken,
        }
    }

    fn explain(&self, error @ BindError { fault, message, site }: &BindError) -> String {
        let reads_warehouse = self.code.template.as_ref().is_some_and(|template| template.reads_warehouse);
        match (fault, &site.column) {
            (Fault::Gone, _) if reads_warehouse => {
                format!("{message}; its Jinja reads the warehouse, so dbt may fill NULLs instead")
            }
            (Fault::MaybeGone, Some(name)) => format!("{message}, and it may be the `{name}` that this reads"),
            _ if may_be_unrecorded(self.world, self.index, error) => {
                format!("{message}, though the history seems to be incomplete")
            }
            _ => message.clone(),
        }
    }

    /// What stands behind each of the consumer's tables afterwards.
    fn inputs(&self) -> Vec<TableInput> {
        let world = self.world;
        let is_defined = world.is_defined(self.index);
        let inputs = self.program.tables.iter().zip(&world.links(self.index).reads).map(|(table, read)| {
            if *read == Read::Itself {
                return TableInput::Present(own_table(world.schema(self.index)));
            }
            let &Read::Asset(mut parent) = read else {
                let supplied = world
                    .holder(&table.name)
                    .filter(|_| *read == Read::Nothing)
                    .and_then(|new| self.states.get(&new)?.shape.clone());
                return TableInput::Present(
                    supplied.map_or_else(|| unknown_input(&table.name), |(relation, _)| relation),
                );
            };
            let before = world.schema(parent);
            let is_tied = table.is_attached
                || world.follows_by_ref(self.index, parent)
                || (view::follows_renames(self.asset) && !is_defined);
            let has_old_name =
                || world.is_new(parent) || world.asset(parent).relations.iter().any(|name| name.may_be(&table.name));
            match world.moved.get(&parent) {
                Some(moved) if moved.is_dropped && table.is_attached => return TableInput::Present(before.clone()),
                Some(moved) if !moved.is_dropped && (is_tied || (is_defined && !has_old_name())) => {}
                Some(moved) => match moved.successor.filter(|_| !is_tied) {
                    Some(successor) => parent = successor,
                    None => return TableInput::Gone(moved.fate.clone()),
                },
                None => {}
            }
            let after = self.states.get(&parent).and_then(|state| state.shape.as_ref());
            let now = after.map_or(world.schema(parent), |(relation, _)| relation);
            TableInput::Present(match () {
                () if !Arc::ptr_eq(before, world.schema(parent)) => succeeding(world.asset(parent), before, now),
                () if is_defined => now.clone(),
                () => view::as_seen(self.asset, &table.name, before, after),
            })
        });
        inputs.collect()
    }

    fn delta_of(&self, parent: AssetIndex) -> Option<&Delta> {
        self.states.get(&parent)?.shape.as_ref().map(|(_, delta)| delta)
    }

    fn stored_view(&self, references: &[Reference], inputs: &[TableInput], state: &mut State) {
        let reads = &self.world.links(self.index).reads;
        for reference in references.iter().filter(|_| self.code.kind == CodeKind::View) {
            let input = reads.iter().position(|read| *read == Read::Asset(reference.asset)).map(|place| &inputs[place]);
            if let (Some(delta), Some(TableInput::Present(seen))) = (self.delta_of(reference.asset), input)
                && let Some(reason) =
                    view::refusal(self.asset, reference, self.world.asset(reference.asset), delta, seen)
            {
                return state.suffer(self.hurt(Effect::Broken, reason, references, [&reference.site]));
            }
        }
    }

    /// Code that was not bound, and names that could be one of several tables.
    fn unread_code(&self, state: &mut State) {
        let (world, reads) = (self.world, &self.world.links(self.index).reads);
        let touched = |parent: AssetIndex, words: Option<&rustc_hash::FxHashSet<u64>>| match self.delta_of(parent) {
            _ if world.moved.contains_key(&parent) => Some(None),
            Some(delta) => delta.touched().find(|name| words.is_none_or(|words| words.contains(&name.key))).map(Some),
            None => None,
        };
        let mut suffer = |reason: String, parent, column: Option<&Name>, kind, at| {
            let site = Site { column: column.cloned(), clause: Clause::Unread, kind, at, names_output: false };
            state.suffer(Hurt { via: parent, ..self.hurt(Effect::Unknown, reason, &[], [&site]) });
        };
        for unread in &self.program.unread {
            let is_within =
                |(place, _): &(usize, &Read)| unread.tables.as_ref().is_none_or(|tables| tables.contains(place));
            for &parent in reads.iter().enumerate().filter(is_within).flat_map(|(_, read)| read.assets()) {
                if let Some(column) = touched(parent, unread.words.as_ref()) {
                    suffer(
                        unread.reason.clone(),
                        parent,
                        column,
                        if unread.is_dynamic { UseKind::DynamicSql } else { UseKind::Read },
                        unread.at,
                    );
                }
            }
        }
        for (table, read) in self.program.tables.iter().zip(reads).filter(|(_, read)| matches!(read, Read::Either(_))) {
            if let Some(&parent) = read.assets().iter().find(|&&parent| touched(parent, None).is_some()) {
                suffer(
                    format!("its `{}` could be any of several tables", table.name),
                    parent,
                    None,
                    UseKind::Read,
                    table.at,
                );
            }
        }
    }

    fn compare(
        &self,
        old_output: &Relation,
        output: &Relation,
        order_differs: bool,
        references: &[Reference],
        state: &mut State,
    ) {
        let (world, index) = (self.world, self.index);
        let delta = Delta::between(old_output, output);
        let shape = delta.carried((index, world.asset(index)), world.schema(index), old_output, output);
        let faults = dbt::faults((world.asset(index), world.schema(index)), (self.asset, &shape), &delta);
        let is_touched = |reference: &&Reference| {
            let delta = self.delta_of(reference.asset);
            world.moved.contains_key(&reference.asset)
                || delta.is_some_and(|delta| {
                    reference.column.map_or(delta.is_noticeable(), |key| delta.touched().any(|name| name.key == key))
                })
        };
        let sites = || references.iter().filter(is_touched).map(|reference| &reference.site);

        if let Some(name) = repeated(output).filter(|_| repeated(old_output).is_none() && self.needs_distinct_names()) {
            state.suffer(self.hurt(
                Effect::Broken,
                format!("it would have two columns called `{name}`"),
                references,
                sites(),
            ));
        }
        if world.is_defined(index) {
            let refusal = view::replacement_refusal(world, index, old_output, output);
            refusal.into_iter().for_each(|reason| state.suffer(self.hurt(Effect::Broken, reason, references, [])));
            state.own_faults.extend(faults);
        } else if let Some(fault) = faults.iter().find(|fault| fault.stops_the_build()) {
            state.suffer(self.hurt(Effect::Broken, fault.to_string(), references, sites()));
        } else if delta.is_noticeable() || order_differs {
            state.own_faults.extend(faults);
            state.suffer(self.hurt(Effect::Altered, describe(&delta), references, sites()));
        }
        if !delta.is_empty() {
            state.shape = Some((Arc::new(shape), delta));
        }
    }

    fn needs_distinct_names(&self) -> bool {
        !self.asset.relations.is_empty()
            && !self.asset.is_materialized("ephemeral")
            && self.code.dialect != Some(Dialect::DuckDb)
    }

    fn hurt<'s>(
        &self,
        effect: Effect,
        reason: String,
        references: &[Reference],
        sites: impl IntoIterator<Item = &'s Site>,
    ) -> Hurt {
        let mut sites: Vec<_> = sites.into_iter().collect();
        let parent_at = |site: &Site| {
            references
                .iter()
                .find(|reference| reference.site.at == site.at && self.states.contains_key(&reference.asset))
        };
        let via = sites.first().and_then(|site| parent_at(site)).map_or(self.via, |reference| reference.asset);
        // A column by name says more than a star that passes it on.
        sites.sort_by_key(|site| (site.column.is_none(), site.at));
        sites.dedup_by_key(|site| (site.at, site.column.as_ref().map(|name| name.key)));
        let locator = Locator::new(self.code);
        let uses = sites.into_iter().take(MOST_USES).map(|site| Use {
            column: site.column.as_ref().map_or("*", |name| &name.text).to_owned(),
            clause: site.clause,
            kind: site.kind,
            confidence: if effect == Effect::Unknown { Confidence::Low } else { Confidence::High },
            location: locator.location(site.at),
        });
        Hurt { uses: uses.collect(), ..Hurt::new(effect, reason, Evidence::Sql, via) }
    }
}

/// A table that has taken another's name, with a tombstone for each column of the old one that it lacks.
fn succeeding(asset: &Asset, old: &Relation, new: &Relation) -> Arc<Relation> {
    let mut relation = new.clone();
    for field in old.fields.iter().filter(|field| new.open.is_empty() && new.field(&field.name).is_none()) {
        let fate = format!("the new {} has no column {}", asset.name, field.name).into();
        relation.gone.push(Tombstone { name: field.name.clone(), fate, was_known: true });
    }
    relation.into()
}

fn repeated(output: &Relation) -> Option<&Name> {
    let mut seen = rustc_hash::FxHashSet::default();
    output.fields.iter().map(|field| &field.name).find(|name| !name.text.is_empty() && !seen.insert(&*name.text))
}

fn describe(delta: &Delta) -> String {
    let names = |names: &[Name]| some_of(names.iter().map(|name| &*name.text), 3);
    match delta {
        Delta { dropped, .. } if !dropped.is_empty() => format!("it loses {}", names(dropped)),
        Delta { renamed, .. } if !renamed.is_empty() => format!("its {} becomes {}", renamed[0].0, renamed[0].1),
        Delta { added, .. } if !added.is_empty() => format!("it gains {}", names(added)),
        Delta { retyped, altered, .. } if !retyped.is_empty() && !altered.is_empty() => {
            format!("the type of {} changes", names(retyped))
        }
        Delta { altered, .. } if !altered.is_empty() => format!("the values of {} may change", names(altered)),
        Delta { rows: true, .. } => "its rows may change".to_owned(),
        _ => "the order of its rows may change".to_owned(),
    }
}
