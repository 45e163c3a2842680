//! Two ways to move the readers of a renamed column. Both hold before the contract step and after it.

use rustc_hash::FxHashSet;

use super::{
    Attempt, Lookups, Rename,
    patch::{Patch, Place},
    spelt,
};
use crate::{model::*, sql::*};

/// Each reader names the new column, and keeps its own output's name. A star passes the new name on to the next.
pub(super) fn move_all(brief: &Lookups<'_>, mut attempt: Attempt, renames: &[Rename<'_>]) -> Attempt {
    for same in renames.chunk_by(|a, b| a.asset == b.asset) {
        let parent = same[0].asset;
        let mut carriers = vec![FxHashSet::from_iter([parent]); same.len()];
        for index in brief.baseline.descendants([parent].into_iter()).into_iter().filter(|&index| index != parent) {
            let Some(binding) = brief.baseline.rebind(index, brief.current(index)) else { continue };
            for (&rename, carriers) in same.iter().zip(&mut carriers) {
                move_one(brief, &mut attempt, (index, &binding), rename, carriers);
            }
        }
    }
    attempt
}

fn move_one(
    brief: &Lookups<'_>,
    attempt: &mut Attempt,
    (index, binding): (AssetIndex, &Binding),
    rename: Rename<'_>,
    carriers: &mut FxHashSet<AssetIndex>,
) {
    let (old, loses_it) =
        (key(rename.old), |impact: &Impact| impact.loses_columns.iter().any(|name| same_name(name, rename.old)));
    let is_it = |origin: Option<(AssetIndex, u64)>| {
        origin.is_some_and(|(asset, name)| {
            name == old && (carriers.contains(&asset) || brief.impact(asset).is_some_and(loses_it))
        })
    };
    let sites =
        binding.references.iter().filter(|reference| is_it(reference.column.map(|name| (reference.asset, name))));
    let sites: Vec<_> = sites.map(|reference| &reference.site).collect();
    if !sites.is_empty()
        && is_hurt(brief, index)
        && let Some(patch) = attempt.patch(brief, index)
    {
        rename_each(patch, &sites, rename);
    }
    // A reader that names the column may also pass it on, which shows only once it binds again.
    if binding.output.fields.iter().any(|field| is_it(field.origin)) {
        carriers.insert(index);
    }
}

/// A stored view may follow a rename by itself, and a reader that the proposal has moved already needs nothing.
fn is_hurt(brief: &Lookups<'_>, index: AssetIndex) -> bool {
    brief.impact(index).is_some()
}

/// Changes nothing unless every one of the places can be edited.
fn rename_each(patch: &mut Patch, sites: &[&Site], rename: Rename<'_>) -> Option<()> {
    let places = sites.iter().map(|site| {
        let place = patch.name_at(site.at)?;
        // A macro may use its argument as a name too, and USING needs one name on both sides.
        let is_in_jinja = patch.tag_around(place.source.start).is_some();
        let is_using = patch.code.sql[..place.sql.start]
            .rsplit_once('(')
            .is_some_and(|(before, _)| before.trim_end().to_lowercase().ends_with("using"));
        (!(is_using || (is_in_jinja && site.names_output))).then_some((place, site.names_output, is_in_jinja))
    });
    let new = spelt(rename.new, &patch.code);
    for (place, names_output, is_in_jinja) in
        places.collect::<Option<Vec<_>>>().filter(|all| all.iter().all(|own| !own.2) || !new.contains(['"', '\'']))?
    {
        let alias = if names_output && !is_in_jinja {
            format!(" as {}", &patch.code.sql[place.sql.clone()])
        } else {
            String::new()
        };
        patch.replace(&place, &format!("{new}{alias}"));
    }
    Some(())
}

/// Each direct reader goes on giving exactly what it gave, so nothing below it changes.
pub(super) fn insulate(brief: &Lookups<'_>, mut attempt: Attempt, renames: &[Rename<'_>]) -> Attempt {
    for same in renames.chunk_by(|a, b| a.asset == b.asset) {
        let parent = same[0].asset;
        for &index in brief.baseline.children(parent).iter().filter(|&&index| is_hurt(brief, index)) {
            let (Some(binding), Some(patch)) =
                (brief.baseline.rebind(index, brief.current(index)), attempt.patch(brief, index))
            else {
                continue;
            };
            let is_of =
                |origin: Option<(AssetIndex, u64)>, rename: &Rename<'_>| origin == Some((parent, key(rename.old)));
            let passes_on =
                binding.output.fields.iter().any(|field| same.iter().any(|rename| is_of(field.origin, rename)));
            let mut named = patch.clone();
            let is_named = !passes_on
                && same.iter().all(|rename| {
                    let own = binding
                        .references
                        .iter()
                        .filter(|reference| is_of(reference.column.map(|name| (reference.asset, name)), rename));
                    rename_each(&mut named, &own.map(|reference| &reference.site).collect::<Vec<_>>(), *rename)
                        .is_some()
                });
            if is_named && !named.is_empty() {
                *patch = named;
            } else if stand_in_for_table(brief, patch, same).is_none() && patch.code.template.is_some() {
                let (code, mut regenerated) = (patch.code.clone(), patch.clone());
                let has_all = brief
                    .baseline
                    .columns(parent)
                    .0
                    .iter()
                    .all(|column| binding.output.field(&Name::new(&column.name)).is_some());
                if passes_on
                    || (has_all
                        && same
                            .iter()
                            .all(|rename| regenerated.foresee(rename.old, &spelt(rename.new, &code)).is_some()))
                {
                    regenerated.wrap(&old_names(
                        binding.output.fields.iter().map(|field| &*field.name.text),
                        same,
                        &code,
                    ));
                    *patch = regenerated;
                }
            }
        }
    }
    attempt
}

/// A select list that gives these columns, taking each renamed one from its new name.
fn old_names<'n>(columns: impl Iterator<Item = &'n str>, renames: &[Rename<'_>], code: &Code) -> Vec<String> {
    let item = |name| match renames.iter().find(|rename| same_name(rename.old, name)) {
        Some(rename) => format!("{} as {}", spelt(rename.new, code), spelt(name, code)),
        None => spelt(name, code),
    };
    columns.map(item).collect()
}

/// Puts a subquery with the old names wherever the table is read.
fn stand_in_for_table(brief: &Lookups<'_>, patch: &mut Patch, renames: &[Rename<'_>]) -> Option<()> {
    let parent = &brief.baseline.graph[renames[0].asset];
    let (columns, _) = Some(brief.baseline.columns(renames[0].asset)).filter(|(_, is_whole)| *is_whole)?;
    let list = old_names(
        columns.iter().map(|column| column.name.as_str()).filter(|name| !name.contains('.')),
        renames,
        &patch.code,
    );
    let mut reads = table_reads(&patch.code.sql, patch.code.dialect);
    reads.retain(|read| parent.relations.iter().any(|own| own.may_be(&read.name)));
    let source = patch.source();
    // A tag after FROM or JOIN that names the table, or its only such tag where the table is its only parent.
    let tags = source.match_indices("{{").filter_map(|(start, _)| patch.tag_around(start + 2)).filter(|tag| {
        source[..tag.start]
            .split_whitespace()
            .next_back()
            .is_some_and(|word| ["from", "join"].contains(&word.trim_start_matches('(').to_lowercase().as_str()))
    });
    let mut tags: Vec<_> = tags.filter(|tag| !source[tag.clone()].contains("this")).collect();
    if patch.asset.parents.len() > 1 {
        tags.retain(|tag| {
            source[tag.clone()].split(['\'', '"']).any(|word| parent.nicknames.iter().any(|own| own.last() == word))
        });
    }
    let is_plain = patch.code.template.is_none();
    (!reads.is_empty() && (is_plain || tags.len() == reads.len())).then_some(())?;
    for (index, read) in reads.into_iter().enumerate() {
        let alias =
            if read.has_alias { String::new() } else { format!(" as {}", spelt(read.name.last(), &patch.code)) };
        let place = Place { source: if is_plain { read.span.clone() } else { tags[index].clone() }, sql: read.span };
        patch.surround(
            &place,
            &format!("(\n    select\n        {}\n    from ", list.join(",\n        ")),
            &format!("\n){alias}"),
        );
    }
    Some(())
}
