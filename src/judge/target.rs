//! Finds the asset and the column that each change means. A name is never guessed.

use super::{Baseline, propagate::Outcome, rules::Doubt, schema, world::World};
use crate::{model::*, sql::*};

/// A change, tied to an asset.
#[derive(Clone, Debug)]
pub struct Target {
    pub asset: AssetIndex,
    /// With the column spelt as the asset spells it.
    pub change: Change,
    pub dialect: Option<Dialect>,
    pub location: Location,
    pub old_type: Type,
    pub conversion: Option<Conversion>,
    pub using: Option<String>,
    pub must_be_written: bool,
    pub is_followed_by_refs: bool,
    pub twin: Option<String>,
    /// The asset's columns are not all known, and this one is not among those that are.
    pub is_on_trust: bool,
}

impl Target {
    fn new(asset: AssetIndex, change: Change, dialect: Option<Dialect>, location: Location) -> Self {
        let (old_type, conversion, using) = (Type::Unknown, None, None);
        Self {
            asset,
            change,
            dialect,
            location,
            old_type,
            conversion,
            using,
            must_be_written: false,
            is_followed_by_refs: false,
            twin: None,
            is_on_trust: false,
        }
    }

    /// Whether its `USING` does more than cast the column.
    pub fn computes_new_values(&self) -> bool {
        self.using.as_deref().is_some_and(|using| {
            let plain = using.replace(['"', '(', ')', ' '], "").to_lowercase();
            let (column, to) =
                (self.change.column().to_lowercase(), self.change.to().replace(['(', ')', ' '], "").to_lowercase());
            ![column.clone(), format!("{column}::{to}"), format!("cast{column}as{to}")].contains(&plain)
        })
    }
}

/// A search for a near name passes every name, so only the first slips get one.
const MOST_HINTS: usize = 20;

pub fn resolve(baseline: &Baseline, proposal: &Proposal) -> (Vec<Target>, Vec<Doubt>) {
    let (mut targets, mut doubts) = (Vec::new(), Vec::new());
    let graph = &baseline.graph;
    // A history of migrations lists every table, so `IF EXISTS` on one that it lacks does nothing.
    let knows_all_tables = graph.assets().iter().any(|asset| asset.is_from_ddl && asset.kind == AssetKind::Table);
    for proposed in &proposal.changes {
        let location = proposed.location.clone().unwrap_or_default();
        let found = find(graph, proposed, proposal.dialect);
        if found.is_empty() && proposed.if_exists && knows_all_tables {
            continue;
        }
        let hints = doubts.len() < MOST_HINTS;
        match the_one(graph, &proposed.change.entity, &found, hints)
            .and_then(|asset| on_asset(baseline, asset, proposed, proposal, &targets, hints))
        {
            Ok(target) => targets.extend(target),
            Err(gap) => doubts.push(Doubt { gap: gap.at(location), blocks: proposed.change.kind.can_break_readers() }),
        }
    }
    for hazard in proposal
        .hazards
        .iter()
        .filter(|hazard| matches!(hazard.kind, HazardKind::EmptiesTable | HazardKind::DeletesRows))
    {
        let Some(table) = &hazard.table else { continue };
        if let Err(gap) =
            the_one(graph, &table.to_string(), &graph.find_relation(table, proposal.dialect), doubts.len() < MOST_HINTS)
        {
            doubts.push(Doubt { gap: gap.at(hazard.location.clone()), blocks: true });
        }
    }
    let caveats = targets
        .iter()
        .filter_map(|target| Some((graph[target.asset].caveat.clone()?, target.change.kind.can_break_readers())));
    doubts.extend(caveats.map(|(gap, blocks)| Doubt { gap, blocks }));
    doubts.dedup_by(|a, b| a.gap.message == b.gap.message && b.blocks >= a.blocks);
    (targets, doubts)
}

fn find(graph: &Graph, proposed: &Proposed, dialect: Option<Dialect>) -> Vec<AssetIndex> {
    match &proposed.relation {
        Some(name) => graph.find_relation(name, dialect),
        None => graph.find(&proposed.change.entity),
    }
}

fn the_one(graph: &Graph, name: &str, found: &[AssetIndex], hints: bool) -> Result<AssetIndex, Gap> {
    const MOST_NAMED: usize = 8;
    let ids = |found: &[AssetIndex]| some_of(found.iter().map(|&index| graph[index].id.as_str()), MOST_NAMED);
    match found {
        [only] => Ok(*only),
        [] => {
            let near = if hints { graph.suggest(name) } else { Vec::new() };
            let hint = if near.is_empty() { String::new() } else { format!(" Did you mean {}?", ids(&near)) };
            Err(Gap::new(GapKind::Unresolved, format!("No source knows `{name}`, so its readers are not known.{hint}")))
        }
        several => Err(Gap::new(
            GapKind::Ambiguous,
            format!("`{name}` could be {}. Name one by its id, or qualify it.", ids(several)),
        )),
    }
}

/// `None` for a change that does nothing.
fn on_asset(
    baseline: &Baseline,
    index: AssetIndex,
    proposed: &Proposed,
    proposal: &Proposal,
    earlier: &[Target],
    hints: bool,
) -> Result<Option<Target>, Gap> {
    let (asset, shape) = (&baseline.graph[index], &baseline.schemas[index]);
    let dialect = asset.dialect().or(proposal.dialect);
    let mut target =
        Target::new(index, proposed.change.clone(), dialect, proposed.location.clone().unwrap_or_default());
    (target.using, target.must_be_written) = (proposed.conversion.clone(), proposed.must_be_written);
    (target.is_followed_by_refs, target.twin) = (proposed.is_followed_by_refs, proposed.twin.clone());
    let Some(column) = proposed.change.column.as_deref() else { return Ok(Some(target)) };
    let unresolved = |message: String| Err(Gap::new(GapKind::Unresolved, message));
    let kind = proposed.change.kind;

    // A name that was typed without SQL's quotes is spelt as the platform would store it.
    let stored = |name: &str| match (dialect, &proposed.relation) {
        (Some(Dialect::Snowflake), None)
            if name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_') =>
        {
            name.to_ascii_uppercase()
        }
        _ => name.to_owned(),
    };
    if let Some(new) = match kind {
        ChangeKind::AddColumn => target.change.column.as_mut(),
        ChangeKind::RenameColumn => target.change.to.as_mut(),
        _ => None,
    } {
        *new = stored(new);
        let exact = dialect.is_some_and(Dialect::is_case_sensitive);
        let holder = shape.fields.iter().find(|field| {
            if exact && !field.any_case { *field.name.text == **new } else { field.name.key == key(new) }
        });
        let frees = |change: &Change| {
            matches!(change.kind, ChangeKind::DropColumn | ChangeKind::RenameColumn) && same_name(change.column(), new)
        };
        let is_freed = || {
            proposal.changes.iter().any(|other| other.change.entity == proposed.change.entity && frees(&other.change))
                || earlier.iter().any(|other| other.asset == index && frees(&other.change))
        };
        if holder.is_some() && !is_freed() && (kind == ChangeKind::AddColumn || proposed.twin.is_none()) {
            return if proposed.if_exists {
                Ok(None)
            } else {
                unresolved(format!("{} already has a column `{new}`.", asset.name))
            };
        }
        if kind == ChangeKind::AddColumn {
            return Ok(Some(target));
        }
    }

    let field = [column, column.trim()].into_iter().find_map(|name| shape.field(&Name::new(name)));
    match (field, member_type(shape, column)) {
        (Some(field), _) => {
            (target.change.column, target.old_type) = (Some(field.name.text.to_string()), field.data_type.clone())
        }
        (None, Some(data_type)) => target.old_type = data_type,
        (None, None) if !shape.open.is_empty() && !column.contains('.') => target.is_on_trust = true,
        (None, None) if proposed.if_exists && asset.is_from_ddl && shape.open.is_empty() => return Ok(None),
        (None, None) => {
            let near =
                if hints { nearest(column, shape.fields.iter().map(|field| &*field.name.text)) } else { Vec::new() };
            let hint = near.first().map_or(String::new(), |near| format!(" Did you mean `{near}`?"));
            return unresolved(format!("{} has no column `{column}`.{hint}", asset.name));
        }
    }
    if kind == ChangeKind::ChangeType {
        target.conversion = Some(target.old_type.conversion_to(&Type::parse(target.change.to(), dialect)));
    }
    Ok(Some(target))
}

fn member_type(shape: &Relation, column: &str) -> Option<Type> {
    let (first, path) = column.split_once('.')?;
    let found = std::cell::OnceCell::new();
    schema::edit_member(&mut shape.field(&Name::new(first))?.data_type.clone(), path, &|members, place| {
        drop(found.set(members[place].1.clone()))
    });
    found.into_inner()
}

/// A column that no source lists and no reader names may be a slip of the pen, which is no evidence of safety.
pub fn unconfirmed(targets: &[Target], outcome: &Outcome) -> Vec<Doubt> {
    let is_named = |target: &Target| {
        let mut uses = outcome.states.values().filter_map(|state| state.hurt.as_ref()).flat_map(|hurt| &hurt.uses);
        uses.any(|used| same_name(&used.column, target.change.column()))
    };
    let doubtful = targets.iter().filter(|target| target.is_on_trust && !is_named(target));
    let doubts = doubtful.map(|target| {
        let (entity, column) = (&target.change.entity, target.change.column());
        let message = format!(
            "No source lists the columns of {entity}, and no reader names `{column}`, so it may be misspelt. For dbt, run `dbt docs generate`."
        );
        Doubt { gap: Gap::new(GapKind::Unresolved, message).at(target.location.clone()), blocks: target.change.kind.can_break_readers() }
    });
    doubts.collect()
}

/// The changes that new code makes to the assets that it redefines.
pub fn derived(world: &World<'_>, outcome: &Outcome) -> Vec<Target> {
    let mut targets = Vec::new();
    for index in world.redefined() {
        let Some((after, delta)) = outcome.states.get(&index).and_then(|state| state.shape.as_ref()) else { continue };
        let (asset, before) = (world.asset(index), world.schema(index));
        if asset.relations.is_empty() || delta.is_direct {
            continue;
        }
        let mut add = |kind, column: Option<&Name>, to: Option<String>| {
            let change = Change::new(kind, &asset.id, column.map(|name| &*name.text), to.as_deref());
            let mut target = Target::new(
                index,
                change,
                asset.dialect(),
                Location { file: asset.file.clone(), ..Location::default() },
            );
            if let Some((old, new)) = column
                .filter(|_| kind == ChangeKind::ChangeType)
                .and_then(|name| before.field(name).zip(after.field(name)))
            {
                (target.old_type, target.conversion) =
                    (old.data_type.clone(), Some(old.data_type.conversion_to(&new.data_type)));
            }
            targets.push(target);
        };
        let type_of = |name: &Name| {
            after
                .field(name)
                .map(|field| &field.data_type)
                .filter(|data_type| data_type.family().is_some())
                .map(Type::to_string)
        };
        delta.dropped.iter().for_each(|name| add(ChangeKind::DropColumn, Some(name), None));
        delta.renamed.iter().for_each(|(old, new)| add(ChangeKind::RenameColumn, Some(old), Some(new.to_string())));
        delta
            .retyped
            .iter()
            .filter(|name| type_of(name).is_some())
            .for_each(|name| add(ChangeKind::ChangeType, Some(name), type_of(name)));
        delta.added.iter().for_each(|name| add(ChangeKind::AddColumn, Some(name), type_of(name)));
        let is_only_logic = |name: &&Name| !delta.retyped.contains(name) || type_of(name).is_none();
        delta.altered.iter().filter(is_only_logic).for_each(|name| add(ChangeKind::ChangeLogic, Some(name), None));
        if delta.rows {
            add(ChangeKind::ChangeLogic, None, None);
        }
    }
    targets
}
