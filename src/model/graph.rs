use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Asset, Dialect, Presence, RelationName, same_name};

/// An asset's place in its graph.
pub type AssetIndex = usize;

/// Every known asset, found by id or by name.
#[derive(Debug, Default)]
pub struct Graph {
    assets: Vec<Arc<Asset>>,
    by_id: FxHashMap<String, AssetIndex>,
    by_last_name: FxHashMap<String, Vec<AssetIndex>>,
    /// Each of thousands of tenants may have a table of one name.
    by_ending: FxHashMap<(String, String), Vec<AssetIndex>>,
}

const MOST_SUGGESTIONS: usize = 5;

impl Graph {
    pub fn new(mut assets: Vec<Arc<Asset>>) -> Self {
        // The same evidence must give the same report, whatever order the sources answered in.
        assets.sort_by(|a, b| a.id.cmp(&b.id));
        let mut graph = Self::default();
        for (index, asset) in assets.iter().enumerate() {
            graph.by_id.extend(asset.ids().map(|id| (id.clone(), index)));
            for relation in &asset.relations {
                graph.by_ending.entry(relation.ending()).or_default().push(index);
            }
            for name in names(asset) {
                let holders = graph.by_last_name.entry(name.to_lowercase()).or_default();
                if holders.last() != Some(&index) {
                    holders.push(index);
                }
            }
        }
        Self { assets, ..graph }
    }

    pub fn assets(&self) -> &[Arc<Asset>] {
        &self.assets
    }

    pub fn index_of(&self, id: &str) -> Option<AssetIndex> {
        self.by_id.get(id).copied()
    }

    /// The assets with a name whose last part is this.
    pub fn called(&self, name: &str) -> &[AssetIndex] {
        self.by_last_name.get(&name.to_lowercase()).map_or(&[], Vec::as_slice)
    }

    /// The assets that SQL could mean by this name.
    pub fn relations_named(&self, name: &RelationName) -> Vec<AssetIndex> {
        let (last, schema) = name.ending();
        let mut found: Vec<_> = if schema.is_empty() {
            self.called(&last).to_vec()
        } else {
            let endings = [(last.clone(), schema), (last, String::new())];
            endings.iter().filter_map(|ending| self.by_ending.get(ending)).flatten().copied().collect()
        };
        found.sort_unstable();
        found.dedup();
        found.retain(|&index| self[index].relations.iter().any(|relation| relation.may_be(name)));
        found
    }

    /// The assets that DDL in this dialect could mean by this name.
    pub fn find_relation(&self, name: &RelationName, dialect: Option<Dialect>) -> Vec<AssetIndex> {
        let mut found = self.relations_named(name);
        if dialect.is_some() {
            found.retain(|&index| self[index].dialect().is_none_or(|own| Some(own) == dialect));
        }
        narrow(&mut found, |index| self[index].presence == Presence::Live);
        // A name from DDL and a table that DDL made share one default schema; a catalog's tables may not.
        narrow(&mut found, |index| {
            self[index].is_from_ddl && self[index].relations.iter().any(|r| r.is(name, dialect))
        });
        narrow(&mut found, |index| self[index].relations.iter().any(|relation| relation.0.ends_with(&name.0)));
        found
    }

    /// The assets that a person could mean: by id, by any ending of a name, or by `platform:name`.
    pub fn find(&self, query: &str) -> Vec<AssetIndex> {
        let query = query.trim();
        if let Some(index) = self.index_of(query) {
            let is_bare_name = !query.contains(['.', ':']);
            if !is_bare_name {
                return vec![index];
            }
        }
        let (platform, name) = split_platform(query);
        let mut found = self.called(query).to_vec();
        found.retain(|&index| same_name(&self[index].name, query));
        found.extend(self.called(name.last()).iter().copied().filter(|&index| {
            let asset = &self[index];
            let named = asset.relations.iter().chain(&asset.nicknames).any(|known| known.may_be(&name))
                || same_name(&asset.name, &name.to_string());
            named && platform.is_none_or(|platform| is_on(asset, platform))
        }));
        found.sort_unstable();
        found.dedup();
        narrow(&mut found, |index| self[index].presence == Presence::Live);
        // A chart called "orders" cannot be what a change to `orders` means while a table is.
        narrow(&mut found, |index| !self[index].relations.is_empty());
        found
    }

    /// The assets whose names are nearest to one that was not found.
    pub fn suggest(&self, query: &str) -> Vec<AssetIndex> {
        let path = query.rsplit(',').nth(1).filter(|_| query.starts_with("urn:li:")).unwrap_or(query);
        let mut found = Vec::new();
        for name in nearest(split_platform(path).1.last(), self.by_last_name.keys().map(String::as_str)) {
            for &index in self.called(name) {
                if !found.contains(&index) && !self[index].kind.is_check() && found.len() < MOST_SUGGESTIONS {
                    found.push(index);
                }
            }
        }
        found
    }
}

impl std::ops::Index<AssetIndex> for Graph {
    type Output = Asset;

    fn index(&self, index: AssetIndex) -> &Asset {
        &self.assets[index]
    }
}

fn names(asset: &Asset) -> impl Iterator<Item = &str> {
    asset.relations.iter().chain(&asset.nicknames).map(RelationName::last).chain([asset.name.as_str()])
}

fn is_on(asset: &Asset, platform: &str) -> bool {
    asset.platform.as_deref().is_some_and(|own| same_name(own, platform))
        || (platform == "dbt" && asset.dbt.is_some())
        || asset.urns().any(|urn| urn.contains(&format!("dataPlatform:{platform},")))
}

/// Splits `snowflake:shop.orders` into its platform and its name.
pub fn split_platform(query: &str) -> (Option<&str>, RelationName) {
    match query.split_once(':') {
        Some((platform, name)) if platform.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') => {
            (Some(platform), RelationName::parse(name))
        }
        _ => (None, RelationName::parse(query)),
    }
}

/// Keeps the candidates that pass, unless none does.
pub fn narrow<T: Copy>(candidates: &mut Vec<T>, passes: impl Fn(T) -> bool) {
    if candidates.len() > 1 && candidates.iter().any(|&candidate| passes(candidate)) {
        candidates.retain(|&candidate| passes(candidate));
    }
}

/// The names that `wanted` could be a slip for, nearest first.
pub fn nearest<'a>(wanted: &str, names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    const LONGEST_COMPARED: usize = 300;
    let wanted: String = wanted.to_lowercase().chars().take(LONGEST_COMPARED).collect();
    let allowed = (wanted.len() / 3).max(1);
    let mut near: Vec<_> = names
        .filter_map(|name| {
            let lower = name.to_lowercase();
            let slips = (lower.len().abs_diff(wanted.len()) <= allowed).then(|| strsim::osa_distance(&lower, &wanted));
            let contains = (wanted.len() > 2 && lower.contains(&wanted)).then(|| allowed + lower.len());
            Some((slips.filter(|&slips| slips <= allowed).or(contains)?, name))
        })
        .collect();
    near.sort_unstable();
    near.into_iter().map(|(_, name)| name).take(MOST_SUGGESTIONS).collect()
}
