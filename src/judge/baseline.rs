//! The graph as it stands, with every consumer's SQL parsed, linked and bound.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{
    order::waves,
    reads::{Links, Read},
    schema, view,
};
use crate::{model::*, sql::*};

#[derive(Debug, Default)]
pub struct Baseline {
    pub graph: Graph,
    pub(super) links: Vec<Links>,
    pub(super) children: Vec<Vec<AssetIndex>>,
    pub(super) schemas: Vec<Arc<Relation>>,
    /// Why each consumer's SQL does not bind whole, if it does not.
    problems: Vec<Option<(String, Position)>>,
}

/// How much of the project could be read.
#[derive(Debug, Default, Serialize)]
pub struct Survey {
    pub models: usize,
    pub bound: usize,
    pub unbound: Vec<Unbound>,
    /// Models that bind, but whose SQL gives other columns than the catalog lists.
    pub differ_from_catalog: Vec<Unbound>,
    /// Tables whose columns no source lists in full.
    pub open: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Unbound {
    pub id: String,
    pub reason: String,
    #[serde(flatten)]
    pub location: Location,
}

impl Baseline {
    /// Code that `earlier` has parsed is not parsed again.
    pub fn new(graph: Graph, earlier: Option<&Self>) -> Self {
        on_deep_stack(|| {
            let mut parsed = FxHashMap::default();
            for (asset, links) in earlier.iter().flat_map(|earlier| earlier.graph.assets().iter().zip(&earlier.links)) {
                parsed.extend(
                    asset
                        .code
                        .as_ref()
                        .zip(links.program.as_ref())
                        .map(|(code, program)| (code.sql.as_str(), (code, program))),
                );
            }
            let link = |(index, asset): (AssetIndex, &Arc<Asset>)| {
                let program = asset.code.as_ref().map(|code| match parsed.get(code.sql.as_str()) {
                    Some(&(same, program)) if same == code => Arc::clone(program),
                    _ => Arc::new(parse(code)),
                });
                (
                    Links::new(&graph, (index, asset), program, |id| graph.index_of(id), |_| None),
                    Arc::new(schema::recorded(index, asset)),
                )
            };
            let (links, schemas): (Vec<_>, Vec<_>) = graph.assets().par_iter().enumerate().map(link).unzip();
            let mut children = vec![Vec::new(); links.len()];
            for (index, links) in links.iter().enumerate() {
                links.parents().into_iter().for_each(|parent| children[parent].push(index));
            }
            let mut baseline = Self { problems: vec![None; links.len()], graph, links, children, schemas };
            baseline.bind_all();
            baseline
        })
    }

    fn bind_all(&mut self) {
        for wave in waves(0..self.links.len(), |index| self.children[index].iter().copied()).waves {
            let bound: Vec<_> = wave.into_par_iter().filter_map(|index| Some((index, self.bind_one(index)?))).collect();
            for (index, (schema, problem)) in bound {
                self.problems[index] = problem;
                if let Some(schema) = schema {
                    self.schemas[index] = Arc::new(schema);
                }
            }
        }
    }

    fn bind_one(&self, index: AssetIndex) -> Option<(Option<Relation>, Option<Failure>)> {
        let (asset, program) = (&self.graph[index], self.links[index].program.as_ref()?);
        if let Some(failure) = &program.failure {
            return Some((None, Some((failure.clone(), Position::default()))));
        }
        let binding = bind(program, &self.inputs(index), false);
        // A catalog's types may be out of date, and a key may excuse a GROUP BY; neither leaves a name unknown.
        let error =
            binding.errors.into_iter().find(|error| error.fault != Fault::Type && !error.may_be_excused_by_key());
        let unread =
            program.unread.iter().find(|unread| unread.at != Position { line: 1, column: 1 } || unread.is_dynamic);
        let problem = error
            .map(|error| (error.message, error.site.at))
            .or(unread.map(|unread| (unread.reason.clone(), unread.at)));
        let has_shape = !asset.relations.is_empty() && !program.has_variables;
        Some((
            has_shape.then(|| schema::published(index, asset, &schema::named_output(asset, binding.output))),
            problem,
        ))
    }

    /// Whether a consumer already names this column, and no source lists it.
    pub(super) fn lacks(&self, index: AssetIndex, name: &Name) -> bool {
        let program = self.links[index].program.as_ref().filter(|_| self.problems[index].is_some());
        let mut errors = program.into_iter().flat_map(|program| bind(program, &self.inputs(index), false).errors);
        errors.any(|error| error.fault == Fault::Unresolved && error.site.column.is_some_and(|own| own.key == name.key))
    }

    /// What stands behind each table that a consumer names, before any change.
    pub(super) fn inputs(&self, index: AssetIndex) -> Vec<TableInput> {
        self.inputs_of(index, &self.links[index])
    }

    fn inputs_of(&self, index: AssetIndex, links: &Links) -> Vec<TableInput> {
        let asset = &self.graph[index];
        let tables = links.program.iter().flat_map(|program| &program.tables);
        let inputs = tables.zip(&links.reads).map(|(table, read)| match read {
            Read::Asset(parent) => view::as_seen(asset, &table.name, &self.schemas[*parent], None),
            Read::Itself => own_table(&self.schemas[index]),
            _ => unknown_input(&table.name),
        });
        inputs.map(TableInput::Present).collect()
    }

    /// An asset's columns as its SQL or its sources give them, and whether those are all.
    pub fn columns(&self, index: AssetIndex) -> (Vec<Column>, bool) {
        let (asset, schema) = (&self.graph[index], &self.schemas[index]);
        let columns = schema.fields.iter().map(|field| {
            let inferred = field.data_type.family().map(|_| field.data_type.to_string());
            asset.column(&field.name.text).cloned().unwrap_or_else(|| Column::new(&*field.name.text, inferred))
        });
        (columns.collect(), schema.open.is_empty())
    }

    /// Binds a consumer's code, which may be newer than the graph's, against the shapes that hold now.
    pub fn rebind(&self, index: AssetIndex, asset: &Asset) -> Option<Binding> {
        let links = match asset.code == self.graph[index].code {
            true => self.links[index].clone(),
            false => Links::new(
                &self.graph,
                (index, asset),
                Some(Arc::new(parse(asset.code.as_ref()?))),
                |id| self.graph.index_of(id),
                |_| None,
            ),
        };
        let program = links.program.as_ref().filter(|program| program.failure.is_none())?;
        Some(bind(program, &self.inputs_of(index, &links), true))
    }

    pub fn children(&self, index: AssetIndex) -> &[AssetIndex] {
        &self.children[index]
    }

    /// The assets at or below these, parents first.
    pub fn descendants(&self, roots: impl Iterator<Item = AssetIndex>) -> Vec<AssetIndex> {
        waves(roots, |index| self.children[index].iter().copied()).waves.concat()
    }

    pub fn survey(&self) -> Survey {
        let mut survey = Survey::default();
        for (index, asset) in self.graph.assets().iter().enumerate() {
            let schema = &self.schemas[index];
            if !asset.relations.is_empty() && !schema.open.is_empty() {
                survey.open.push(asset.id.clone());
            }
            if asset.kind.is_check() || (asset.code.is_none() && asset.unreadable.is_none()) {
                continue;
            }
            survey.models += 1;
            let note = |reason: String, location| Unbound { id: asset.id.clone(), reason, location };
            let in_file = Location { file: asset.file.clone(), ..Location::default() };
            match (&self.problems[index], &asset.code) {
                (Some((reason, at)), Some(code)) if at.line > 0 => {
                    survey.unbound.push(note(reason.clone(), Locator::new(code).location(*at)))
                }
                (Some((reason, _)), _) => survey.unbound.push(note(reason.clone(), in_file)),
                (None, None) => survey.unbound.push(note(asset.unreadable.clone().unwrap_or_default(), in_file)),
                (None, Some(_)) => {
                    survey.bound += 1;
                    survey
                        .differ_from_catalog
                        .extend(difference(index, asset, schema).map(|reason| note(reason, in_file)));
                }
            }
        }
        survey
    }
}

pub(super) fn unknown_input(name: &RelationName) -> Arc<Relation> {
    Arc::new(Relation::unknown(None, key(name.last())))
}

/// The table that an incremental model's last run left, which keeps its columns whatever the model becomes.
pub(super) fn own_table(schema: &Relation) -> Arc<Relation> {
    let fields = schema.fields.iter().map(|field| Field { origin: None, ..field.clone() }).collect();
    Arc::new(Relation { fields, ..Relation::unknown(None, schema.rows) })
}

fn difference(index: AssetIndex, asset: &Asset, schema: &Relation) -> Option<String> {
    let listed = Some(schema::recorded(index, asset)).filter(|listed| listed.open.is_empty())?;
    let only_in = |one: &Relation, other: &Relation| {
        let other = other.finder();
        let names = one.fields.iter().filter(|field| other.field(&field.name).is_none()).map(|field| &*field.name.text);
        names.collect::<Vec<_>>().join(", ")
    };
    let sides = [("only in the SQL", only_in(schema, &listed)), ("only in the catalog", only_in(&listed, schema))];
    let sides: Vec<_> =
        sides.iter().filter(|(_, names)| !names.is_empty()).map(|(side, names)| format!("{side}: {names}")).collect();
    (!sides.is_empty()).then(|| sides.join("; "))
}

/// Why a consumer does not bind, and where.
type Failure = (String, Position);
