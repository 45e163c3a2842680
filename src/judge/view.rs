//! What a view that is stored in the database does when its table changes. Each platform has its own rule.

use std::sync::Arc;

use super::{delta::Delta, world::World};
use crate::{model::*, sql::*};

/// The dialect of a consumer that is a stored view.
fn stored_on(asset: &Asset) -> Option<Dialect> {
    asset.code.as_ref().filter(|code| code.kind == CodeKind::View)?.dialect
}

pub fn follows_renames(asset: &Asset) -> bool {
    stored_on(asset).is_some_and(Dialect::views_follow_renames)
}

/// A table as a consumer sees it. A stored view sees only the columns that were there when it was made, and on some
/// platforms under the names that they had then.
pub fn as_seen(
    asset: &Asset,
    name: &RelationName,
    before: &Arc<Relation>,
    after: Option<&(Arc<Relation>, Delta)>,
) -> Arc<Relation> {
    let now = after.map_or(before, |(after, _)| after);
    let Some(code) = asset.code.as_ref().filter(|_| stored_on(asset).is_some_and(Dialect::views_fix_stars)) else {
        return now.clone();
    };
    let pinned = code.pins.iter().find(|pin| pin.name_then == *name).and_then(|pin| pin.columns.as_ref());
    let columns: Vec<_> = match pinned {
        Some(columns) => columns.iter().map(|(then, now)| (Name::new(then), Name::new(now))).collect(),
        None if after.is_none() || !before.open.is_empty() => return now.clone(),
        None => before.fields.iter().map(|field| (field.name.clone(), field.name.clone())).collect(),
    };
    let mut seen = Relation { rows: now.rows, ..Relation::default() };
    let (earlier, current) = (before.finder(), now.finder());
    for (then, name) in columns {
        let renamed = after.filter(|_| follows_renames(asset)).and_then(|(_, delta)| delta.new_name(&name));
        match current.field(renamed.unwrap_or(&name)) {
            // A column that has merged with its twin has the values that it had.
            Some(field) => {
                let value = earlier
                    .field(&name)
                    .filter(|_| renamed.is_some() && !field.retyped)
                    .map_or(field.value, |own| own.value);
                seen.fields.push(Field { name: then, value, ..field.clone() });
            }
            None => seen.gone.extend(
                now.gone
                    .iter()
                    .find(|gone| gone.name.key == name.key)
                    .map(|gone| Tombstone { name: then, ..gone.clone() }),
            ),
        }
    }
    seen.into()
}

/// Why the platform refuses the change, or fails the view, because of this reference.
pub fn refusal(asset: &Asset, reference: &Reference, parent: &Asset, delta: &Delta, seen: &Relation) -> Option<String> {
    let dialect = stored_on(asset)?;
    let is_used = |name: &&Name| {
        reference.column.map_or_else(
            || seen.fields.iter().any(|field| field.origin == Some((reference.asset, name.key))),
            |key| key == name.key,
        )
    };
    let (platform, table) = (dialect.title(), &parent.name);
    if let Some(name) = delta.retyped.iter().find(is_used).filter(|_| dialect.views_follow_renames() && delta.is_direct)
    {
        return Some(format!("{platform} refuses to retype {table}.{name} while this view reads it"));
    }
    reference.column.is_none().then_some(())?;
    if let Some(gone) = seen.gone.first().filter(|_| dialect.views_fix_stars()) {
        return Some(format!("its star was fixed when the view was made, and {}", gone.fate));
    }
    let added = delta.added.first().filter(|_| dialect == Dialect::Snowflake)?;
    Some(format!("{platform} fails a star view once its table gains a column, as {table} gains `{added}`"))
}

/// Why the platform refuses a `CREATE OR REPLACE VIEW`, which may only add columns after those that the view has.
pub fn replacement_refusal(world: &World<'_>, index: AssetIndex, old: &Relation, new: &Relation) -> Option<String> {
    let asset = world.asset(index);
    let dialect = stored_on(asset).filter(|dialect| dialect.views_follow_renames())?;
    let is_replaced =
        world.proposal.replaced.iter().any(|name| asset.relations.iter().any(|own| own.is(name, Some(dialect))));
    (is_replaced && old.open.is_empty() && new.open.is_empty() && !world.targets.contains_key(&index)).then_some(())?;
    let how = old.fields.iter().enumerate().find_map(|(place, was)| {
        let Some(is) = new.fields.get(place) else { return Some(format!("drops `{}`", was.name)) };
        if was.name.key != is.name.key && !was.name.text.is_empty() && !is.name.text.is_empty() {
            return Some(format!("puts `{}` where `{}` was", is.name, was.name));
        }
        let (from, to) = was.data_type.family().zip(is.data_type.family())?;
        (from != to).then(|| format!("changes the type of `{}`", was.name))
    });
    Some(format!("{} refuses a CREATE OR REPLACE VIEW that {}; drop the view first", dialect.title(), how?))
}
