//! Reads a metadata file into the entities that a server would give. Only one entity's records are unpacked at a time.

mod records;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use self::records::{Aspects, apply, key_of, urn_of};
use super::{Entity, Named, Urn};

const MOST_ENTITIES: usize = 500_000;

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Parent,
    Child,
    /// The entity depends on it, and that is not lineage.
    Subject,
    /// The query that made one of its edges.
    Query,
    /// The entity is its contract.
    Contracted,
}

/// The members of each aspect that name another entity, and what that entity is to this one.
const EDGES: &[(&str, &str, Side)] = &[
    ("upstreamLineage", "upstreams", Side::Parent),
    ("dataJobInputOutput", "inputDatasets inputDatasetEdges inputDatajobs inputDatajobEdges", Side::Parent),
    ("dataJobInputOutput", "outputDatasets outputDatasetEdges", Side::Child),
    ("chartInfo", "inputs inputEdges", Side::Parent),
    ("dashboardInfo", "charts chartEdges datasets datasetEdges dashboards", Side::Parent),
    ("mlFeatureProperties", "sources", Side::Parent),
    ("mlPrimaryKeyProperties", "sources", Side::Parent),
    ("mlModelProperties", "mlFeatures trainingJobs", Side::Parent),
    ("mlModelProperties", "groups downstreamJobs", Side::Child),
    ("mlModelGroupProperties", "trainingJobs", Side::Parent),
    ("mlModelGroupProperties", "downstreamJobs", Side::Child),
    ("dataProcessInstanceInput", "inputEdges", Side::Parent),
    ("dataProcessInstanceOutput", "outputEdges", Side::Child),
    (
        "assertionInfo",
        "datasetAssertion freshnessAssertion volumeAssertion sqlAssertion fieldAssertion schemaAssertion customAssertion",
        Side::Subject,
    ),
    ("querySubjects", "subjects", Side::Subject),
];
/// Where the entities that others refer to keep their display names.
const NAMES: &[(&str, &str)] = &[
    ("tagProperties", "name"),
    ("glossaryTermInfo", "name"),
    ("domainProperties", "name"),
    ("corpGroupInfo", "displayName"),
];

struct Read {
    entity: Entity,
    display_name: Option<String>,
    links: Vec<(Side, String)>,
}

pub fn read_export(text: &str) -> Result<BTreeMap<String, Entity>> {
    let records: Vec<&RawValue> = serde_json::from_str(text).context("it is not a JSON array of metadata records")?;
    let numbered = |index: usize| format!("record {}", index + 1);
    let mut by_urn = BTreeMap::<String, Vec<usize>>::new();
    for (index, record) in records.iter().enumerate() {
        by_urn.entry(urn_of(record).with_context(|| numbered(index))?).or_default().push(index);
        if by_urn.len() > MOST_ENTITIES {
            bail!("it has more than {MOST_ENTITIES} entities; export fewer, or read the live catalog with --datahub");
        }
    }
    let all = by_urn.into_par_iter().map(|(urn, indices)| {
        let mut aspects = None;
        indices
            .into_iter()
            .try_for_each(|index| apply(&mut aspects, records[index]).with_context(|| numbered(index)))?;
        aspects.map(|aspects| read(&urn, &aspects).context(urn)).transpose()
    });
    // Gathered first, so that the error is the same whichever core finds one.
    let all: Vec<_> = all.collect();
    let (mut entities, mut names, mut links) = (BTreeMap::new(), FxHashMap::default(), Vec::new());
    for found in all.into_iter().filter_map(Result::transpose) {
        let Read { entity, display_name, links: own } = found?;
        names.extend(display_name.map(|name| (entity.urn.clone(), name)));
        links.push((entity.urn.clone(), own));
        entities.insert(entity.urn.clone(), entity);
    }
    entities.values_mut().for_each(|entity| name_labels(entity, &names));
    links.iter().for_each(|(urn, own)| connect(&mut entities, urn, own));
    Ok(entities)
}

fn read(urn: &str, own: &Aspects) -> Result<Read> {
    let stored = own.iter().map(|(name, body)| (name.as_str(), body));
    let mut entity = Entity::deserialize(serde::de::value::MapDeserializer::<_, serde_json::Error>::new(stored))?;
    (entity.urn, entity.exists) = (urn.to_owned(), Some(true));
    entity.domain.domain = own.get("domains").and_then(|domains| Deserialize::deserialize(&domains["domains"][0]).ok());

    let mut links = Vec::new();
    for (aspect, members, side) in EDGES {
        let Some(aspect) = own.get(*aspect) else { continue };
        let values = members.split(' ').filter_map(|member| aspect.get(member));
        let items: Vec<_> = values
            .flat_map(|value: &Value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
            .collect();
        let others: BTreeSet<_> =
            items.iter().filter_map(|item| key_of(item)).filter(|other| Urn::kind_of(other) != "schemaField").collect();
        links.extend(others.into_iter().map(|other| (*side, other.to_owned())));
        links.extend(items.iter().filter_map(|item| Some((Side::Query, item["query"].as_str()?.to_owned()))));
    }
    let contracted = own.get("dataContractProperties").and_then(|contract| contract["entity"].as_str());
    links.extend(contracted.filter(|_| !entity.status.removed).map(|dataset| (Side::Contracted, dataset.to_owned())));
    let display_name = NAMES.iter().find_map(|(aspect, member)| own.get(*aspect)?[member].as_str()).map(str::to_owned);
    Ok(Read { entity, display_name, links })
}

fn name_labels(entity: &mut Entity, names: &FxHashMap<String, String>) {
    let fields = entity.schema_metadata.fields.iter_mut().chain(&mut entity.editable_schema_metadata.fields);
    let labels = fields
        .map(|field| (&mut field.global_tags, &mut field.glossary_terms))
        .chain([(&mut entity.global_tags, &mut entity.glossary_terms)]);
    let labels = labels.flat_map(|(tags, terms)| {
        tags.tags.iter_mut().map(|tag| &mut tag.tag).chain(terms.terms.iter_mut().map(|term| &mut term.term))
    });
    for named in
        labels.chain(entity.ownership.owners.iter_mut().map(|owner| &mut owner.owner)).chain(&mut entity.domain.domain)
    {
        named.name = names.get(&named.urn).cloned();
    }
}

fn connect(entities: &mut BTreeMap<String, Entity>, urn: &str, links: &[(Side, String)]) {
    fn entry<'e>(entities: &'e mut BTreeMap<String, Entity>, urn: &str) -> &'e mut Entity {
        entities.entry(urn.to_owned()).or_insert_with(|| Entity {
            urn: urn.to_owned(),
            exists: Some(false),
            ..Entity::default()
        })
    }
    for (side, other) in links {
        match side {
            Side::Parent => entry(entities, other).children.push(urn),
            Side::Child => {
                entry(entities, other);
                entry(entities, urn).children.push(other);
            }
            Side::Subject => entry(entities, other).dependents.push(urn),
            Side::Query => entry(entities, urn).parents.push(other),
            Side::Contracted => entry(entities, other).contract = Some(Named::default()),
        }
    }
    for sibling in entities[urn].siblings.siblings.iter().map(|sibling| sibling.urn.clone()).collect::<Vec<_>>() {
        entry(entities, &sibling);
    }
}
