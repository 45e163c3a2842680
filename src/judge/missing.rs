//! How sure it is that a name which new code does not find is really not there.

use rustc_hash::FxHashSet;

use super::{
    propagate::{Hurt, States},
    reads::Read,
    rules::Doubt,
    world::World,
};
use crate::{model::*, sql::*};

/// What a consumer reads, directly or through those that `passes` lets through.
fn sources(world: &World<'_>, index: AssetIndex, passes: impl Fn(&Asset) -> bool) -> FxHashSet<AssetIndex> {
    let mut pending: Vec<_> = world.links(index).read_assets().collect();
    let mut seen = FxHashSet::default();
    while let Some(parent) = pending.pop() {
        if seen.insert(parent) && passes(world.definition(parent)) {
            pending.extend(world.links(parent).read_assets());
        }
    }
    seen
}

/// Whether all that a consumer reads, through any views, was made by DDL. A catalog's columns may be out of date.
pub fn reads_only_ddl(world: &World<'_>, index: AssetIndex) -> bool {
    let read = sources(world, index, |_| true);
    let is_exact =
        |asset: &Asset| asset.is_from_ddl && (asset.code.is_some() || asset.columns_known == ColumnsKnown::Exactly);
    !read.is_empty() && read.into_iter().all(|parent| is_exact(world.definition(parent)))
}

/// Whether there are signs that the history lacks the statement which added this column.
pub fn may_be_unrecorded(world: &World<'_>, index: AssetIndex, error: &BindError) -> bool {
    let Some(name) = error.site.column.as_ref().filter(|_| error.fault == Fault::Unresolved && world.is_defined(index))
    else {
        return false;
    };
    let has_star = |asset: &Asset| asset.code.as_ref().is_some_and(|code| code.sql.contains('*'));
    let mut tables = sources(world, index, has_star).into_iter().filter(|&parent| !world.is_new(parent));
    tables.any(|table| {
        let (asset, baseline) = (world.asset(table), world.baseline);
        // The database made that view, so the column was there.
        let is_read = |&child: &AssetIndex| {
            baseline.graph[child].kind == AssetKind::View
                && baseline.graph[child].is_from_ddl
                && baseline.lacks(child, name)
        };
        asset.is_from_ddl
            && !asset.declared.removed.iter().any(|removed| key(removed) == name.key)
            && (asset.declared.is_doubtful || baseline.children[table].iter().any(is_read))
    })
}

/// A generic test that the proposal lists under a column which its model does not have.
pub fn tested_column(world: &World<'_>, states: &States, index: AssetIndex) -> Option<Hurt> {
    let (id, column) = world.definition(index).dbt.as_ref()?.tested_column.as_ref().filter(|_| world.is_new(index))?;
    let table = world.parents(index).into_iter().find(|&parent| world.definition(parent).ids().any(|own| own == id))?;
    let after = states.get(&table).and_then(|state| state.shape.as_ref());
    let (asset, shape) = (world.asset(table), after.map_or(world.schema(table), |(relation, _)| relation));
    // A test's column may be an expression, or a struct's field.
    let is_name = column.chars().all(|c| c.is_alphanumeric() || c == '_');
    (is_name && shape.open.is_empty() && shape.field(&Name::new(column)).is_none())
        .then(|| Hurt::new(Effect::Broken, format!("{} has no column `{column}`", asset.name), Evidence::Sql, table))
}

/// A new view of a table that no source knows may be misspelt, which is no evidence of safety.
pub fn unknown_tables(world: &World<'_>) -> Vec<Doubt> {
    let has_history = || world.baseline.graph.assets().iter().any(|asset| asset.is_from_ddl);
    let is_built_in = |name: &RelationName| {
        name.0
            .iter()
            .map(|part| part.to_lowercase())
            .any(|part| part.starts_with("pg_") || ["information_schema", "sys", "dual"].contains(&&*part))
    };
    let views = world.defined().filter(|&index| world.definition(index).kind == AssetKind::View && has_history());
    let doubts = views.filter_map(|index| {
        let (asset, links) = (world.definition(index), world.links(index));
        let earlier = world.baseline.links.get(index).and_then(|links| links.program.as_ref());
        let was_read =
            |name: &RelationName| earlier.iter().flat_map(|program| &program.tables).any(|table| table.name == *name);
        let mut tables =
            links.program.as_ref().filter(|program| program.failure.is_none())?.tables.iter().zip(&links.reads);
        let (table, _) = tables
            .find(|(table, read)| **read == Read::Nothing && !is_built_in(&table.name) && !was_read(&table.name))?;
        let message = format!("{} reads `{}`, which no source knows, so it may be misspelt.", asset.name, table.name);
        let gap = Gap::new(GapKind::Unresolved, message).at(Locator::new(asset.code.as_ref()?).location(table.at));
        Some(Doubt { gap, blocks: false })
    });
    doubts.collect()
}
