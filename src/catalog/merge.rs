//! Makes one asset of all that the sources know about the same thing.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Part;
use crate::{
    config::{Rewrite, Settings},
    datahub::Urn,
    model::*,
};

/// Sets of assets that are one, as a union-find forest.
struct Groups(Vec<usize>);

impl Groups {
    fn root(&mut self, mut index: usize) -> usize {
        while self.0[index] != index {
            self.0[index] = self.0[self.0[index]];
            index = self.0[index];
        }
        index
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.max(b)] = a.min(b);
    }
}

pub fn merge(parts: &[&Part], settings: &Settings) -> Vec<Arc<Asset>> {
    let all: Vec<_> = parts
        .iter()
        .enumerate()
        .flat_map(|(source, part)| part.assets.iter().map(move |asset| (source, asset)))
        .collect();
    let mut groups = Groups((0..all.len()).collect());
    let mut by_key: FxHashMap<String, usize> = FxHashMap::default();
    for (index, (source, asset)) in all.iter().enumerate() {
        // One table can be under two URNs that differ in case, and under both a dbt seed and a dbt source.
        let ids = asset.ids().map(|id| if id.starts_with("urn:li:dataset:") { id.to_lowercase() } else { id.clone() });
        let is_stored = asset.dbt.is_some() && !asset.is_materialized("ephemeral");
        let table = asset.relations.first().filter(|_| is_stored).map(|name| format!("{source}\0{name}"));
        for key in ids.chain(table) {
            groups.join(index, *by_key.entry(key).or_insert(index));
        }
    }
    let doubts = if parts.len() > 1 { join_by_name(&all, &mut groups, settings) } else { FxHashMap::default() };

    let mut members: Vec<Vec<usize>> = vec![Vec::new(); all.len()];
    (0..all.len()).for_each(|index| members[groups.root(index)].push(index));
    let merged = members.into_iter().filter_map(|members| {
        let caveat = members.iter().find_map(|member| doubts.get(member)).cloned();
        match members[..] {
            [] => None,
            [only] if caveat.is_none() => Some(all[only].1.clone()),
            _ => Some(Arc::new(Asset { caveat, ..combined(members.iter().map(|&member| &**all[member].1).collect()) })),
        }
    });
    merged.collect()
}

/// Joins tables that different sources know by name. Where a name fits several, none is chosen.
fn join_by_name(all: &[(usize, &Arc<Asset>)], groups: &mut Groups, settings: &Settings) -> FxHashMap<usize, Gap> {
    let mut by_last_name: FxHashMap<String, Vec<usize>> = FxHashMap::default();
    for (index, (_, asset)) in all.iter().enumerate() {
        if let Some(name) = asset.relations.first() {
            by_last_name.entry(name.last().to_lowercase()).or_default().push(index);
        }
    }
    let mut doubts = FxHashMap::default();
    let mut holders: Vec<_> = by_last_name.into_values().collect();
    holders.sort_unstable();
    for holders in holders.iter().filter(|holders| holders.len() > 1) {
        for &local in holders.iter().filter(|&&index| all[index].1.urns().next().is_none()) {
            let (source, asset) = all[local];
            let mut others: Vec<_> =
                holders.iter().map(|&other| all[other].0).filter(|&other| other != source).collect();
            others.dedup();
            for other_source in others {
                let theirs = || holders.iter().copied().filter(|&other| all[other].0 == other_source);
                // An id that both sources know has settled it already.
                if theirs().any(|other| groups.root(other) == groups.root(local)) {
                    continue;
                }
                // DDL's names are the shorter, so it is DDL that has to choose.
                let chooses = |other: &Asset| asset.is_from_ddl || !other.is_from_ddl;
                let mut found: Vec<_> = theirs()
                    .filter(|&other| chooses(all[other].1) && is_same_table(asset, all[other].1, settings))
                    .collect();
                narrow(&mut found, |other| all[other].1.presence == Presence::Live);
                let mut roots: Vec<_> = found.iter().map(|&other| groups.root(other)).collect();
                roots.sort_unstable();
                roots.dedup();
                match roots[..] {
                    [] => {}
                    [only] => groups.join(local, only),
                    _ => {
                        let ids = some_of(found.iter().map(|&other| all[other].1.id.as_str()), 5);
                        let message =
                            format!("{} could be any of {ids}. Say which with a rewrite in shearpin.toml.", asset.name);
                        doubts.insert(local, Gap::new(GapKind::Ambiguous, message));
                    }
                }
            }
        }
    }
    doubts
}

fn is_same_table(local: &Asset, other: &Asset, settings: &Settings) -> bool {
    let (Some(name), Some(theirs)) = (local.relations.first(), other.relations.first()) else { return false };
    let in_environment =
        Urn::parse(&other.id).and_then(|urn| urn.environment()).is_none_or(|own| same_name(own, &settings.environment));
    let fits = |(platform, name): (Option<&str>, RelationName)| {
        let on_platform = match platform.zip(other.platform.as_deref()) {
            Some((ours, theirs)) => {
                theirs == "dbt"
                    || same_name(ours, theirs)
                    || Dialect::of_platform(ours).is_some_and(|ours| Some(ours) == other.dialect())
            }
            None => true,
        };
        on_platform && name.is(theirs, local.dialect())
    };
    let platform = local.platform.as_deref();
    let rewritten = settings.rewrites.iter().find_map(|rewrite| rewritten(rewrite, platform, name));
    // A rewrite says which of several is meant, so the plain name no longer counts against the catalog.
    let is_plain = rewritten.is_none() || other.urns().next().is_none();
    in_environment && (rewritten.is_some_and(fits) || (is_plain && fits((platform, name.clone()))))
}

/// `from` matches the start of a table's database and schema, and `to` replaces what it matched.
fn rewritten<'r>(
    rewrite: &'r Rewrite,
    platform: Option<&'r str>,
    name: &RelationName,
) -> Option<(Option<&'r str>, RelationName)> {
    let ((from_platform, from), (to_platform, to)) = (split_platform(&rewrite.from), split_platform(&rewrite.to));
    let matched = name.namespace().get(..from.0.len())?;
    let fits = from_platform.is_none_or(|from| platform.is_some_and(|own| same_name(own, from)))
        && from.0.iter().zip(matched).all(|(pattern, part)| matches_pattern(pattern, part));
    fits.then(|| {
        (
            to_platform.or(platform),
            RelationName(to.0.into_iter().chain(name.0[from.0.len()..].iter().cloned()).collect()),
        )
    })
}

/// Each fact comes from the source that is nearest to it.
fn combined(mut members: Vec<&Asset>) -> Asset {
    let is_dbt_twin = |asset: &Asset| asset.platform.as_deref() == Some("dbt");
    let is_urn = |asset: &Asset| asset.id.starts_with("urn:li:");
    // Local files first, then the warehouse's own entry; among dbt's nodes, the one that builds the table.
    members.sort_by_key(|asset| {
        (
            asset.presence,
            is_urn(asset),
            is_dbt_twin(asset),
            asset.code.is_none(),
            asset.dbt.is_none(),
            asset.kind != AssetKind::Source,
            &asset.id,
        )
    });
    let mut merged = members[0].clone();
    let named_by = members
        .iter()
        .find(|asset| is_urn(asset))
        .or(members.iter().find(|asset| asset.dbt.is_some()))
        .unwrap_or(&members[0]);
    merged.id.clone_from(&named_by.id);
    if let Some(twin) = members
        .iter()
        .find(|asset| is_dbt_twin(asset))
        .filter(|_| is_urn(members[0]) && merged.kind == AssetKind::Table)
    {
        merged.kind = twin.kind;
    }
    let listing = members
        .iter()
        .rev()
        .max_by_key(|asset| (asset.columns_known, asset.is_from_ddl, !asset.columns.is_empty()))
        .unwrap_or(&members[0]);
    (merged.columns, merged.columns_known) = (listing.columns.clone(), listing.columns_known);

    for member in &members {
        extend(&mut merged.aliases, member.ids());
        extend(&mut merged.relations, &member.relations);
        extend(&mut merged.nicknames, member.nicknames.iter().chain(&[RelationName(vec![member.name.clone()])]));
        extend(&mut merged.parents, &member.parents);
        merged.column_edges.extend_from_slice(&member.column_edges);
        merged.code = merged.code.or_else(|| member.code.clone());
        merged.unreadable = merged.unreadable.or_else(|| member.unreadable.clone());
        merged.dbt = merged.dbt.or_else(|| member.dbt.clone());
        merged.is_from_ddl |= member.is_from_ddl;
        if member.is_from_ddl {
            merged.declared.clone_from(&member.declared);
        }
        for tagged in member.columns.iter().filter(|column| !column.tags.is_empty()) {
            if let Some(column) = merged.columns.iter_mut().find(|column| same_name(&column.name, &tagged.name)) {
                extend(&mut column.tags, &tagged.tags);
            }
        }
        let (ours, theirs) = (&mut merged.governance, &member.governance);
        extend(&mut ours.owners, &theirs.owners);
        extend(&mut ours.tags, &theirs.tags);
        extend(&mut ours.terms, &theirs.terms);
        ours.properties = theirs.properties.clone().into_iter().chain(std::mem::take(&mut ours.properties)).collect();
        ours.in_production |= theirs.in_production;
        ours.has_contract |= theirs.has_contract;
        ours.last_ingested = ours.last_ingested.max(theirs.last_ingested);
    }
    let mut listed = members.iter().flat_map(|member| &member.columns);
    merged.declared.is_doubtful |= merged.is_from_ddl && listed.any(|column| merged.column(&column.name).is_none());
    merged.column_edges.sort_unstable();
    merged.column_edges.dedup();
    merged.aliases.retain(|alias| *alias != merged.id);
    merged.aliases.sort_unstable();
    // dbt makes its views again on each run, so the database's rules for stored views do not bind them.
    if let Some(code) = merged.code.as_mut().filter(|code| {
        code.kind == CodeKind::View && members.iter().any(|asset| is_dbt_twin(asset) && asset.kind == AssetKind::Model)
    }) {
        Arc::make_mut(code).kind = CodeKind::Query;
    }
    merged
}

fn extend<'a, T: PartialEq + Clone + 'a>(list: &mut Vec<T>, more: impl IntoIterator<Item = &'a T>) {
    for item in more {
        if !list.contains(item) {
            list.push(item.clone());
        }
    }
}
