//! The rules, one to a file. This table feeds the judge, the policy's checks and the reference in the docs.

mod altered_consumer;
mod broken_consumer;
mod cascade;
mod changed_behaviour;
mod cleared_by_lineage;
mod contract;
mod critical_consumer;
mod critical_unknown;
mod dbt_setting;
mod destroyed_data;
mod incremental_nulls;
mod lossy_cast;
mod merged_rows;
mod missing_commit;
mod missing_evidence;
mod no_owner;
mod no_reader;
mod not_null_without_default;
mod pii_column;
mod refused_statement;
mod stale_catalog;
mod table_lock;
mod unknown_consumer;

use super::{
    Circumstances,
    dbt::Fault,
    propagate::{Outcome, State},
    target::Target,
    world::World,
};
use crate::{model::*, sql::Conversion};

pub struct Rule {
    pub id: &'static str,
    /// The verdict that it gives, unless the policy names another.
    pub level: Verdict,
    pub summary: &'static str,
    pub advice: &'static str,
    /// For a rule whose hits are names: what they are, and what is said of them all.
    pub(super) gathers: Option<(&'static str, &'static str)>,
    /// Whether the policy may lower it to `safe`.
    pub can_be_silenced: bool,
    pub(super) check: fn(&Case<'_>) -> Vec<Hit>,
}

pub const RULES: &[Rule] = &[
    critical_consumer::RULE,
    broken_consumer::RULE,
    refused_statement::RULE,
    contract::RULE,
    dbt_setting::RULE,
    incremental_nulls::RULE,
    missing_evidence::RULE,
    critical_unknown::RULE,
    unknown_consumer::RULE,
    altered_consumer::RULE,
    cleared_by_lineage::RULE,
    merged_rows::RULE,
    no_reader::RULE,
    stale_catalog::RULE,
    destroyed_data::RULE,
    lossy_cast::RULE,
    table_lock::RULE,
    not_null_without_default::RULE,
    changed_behaviour::RULE,
    cascade::RULE,
    missing_commit::RULE,
    pii_column::RULE,
    no_owner::RULE,
    WAIVER,
];

/// Its hits come from applying the other rules' waivers.
pub(super) const WAIVER: Rule = Rule {
    id: "idle-waiver",
    level: Verdict::Safe,
    summary: "A waiver has expired, or covers nothing in this change.",
    advice: "Remove the waiver once its change has shipped, or renew it with its owner.",
    gathers: None,
    can_be_silenced: true,
    check: |_| Vec::new(),
};

pub(super) struct Hit {
    pub reason: String,
    /// A waiver may name any of these.
    pub assets: Vec<AssetIndex>,
    pub location: Location,
    pub at_most: Verdict,
}

impl Hit {
    pub fn new(reason: String) -> Self {
        Self { reason, assets: Vec::new(), location: Location::default(), at_most: Verdict::Critical }
    }

    fn on(target: &Target, reason: String) -> Self {
        Self { assets: vec![target.asset], location: target.location.clone(), ..Self::new(reason) }
    }
}

pub(super) struct Doubt {
    pub gap: Gap,
    /// It could hide a break or a loss.
    pub blocks: bool,
}

/// Everything that a rule may look at.
pub(super) struct Case<'a> {
    pub world: &'a World<'a>,
    pub outcome: &'a Outcome,
    pub targets: &'a [Target],
    pub impacts: &'a [(AssetIndex, Impact)],
    pub doubts: Vec<Doubt>,
    pub policy: &'a Policy,
    pub today: jiff::civil::Date,
}

impl<'a> Case<'a> {
    pub fn new(
        world: &'a World<'a>,
        outcome: &'a Outcome,
        targets: &'a [Target],
        impacts: &'a [(AssetIndex, Impact)],
        mut own_doubts: Vec<Doubt>,
        circumstances: &Circumstances<'a>,
    ) -> Self {
        let (proposal, policy) = (world.proposal, circumstances.policy);
        let changes =
            proposal.changes.iter().map(|proposed| &proposed.change).chain(targets.iter().map(|target| &target.change));
        let can_break = changes.into_iter().any(|change| change.kind.can_break_readers());
        let is_structural = policy.unreachable_catalog == UnreachableCatalog::Structural;
        let has_failed = circumstances.gaps.iter().any(|gap| gap.kind == GapKind::SourceFailed);
        if is_structural && has_failed {
            // The name may well be in the catalog that did not answer.
            own_doubts
                .iter_mut()
                .filter(|doubt| doubt.gap.kind == GapKind::Unresolved)
                .for_each(|doubt| doubt.blocks = false);
        }
        let of_sources = circumstances.gaps.iter().filter(|gap| !proposal.gaps.contains(gap)).map(|gap| {
            let is_excused = is_structural && gap.kind == GapKind::SourceFailed;
            Doubt { gap: gap.clone(), blocks: can_break && !is_excused }
        });
        let of_proposal = proposal.gaps.iter().map(|gap| Doubt { gap: gap.clone(), blocks: true });
        let cautions = proposal.cautions.iter().map(|gap| Doubt { gap: gap.clone(), blocks: false });
        let doubts = of_sources.chain(of_proposal).chain(cautions).chain(own_doubts).collect();
        Self { world, outcome, targets, impacts, doubts, policy, today: circumstances.today }
    }

    pub fn is_stale(&self, index: AssetIndex) -> bool {
        let age =
            self.world.asset(index).governance.last_ingested.map(|day| self.today.duration_since(day).as_hours() / 24);
        age.is_some_and(|days| days > self.policy.stale_after_days.into())
    }

    fn name(&self, target: &Target) -> &str {
        &self.world.asset(target.asset).name
    }

    /// A hit that a waiver can name by the consumer or by the asset that was changed.
    fn consumer(&self, index: AssetIndex) -> Hit {
        let root = self.outcome.states.get(&index).map_or(index, |state| state.root);
        Hit { assets: vec![index, root], ..Hit::new(self.world.asset(index).name.clone()) }
    }

    fn consumers(&self, is_hit: impl Fn(&Impact) -> bool) -> Vec<Hit> {
        self.impacts.iter().filter(|(_, impact)| is_hit(impact)).map(|(index, _)| self.consumer(*index)).collect()
    }

    fn reached(&self, is_hit: impl Fn(&State) -> bool) -> Vec<Hit> {
        let mut found: Vec<_> =
            self.outcome.states.iter().filter(|(_, state)| is_hit(state)).map(|(&index, _)| index).collect();
        found.sort_unstable();
        found.into_iter().map(|index| self.consumer(index)).collect()
    }

    fn own_faults(&self, is_hit: impl Fn(&Fault) -> bool) -> Vec<Hit> {
        let mut faults: Vec<_> = self
            .outcome
            .states
            .iter()
            .flat_map(|(&index, state)| state.own_faults.iter().map(move |fault| (index, fault)))
            .collect();
        faults.sort_by_key(|(index, _)| *index);
        let hits = faults.into_iter().filter(|(_, fault)| is_hit(fault)).map(|(index, fault)| {
            let asset = self.world.asset(index);
            let location = Location { file: asset.file.clone(), ..Location::default() };
            Hit { reason: format!("{}: {fault}.", asset.name), location, ..self.consumer(index) }
        });
        hits.collect()
    }

    /// `describe` is given each hazard with the name of its table.
    fn hazards(&self, describe: impl Fn(&HazardKind, &str) -> Option<String>) -> Vec<Hit> {
        let (graph, proposal) = (&self.world.baseline.graph, self.world.proposal);
        let hits = proposal.hazards.iter().filter_map(|hazard| {
            let reason =
                describe(&hazard.kind, &hazard.table.as_ref().map_or("the table".to_owned(), ToString::to_string))?;
            let assets = hazard.table.iter().flat_map(|table| graph.find_relation(table, proposal.dialect)).collect();
            Some(Hit { assets, location: hazard.location.clone(), ..Hit::new(reason) })
        });
        hits.collect()
    }

    /// One change for each changed asset that has no recorded reader.
    pub fn unread_targets(&self) -> impl Iterator<Item = &Target> {
        let mut seen = rustc_hash::FxHashSet::default();
        self.targets.iter().filter(move |target| {
            let (world, index) = (self.world, target.asset);
            let is_harmless = matches!(target.conversion, Some(Conversion::Same | Conversion::Widening));
            let has_reader = world.baseline.children[index].iter().any(|&child| !world.asset(child).kind.is_check());
            !is_harmless && !has_reader && !self.policy.is_fully_recorded(world.asset(index)) && seen.insert(index)
        })
    }
}
