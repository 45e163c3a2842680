//! Carries a change down the graph, parents first.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{
    by_lineage, by_sql, dbt, delta::Delta, missing, order::waves, required, rules::Doubt, table_functions, world::World,
};
use crate::{model::*, sql::Relation};

/// What the change does to one asset.
#[derive(Clone, Debug, Default)]
pub struct State {
    /// Its new shape, if that differs.
    pub shape: Option<(Arc<Relation>, Delta)>,
    pub hurt: Option<Hurt>,
    pub hops: u32,
    /// The changed asset that this comes from.
    pub root: AssetIndex,
    /// Recorded lineage, and not its SQL, says that it is unaffected.
    pub is_cleared_by_lineage: bool,
    /// Its `DISTINCT *` compares other columns than before.
    pub may_merge_rows: bool,
    /// How the proposal contradicts this asset's own dbt settings.
    pub own_faults: Vec<dbt::Fault>,
}

#[derive(Clone, Debug)]
pub struct Hurt {
    pub effect: Effect,
    pub reason: String,
    pub evidence: Evidence,
    pub via: AssetIndex,
    pub uses: Vec<Use>,
}

impl Hurt {
    pub fn new(effect: Effect, reason: impl Into<String>, evidence: Evidence, via: AssetIndex) -> Self {
        Self { effect, reason: reason.into(), evidence, via, uses: Vec::new() }
    }
}

impl State {
    /// Keeps the worse of two ways of being hurt, and the earlier of two that are as bad.
    pub fn suffer(&mut self, hurt: Hurt) {
        if self.hurt.as_ref().is_none_or(|own| hurt.effect < own.effect) {
            self.hurt = Some(hurt);
        }
    }

    fn effect(&self) -> Option<Effect> {
        self.hurt.as_ref().map(|hurt| hurt.effect)
    }

    fn summary(&self) -> (Option<Effect>, Option<&Delta>) {
        (self.effect(), self.shape.as_ref().map(|(_, delta)| delta))
    }
}

pub type States = FxHashMap<AssetIndex, State>;

pub struct Outcome {
    /// Only the assets that the change reaches.
    pub states: States,
    pub unaffected: usize,
}

/// A change goes round a cycle once per pass, and only cycles within cycles need more than two.
const MOST_PASSES: usize = 50;
/// Fewer consumers than this are quicker on one thread.
const WORTH_SHARING: usize = 8;

pub fn propagate(world: &World<'_>) -> Outcome {
    let order = waves(world.roots(), |index| world.children(index));
    let mut states = States::default();
    for _ in 0..MOST_PASSES {
        let mut has_moved = false;
        for wave in &order.waves {
            let judged: Vec<_> = wave
                .par_iter()
                .with_min_len(WORTH_SHARING)
                .filter_map(|&index| Some((index, evaluate(world, &states, index)?)))
                .collect();
            for (index, state) in judged {
                // A later pass keeps the first reason, which does not lead back round the cycle.
                if states.get(&index).is_none_or(|earlier| earlier.summary() != state.summary()) {
                    has_moved = true;
                    states.insert(index, state);
                }
            }
        }
        if !order.has_cycle || !has_moved {
            break;
        }
    }
    let roots: Vec<_> = world.roots().collect();
    let is_spared = |index: &&AssetIndex| {
        !roots.contains(index)
            && !world.asset(**index).kind.is_check()
            && states.get(index).is_none_or(|state| state.hurt.is_none())
    };
    let unaffected = order.waves.iter().flatten().filter(is_spared).count();
    Outcome { states, unaffected }
}

/// `None` where nothing reaches the asset.
fn evaluate(world: &World<'_>, states: &States, index: AssetIndex) -> Option<State> {
    if world.is_dropped(index) {
        return Some(State { root: index, ..State::default() });
    }
    let is_defined = world.is_defined(index);
    let targets = world.targets.get(&index);
    let (keys, dependent) = (world.redeclared.get(&index), world.dependants.get(&index));
    let is_root = is_defined || targets.is_some() || keys.is_some() || world.moved.contains_key(&index);
    let mut reached: Vec<_> =
        world.parents(index).into_iter().filter_map(|parent| Some((parent, states.get(&parent)?))).collect();
    reached.retain(|(parent, state)| state.shape.is_some() || state.hurt.is_some() || world.moved.contains_key(parent));
    reached.sort_by_key(|(parent, state)| (state.hops, *parent));
    let dependent = dependent.cloned().or_else(|| table_functions::hurt(world, states, index));
    if reached.is_empty() && !is_root && dependent.is_none() {
        return None;
    }

    let changed: Vec<_> = reached
        .iter()
        .filter(|(parent, state)| state.shape.is_some() || world.moved.contains_key(parent))
        .map(|(parent, _)| *parent)
        .collect();
    let mut state = State::default();
    if is_defined || !changed.is_empty() {
        let unexplained = by_sql::judge(world, states, index, &changed, &mut state);
        by_lineage::judge(world, states, index, &unexplained, &mut state);
    }
    dependent.into_iter().chain(missing::tested_column(world, states, index)).for_each(|hurt| state.suffer(hurt));
    for (parent, parent_state) in &reached {
        let Some(hurt) = &parent_state.hurt else { continue };
        let name = &world.asset(*parent).name;
        let (effect, reason) = match hurt.effect {
            Effect::Broken | Effect::Stalled => {
                (Effect::Stalled, format!("it is built from {name}, which is {}", hurt.effect))
            }
            Effect::Unknown => (Effect::Unknown, format!("it is built from {name}, which may be hit")),
            Effect::Altered => continue,
        };
        let is_read = world.links(index).read_assets().any(|read| read == *parent);
        state.suffer(Hurt::new(effect, reason, if is_read { Evidence::Sql } else { Evidence::TableLineage }, *parent));
    }
    if let Some(hurt) = state
        .hurt
        .as_mut()
        .filter(|hurt| hurt.effect <= Effect::Stalled && world.asset(index).presence != Presence::Live)
    {
        (hurt.effect, hurt.reason) = (Effect::Unknown, format!("{}, though it may no longer run", hurt.reason));
    }
    // What cannot be built keeps the shape that it has.
    if matches!(state.effect(), Some(Effect::Broken | Effect::Stalled)) && !is_defined {
        state.shape = None;
    }

    if let Some(targets) = targets {
        let (asset, before) = (world.asset(index), world.schema(index));
        let (relation, mut delta) = state.shape.take().unwrap_or_else(|| (before.clone(), Delta::default()));
        let mut relation = Arc::unwrap_or_clone(relation);
        delta.apply((index, asset), &mut relation, &targets.iter().collect::<Vec<_>>());
        state.own_faults.extend(dbt::faults((asset, before), (world.definition(index), &relation), &delta));
        state.shape = (!delta.is_empty()).then(|| (Arc::new(relation), delta));
    }
    if let Some(keys) = keys {
        let (relation, delta) = state.shape.get_or_insert_with(|| (world.schema(index).clone(), Delta::default()));
        required::apply(keys, Arc::make_mut(relation), delta);
    }
    let via = state.hurt.as_ref().map(|hurt| hurt.via).or(changed.first().copied().filter(|_| !is_root));
    (state.hops, state.root) = via
        .filter(|&via| via != index)
        .and_then(|via| states.get(&via))
        .map_or((0, index), |via| (via.hops + 1, via.root));
    state.is_cleared_by_lineage &= state.hurt.is_none();
    Some(state)
}

impl Outcome {
    /// New code that cannot be read may do anything to its readers.
    pub fn unread_definitions(&self, world: &World<'_>) -> Vec<Doubt> {
        let doubts = world.defined().filter_map(|index| {
            let asset = world.definition(index);
            let reason = world
                .links(index)
                .program
                .as_ref()
                .and_then(|program| program.failure.as_ref())
                .or(asset.unreadable.as_ref())?;
            let gap = Gap::new(GapKind::UnreadSql, format!("The new code of {} cannot be read: {reason}.", asset.name));
            let has_readers = world.children(index).next().is_some();
            Some(Doubt {
                gap: gap.at(Location { file: asset.file.clone(), ..Location::default() }),
                blocks: has_readers || !world.is_new(index),
            })
        });
        doubts.collect()
    }
}
