//! Graph, proposal and policy in; report out. The same evidence always gives the same report.

mod baseline;
mod by_lineage;
mod by_sql;
mod confidence;
mod dbt;
mod delta;
mod dependants;
mod missing;
mod order;
mod overview;
mod progress;
mod propagate;
mod reads;
mod required;
mod rules;
mod schema;
mod table_functions;
mod target;
mod verdict;
mod view;
mod world;

pub use baseline::{Baseline, Survey, Unbound};
use jiff::civil::Date;
pub use progress::remaining;
pub use rules::RULES;

use self::{propagate::Outcome, rules::Case, target::Target, world::World};
use crate::{
    model::*,
    sql::{Conversion, on_deep_stack},
};

pub struct Circumstances<'a> {
    pub policy: &'a Policy,
    /// What the sources could not give.
    pub gaps: &'a [Gap],
    /// Decides only whether a waiver has expired, and whether a catalog entry is old.
    pub today: Date,
}

pub fn judge(baseline: &Baseline, proposal: &Proposal, circumstances: &Circumstances<'_>) -> Report {
    on_deep_stack(|| {
        let (mut targets, mut doubts) = target::resolve(baseline, proposal);
        let world = World::new(baseline, proposal, &targets);
        let outcome = propagate::propagate(&world);
        doubts.extend(target::unconfirmed(&targets, &outcome));
        doubts.extend(outcome.unread_definitions(&world));
        doubts.extend(missing::unknown_tables(&world));

        let mut changes: Vec<_> = proposal.changes.iter().map(|proposed| proposed.change.clone()).collect();
        let derived = target::derived(&world, &outcome);
        changes.extend(derived.iter().map(|target| target.change.clone()));
        targets.extend(derived);

        let impacts = impacts(&world, &outcome, circumstances.policy);
        let case = Case::new(&world, &outcome, &targets, &impacts, doubts, circumstances);
        let findings = verdict::findings(&case);
        let (confidence, limits) = confidence::assess(&case);
        let (verdict, passes) = verdict::decide(&findings, circumstances.policy);
        let gaps = case.doubts.into_iter().map(|doubt| doubt.gap).collect();
        let subjects = targets.iter().map(|target| subject(&world, target)).collect();
        let impacts: Vec<_> = impacts.into_iter().map(|(_, impact)| impact).collect();
        let counts = Counts::of(impacts.iter(), outcome.unaffected);
        let (exposure, blind_spots) =
            (overview::exposure(&impacts, circumstances.policy), overview::blind_spots(&impacts));
        Report {
            verdict,
            passes,
            confidence,
            limits,
            changes,
            subjects,
            counts,
            findings,
            gaps,
            impacts,
            exposure,
            blind_spots,
            history: Vec::new(),
        }
    })
}

/// Every hurt consumer, worst first.
fn impacts(world: &World<'_>, outcome: &Outcome, policy: &Policy) -> Vec<(AssetIndex, Impact)> {
    let listed = outcome.states.iter().filter_map(|(&index, state)| {
        let (asset, hurt) = (world.asset(index), state.hurt.as_ref()?);
        // A check that is merely skipped, or sees other values, is nobody's loss.
        let is_own = hurt.effect == Effect::Broken || (hurt.effect == Effect::Unknown && !hurt.uses.is_empty());
        if (asset.kind.is_check() && !is_own) || asset.presence == Presence::Conduit {
            return None;
        }
        let lost = state.shape.iter().flat_map(|(_, delta)| delta.lost());
        let impact = Impact {
            id: asset.id.clone(),
            aliases: asset.aliases.clone(),
            name: asset.name.clone(),
            kind: asset.kind,
            effect: hurt.effect,
            reason: hurt.reason.clone(),
            evidence: hurt.evidence,
            criticality: policy.criticality(asset),
            hops: state.hops,
            via: world.asset(hurt.via).id.clone(),
            owners: asset.governance.owners.clone(),
            tags: asset.governance.tags.iter().chain(&asset.governance.terms).cloned().collect(),
            properties: policy
                .exposure_by
                .iter()
                .filter_map(|name| Some((name.clone(), overview::property(asset, name)?)))
                .collect(),
            loses_columns: lost.map(ToString::to_string).collect(),
            uses: hurt.uses.clone(),
            uses_omitted: 0,
        };
        Some((index, impact))
    });
    let mut impacts: Vec<_> = listed.collect();
    impacts.sort_unstable_by(|(_, a), (_, b)| {
        let rank = |impact: &Impact| (impact.effect, impact.criticality, impact.kind.is_check(), impact.hops);
        rank(a).cmp(&rank(b)).then_with(|| a.id.cmp(&b.id))
    });
    impacts
}

fn subject(world: &World<'_>, target: &Target) -> Subject {
    let asset = world.asset(target.asset);
    let column = asset.column(target.change.column());
    Subject {
        change: target.change.clone(),
        id: asset.id.clone(),
        aliases: asset.aliases.clone(),
        name: asset.name.clone(),
        kind: asset.kind,
        dialect: asset.dialect().or(world.proposal.dialect),
        relation: asset.relations.first().cloned(),
        file: asset.file.clone(),
        owners: asset.governance.owners.clone(),
        data_type: column.and_then(|column| column.data_type.clone()),
        column_tags: column.map(|column| column.tags.clone()).unwrap_or_default(),
        personal_tags: Vec::new(),
        conversion: target.using.clone().filter(|_| target.computes_new_values()),
        is_widening: matches!(target.conversion, Some(Conversion::Same | Conversion::Widening))
            && !target.computes_new_values(),
        location: target.location.clone(),
    }
}
