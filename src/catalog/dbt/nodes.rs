//! Models, snapshots, seeds, sources, tests and analyses.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::Value;

use super::{Project, artifacts::Node, settings, templates};
use crate::{model::*, sql::EPHEMERAL_PREFIX};

pub fn asset(project: &Project<'_>, id: &str, node: &Node) -> Option<Asset> {
    let kind = match node.resource_type.as_str() {
        "model" => AssetKind::Model,
        "snapshot" => AssetKind::Snapshot,
        "seed" => AssetKind::Seed,
        "source" => AssetKind::Source,
        "test" => AssetKind::Test,
        "analysis" => AssetKind::Query,
        _ => return None,
    };
    let file = project.path(&node.package_name, &node.original_file_path);
    let mut asset = Asset {
        id: id.to_owned(),
        kind,
        platform: Some(project.manifest.metadata.adapter_type.clone()),
        parents: node.depends_on.nodes.clone(),
        governance: governance(project, node),
        dbt: Some(DbtNode {
            unique_id: id.to_owned(),
            materialized: node.config.materialized.clone(),
            contract: node.config.contract.enforced.then(|| described(node)),
            required: settings::required_columns(node, project.dialect),
            on_schema_change: if node.config.on_schema_change.is_empty() {
                "ignore"
            } else {
                &node.config.on_schema_change
            }
            .to_owned(),
            snapshot_columns: if kind == AssetKind::Snapshot { settings::snapshot_columns(node) } else { Vec::new() },
            described: node
                .columns
                .values()
                .filter(|_| kind == AssetKind::Source)
                .map(|column| column.name.trim_matches(['"', '`']).to_owned())
                .collect(),
            properties_file: node
                .patch_path
                .split_once("://")
                .map(|(package, path)| project.path(package, path))
                .or((kind == AssetKind::Source).then(|| file.clone())),
            tested_column: tested_column(node),
        }),
        file: Some(file.clone()),
        name: node.display_name(),
        ..Asset::default()
    };
    if !kind.is_check() {
        let owner = if kind == AssetKind::Source { &node.source_name } else { &node.package_name };
        asset.nicknames = vec![RelationName(vec![owner.clone(), node.name.clone()])];
        asset.relations = [relations(node), node.compiled_as.clone()].concat();
        (asset.columns, asset.columns_known) = columns(project, id, node);
    }
    if matches!(kind, AssetKind::Seed | AssetKind::Source) {
        return Some(asset);
    }
    if node.language == "python" {
        asset.unreadable = Some("it is a Python model, whose code is not read".into());
    } else if !node.compiled_code.trim().is_empty() {
        asset.code = Some(Arc::new(code(project, node, file)));
    } else if kind == AssetKind::Test && !node.test_metadata.is_null() {
        (asset.column_edges, asset.column_edges_complete) = (tested_columns(project, node), true);
    } else if node.unrendered.is_empty() {
        asset.unreadable = Some("the manifest has no compiled SQL for it".into());
    } else {
        asset.unreadable = Some(node.unrendered.clone());
    }
    Some(asset)
}

pub fn relations(node: &Node) -> Vec<RelationName> {
    let alias = node.table();
    if node.config.materialized == "ephemeral" {
        // Its CTE is named after the model, or since dbt 1.9 after its alias.
        return [alias, &node.name].map(|name| RelationName(vec![format!("{EPHEMERAL_PREFIX}{name}")])).into();
    }
    let parts = [&node.database, &node.schema, alias].into_iter().filter(|part| !part.is_empty());
    vec![RelationName(parts.map(|part| part.trim_matches(['"', '`']).to_owned()).collect())]
}

fn described(node: &Node) -> Vec<Column> {
    let columns = node.columns.values().map(|column| {
        let marked = column
            .meta
            .iter()
            .filter(|(key, value)| marks_personal_data(key) && ![Value::Null, Value::Bool(false)].contains(value));
        let tags = column.tags.iter().chain(marked.map(|(key, _)| key)).cloned().collect();
        Column { name: column.name.trim_matches(['"', '`']).to_owned(), data_type: column.data_type.clone(), tags }
    });
    columns.collect()
}

fn columns(project: &Project<'_>, id: &str, node: &Node) -> (Vec<Column>, ColumnsKnown) {
    let mut described = described(node);
    let listed = project.catalog.columns(id);
    if !node.header.is_empty() {
        let type_of =
            |name: &str| Some(listed.iter().flatten().find(|column| same_name(&column.name, name))?.r#type.clone());
        return (node.header.iter().map(|name| Column::new(name, type_of(name))).collect(), ColumnsKnown::IgnoringCase);
    }
    let Some(listed) = listed else {
        // YAML describes only the columns that someone has written up, and may outlive them.
        if node.resource_type == "model" || node.resource_type == "snapshot" {
            described.retain(|column| !column.tags.is_empty() || node.config.contract.enforced);
        }
        return (described, ColumnsKnown::Partly);
    };

    described.retain(|column| !column.tags.is_empty());
    let columns = listed.into_iter().map(|column| {
        let tags = described.iter().find(|other| same_name(&other.name, &column.name)).map(|other| other.tags.clone());
        Column { name: column.name.clone(), data_type: Some(column.r#type.clone()), tags: tags.unwrap_or_default() }
    });
    (columns.collect(), ColumnsKnown::Exactly)
}

fn code(project: &Project<'_>, node: &Node, file: String) -> Code {
    let code = Code { sql: node.compiled_code.clone(), dialect: project.dialect, ..Code::default() };
    // A generic test's SQL comes from a macro, and its settings are in YAML.
    if !node.test_metadata.is_null() {
        return Code { file: Some(file), is_assembled: true, ..code };
    }
    let compiled = format!(
        "{}target/compiled/{}/{}",
        project.prefix,
        node.package_name,
        node.original_file_path.replace('\\', "/")
    );
    let reads_warehouse = node.reads_warehouse
        || templates::reads_warehouse(&node.raw_code)
        || node.depends_on.macros.iter().any(|id| project.introspective.contains(id.as_str()));
    let template = Template {
        file,
        reads_warehouse,
        macros: if reads_warehouse {
            templates::called_macros(project.manifest, &node.depends_on.macros)
        } else {
            Vec::new()
        },
        unrendered: templates::unrendered_incremental_branches(&node.raw_code, &node.compiled_code),
        text: node.raw_code.clone(),
    };
    Code { file: Some(compiled), template: Some(template), ..code }
}

/// The columns that a generic test's settings name.
fn tested_columns(project: &Project<'_>, node: &Node) -> Vec<ColumnEdge> {
    let arguments = &node.test_metadata["kwargs"];
    let name_of = |id: &String| {
        project.manifest.nodes.get(id).or(project.manifest.sources.get(id)).map(|node| node.name.as_str())
    };
    let named_in = |text: &Value| {
        node.depends_on.nodes.iter().find(|id| {
            text.as_str().zip(name_of(id)).is_some_and(|(text, name)| text.split(['\'', '"']).any(|word| word == name))
        })
    };
    let own = Some(&node.attached_node)
        .filter(|id| !id.is_empty())
        .or(named_in(&arguments["model"]))
        .or(node.depends_on.nodes.last());
    let named = [
        (own, "column_name"),
        (own, "combination_of_columns"),
        (own, "expression"),
        (named_in(&arguments["to"]), "field"),
    ];
    let edges = named.into_iter().filter_map(|(parent, key)| Some((parent?, settings::column_names(&arguments[key]))));
    edges
        .flat_map(|(parent, columns)| {
            columns.into_iter().map(|column| ColumnEdge { parent: parent.as_str().into(), column, output: None })
        })
        .collect()
}

/// The names in an `owner`, which may be a string, a list, or a name and an e-mail address.
pub fn owners(owner: &Value) -> Vec<String> {
    match owner {
        Value::String(name) if !name.is_empty() => vec![name.clone()],
        Value::Array(several) => several.iter().flat_map(owners).collect(),
        Value::Object(_) => {
            Some(owners(&owner["name"])).filter(|names| !names.is_empty()).unwrap_or_else(|| owners(&owner["email"]))
        }
        _ => Vec::new(),
    }
}

fn governance(project: &Project<'_>, node: &Node) -> Governance {
    let meta: BTreeMap<_, _> = node.config.meta.iter().chain(&node.meta).collect();
    let group = project.manifest.groups.values().find(|group| group["name"] == node.config.group);
    let named = meta.iter().filter(|(key, _)| ["owner", "owners"].contains(&key.as_str())).map(|(_, owner)| *owner);
    Governance {
        owners: named.chain(group.map(|group| &group["owner"])).flat_map(owners).collect(),
        tags: node.tags.clone(),
        properties: meta
            .into_iter()
            .filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned())))
            .collect(),
        has_contract: node.config.contract.enforced,
        ..Governance::default()
    }
}

fn tested_column(node: &Node) -> Option<(String, String)> {
    let owner = Some(&node.attached_node).filter(|id| !id.is_empty()).or(node.depends_on.nodes.last())?;
    Some((owner.clone(), node.test_metadata["kwargs"]["column_name"].as_str()?.trim_matches(['"', '`']).to_owned()))
}
