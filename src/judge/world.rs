//! The graph as it would stand after a proposal: what is gone, what has moved, and what has new code.

use std::{collections::BTreeMap, sync::Arc};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Baseline, dependants,
    propagate::Hurt,
    reads::{Links, Read},
    required, schema,
    target::Target,
};
use crate::{model::*, sql::*};

pub struct World<'a> {
    pub baseline: &'a Baseline,
    pub proposal: &'a Proposal,
    /// New assets have indexes past the baseline's.
    definitions: BTreeMap<AssetIndex, Defined<'a>>,
    pub targets: BTreeMap<AssetIndex, Vec<Target>>,
    /// Assets that no longer answer to their names.
    pub moved: BTreeMap<AssetIndex, Moved>,
    pub redeclared: BTreeMap<AssetIndex, Arc<Redeclared>>,
    /// The consumers that break whatever their columns bind to.
    pub dependants: BTreeMap<AssetIndex, Hurt>,
    new_names: Vec<(RelationName, AssetIndex)>,
    new_children: FxHashMap<AssetIndex, Vec<AssetIndex>>,
    /// Checks and triggers that go with a dropped table or column.
    taken_along: FxHashSet<AssetIndex>,
}

struct Defined<'a> {
    asset: &'a Asset,
    links: Links,
    /// For a new asset, the shape that it declares.
    declared: Arc<Relation>,
}

pub struct Moved {
    pub fate: Arc<str>,
    pub is_dropped: bool,
    is_followed_by_refs: bool,
    /// What has taken its name.
    pub successor: Option<AssetIndex>,
}

impl<'a> World<'a> {
    pub fn new(baseline: &'a Baseline, proposal: &'a Proposal, targets: &[Target]) -> Self {
        let graph = &baseline.graph;
        let mut world = Self {
            baseline,
            proposal,
            definitions: BTreeMap::new(),
            targets: BTreeMap::new(),
            moved: BTreeMap::new(),
            redeclared: BTreeMap::new(),
            dependants: BTreeMap::new(),
            new_names: Vec::new(),
            new_children: FxHashMap::default(),
            taken_along: FxHashSet::default(),
        };
        let mut new_names = Vec::new();
        for target in targets {
            let (asset, change) = (&graph[target.asset], &target.change);
            match change.kind {
                ChangeKind::DropTable => world.remove(target.asset),
                ChangeKind::RenameTable => {
                    let fate = format!("{} is renamed to {}", asset.name, change.to()).into();
                    world.moved.entry(target.asset).or_insert(Moved {
                        fate,
                        is_dropped: false,
                        is_followed_by_refs: target.is_followed_by_refs,
                        successor: None,
                    });
                    let to = RelationName::parse(change.to());
                    new_names
                        .push((asset.relations.first().map_or(to.clone(), |name| name.renamed(&to)), target.asset));
                }
                _ => world.targets.entry(target.asset).or_default().push(target.clone()),
            }
        }
        for (kind, name) in &proposal.retired {
            if let [only] = named_like(graph, *kind, name, proposal.dialect)[..] {
                world.remove(only);
            }
        }

        let mut indexes = Vec::new();
        let mut next = graph.assets().len();
        for asset in &proposal.definitions {
            match world.predecessor(asset) {
                // A table that is already there stays as it is.
                Some(_) if asset.kind == AssetKind::Table => {}
                Some(index) => {
                    world.moved.retain(|&other, moved| other != index || !moved.is_dropped);
                    indexes.push((index, asset));
                    new_names.extend(
                        asset
                            .relations
                            .first()
                            .filter(|name| !graph[index].relations.contains(name))
                            .map(|name| (name.clone(), index)),
                    );
                }
                None => {
                    new_names.extend(asset.relations.first().map(|name| (name.clone(), next)));
                    indexes.push((next, asset));
                    next += 1;
                }
            }
        }
        let holder = |name: &RelationName| holder_among(&new_names, name, proposal.dialect);
        for (index, moved) in &mut world.moved {
            moved.successor = graph[*index].relations.first().and_then(holder).filter(|successor| successor != index);
        }
        let by_id: FxHashMap<_, _> =
            indexes.iter().flat_map(|(index, asset)| asset.ids().map(|id| (id.as_str(), *index))).collect();
        for &(index, asset) in &indexes {
            let program = asset.code.as_ref().map(|code| Arc::new(parse(code)));
            let links =
                Links::new(graph, (index, asset), program, |id| by_id.get(id).copied().or(graph.index_of(id)), holder);
            links.parents().into_iter().for_each(|parent| world.new_children.entry(parent).or_default().push(index));
            world
                .definitions
                .insert(index, Defined { asset, links, declared: Arc::new(schema::recorded(index, asset)) });
        }
        for (&index, moved) in &world.moved {
            if let Some(successor) = moved.successor {
                world.new_children.entry(successor).or_default().extend(&baseline.children[index]);
            }
        }
        world.new_names = new_names;
        for index in (0..baseline.links.len()).filter(|_| !proposal.definitions.is_empty()) {
            for supplier in world.suppliers(index) {
                world.new_children.entry(supplier).or_default().push(index);
            }
        }
        world.taken_along = world.parts_of_what_is_dropped();
        world.redeclared = required::redeclared(&world);
        world.dependants = dependants::find(&world);
        world
    }

    /// The name that a table's column has afterwards.
    pub fn new_name<'n>(&'n self, table: AssetIndex, column: &'n str) -> &'n str {
        let mut changes = self.targets.get(&table).into_iter().flatten().map(|target| &target.change);
        changes
            .find(|own| own.kind == ChangeKind::RenameColumn && same_name(own.column(), column))
            .map_or(column, Change::to)
    }

    /// What the proposal makes, or renames, under this name.
    pub fn holder(&self, name: &RelationName) -> Option<AssetIndex> {
        holder_among(&self.new_names, name, self.proposal.dialect)
    }

    /// The new assets that stand behind names which a consumer already reads, and which no source knew.
    fn suppliers(&self, index: AssetIndex) -> Vec<AssetIndex> {
        let links = self.links(index);
        let tables = links.program.iter().flat_map(|program| &program.tables).zip(&links.reads);
        let unknown = tables.filter(|(_, read)| **read == Read::Nothing);
        unknown.filter_map(|(table, _)| self.holder(&table.name)).filter(|&new| self.is_new(new)).collect()
    }

    fn remove(&mut self, index: AssetIndex) {
        let fate = format!("{} is gone", self.baseline.graph[index].name).into();
        self.moved.insert(index, Moved { fate, is_dropped: true, is_followed_by_refs: false, successor: None });
    }

    /// The asset that a definition replaces.
    fn predecessor(&self, asset: &Asset) -> Option<AssetIndex> {
        let (graph, dialect) = (&self.baseline.graph, self.proposal.dialect);
        if asset.dbt.is_some() {
            return graph.index_of(&asset.id);
        }
        let mut found = match asset.relations.first() {
            Some(name) => graph.find_relation(name, dialect),
            None => asset.nicknames.iter().flat_map(|name| named_like(graph, asset.kind, name, dialect)).collect(),
        };
        let parameters = |asset: &Asset| asset.code.as_ref().map(|code| code.parameters);
        found.retain(|&index| match asset.relations.first() {
            Some(name) => {
                !self.moved.contains_key(&index) && graph[index].relations.iter().any(|own| own.is(name, dialect))
            }
            None => parameters(&graph[index]) == parameters(asset) || self.moved.contains_key(&index),
        });
        found.pop().filter(|_| found.is_empty())
    }

    fn parts_of_what_is_dropped(&self) -> FxHashSet<AssetIndex> {
        let graph = &self.baseline.graph;
        let changed = self.moved.keys().chain(self.targets.keys());
        let is_taken = |child: &AssetIndex| {
            let Some((part, table)) =
                graph[*child].part_of.as_ref().and_then(|part| Some((part, graph.index_of(&part.table)?)))
            else {
                return false;
            };
            let drops = |target: &Target| {
                target.change.kind == ChangeKind::DropColumn
                    && part.columns.iter().any(|name| same_name(name, target.change.column()))
            };
            self.is_dropped(table) || self.targets.get(&table).is_some_and(|targets| targets.iter().any(drops))
        };
        changed.flat_map(|&index| &self.baseline.children[index]).copied().filter(is_taken).collect()
    }

    /// Whether a consumer goes on reading a parent that has another name, because dbt writes the name for it.
    pub fn follows_by_ref(&self, index: AssetIndex, parent: AssetIndex) -> bool {
        let asset = self.definition(index);
        let is_ref =
            asset.dbt.is_some() && asset.kind != AssetKind::Exposure && self.links(index).recorded.contains(&parent);
        is_ref
            && self.moved.get(&parent).is_some_and(|moved| {
                moved.is_followed_by_refs
                    || (!moved.is_dropped && self.is_defined(index) && self.names_anew(index, parent))
            })
    }

    fn names_anew(&self, index: AssetIndex, parent: AssetIndex) -> bool {
        self.definition(parent)
            .aliases
            .iter()
            .any(|id| self.is_defined(parent) && self.definition(index).parents.contains(id))
    }

    pub fn is_new(&self, index: AssetIndex) -> bool {
        index >= self.baseline.links.len()
    }

    pub fn is_defined(&self, index: AssetIndex) -> bool {
        self.definitions.contains_key(&index)
    }

    pub fn is_dropped(&self, index: AssetIndex) -> bool {
        self.moved.get(&index).is_some_and(|moved| moved.is_dropped) || self.taken_along.contains(&index)
    }

    pub fn defined(&self) -> impl Iterator<Item = AssetIndex> {
        self.definitions.keys().copied()
    }

    pub fn redefined(&self) -> impl Iterator<Item = AssetIndex> {
        self.defined().filter(|&index| !self.is_new(index))
    }

    /// Where the change starts.
    pub fn roots(&self) -> impl Iterator<Item = AssetIndex> {
        let changed = self.targets.keys().chain(self.moved.keys()).chain(self.redeclared.keys());
        changed.chain(self.dependants.keys()).copied().chain(self.defined())
    }

    /// An asset as its sources know it, with its ids and owners; a new one as it is defined.
    pub fn asset(&self, index: AssetIndex) -> &Asset {
        if self.is_new(index) { self.definition(index) } else { &self.baseline.graph[index] }
    }

    /// An asset with the code and settings that it would have.
    pub fn definition(&self, index: AssetIndex) -> &Asset {
        self.definitions.get(&index).map_or_else(|| &self.baseline.graph[index], |defined| defined.asset)
    }

    pub fn links(&self, index: AssetIndex) -> &Links {
        self.definitions.get(&index).map_or_else(|| &self.baseline.links[index], |defined| &defined.links)
    }

    /// The shape that an asset had before.
    pub fn schema(&self, index: AssetIndex) -> &Arc<Relation> {
        self.baseline.schemas.get(index).unwrap_or_else(|| &self.definitions[&index].declared)
    }

    pub fn children(&self, index: AssetIndex) -> impl Iterator<Item = AssetIndex> {
        let old = self.baseline.children.get(index).into_iter().flatten().filter(|&&child| !self.is_defined(child));
        old.chain(self.new_children.get(&index).into_iter().flatten()).copied()
    }

    /// What a consumer depends on, with whatever has taken the name of any of those.
    pub fn parents(&self, index: AssetIndex) -> Vec<AssetIndex> {
        let mut parents = self.links(index).parents();
        let successors: Vec<_> = parents.iter().filter_map(|parent| self.moved.get(parent)?.successor).collect();
        parents.extend(successors.into_iter().filter(|&successor| successor != index));
        parents.extend(self.suppliers(index));
        parents
    }
}

fn holder_among(
    names: &[(RelationName, AssetIndex)],
    name: &RelationName,
    dialect: Option<Dialect>,
) -> Option<AssetIndex> {
    names.iter().rfind(|(new, _)| new.is(name, dialect)).map(|(_, index)| *index)
}

/// The routines, triggers, keys or tests of this name.
fn named_like(graph: &Graph, kind: AssetKind, name: &RelationName, dialect: Option<Dialect>) -> Vec<AssetIndex> {
    if let Some(index) = graph.index_of(name.last()).filter(|&index| graph[index].kind == kind && !kind.is_routine()) {
        return vec![index];
    }
    let is_match = |index: &AssetIndex| {
        let asset = &graph[*index];
        let is_kind = asset.kind == kind || (asset.kind.is_routine() && kind.is_routine());
        is_kind && asset.nicknames.iter().any(|own| own.is(name, dialect))
    };
    graph.called(name.last()).iter().copied().filter(is_match).collect()
}
