//! What a YAML file declares, in the shapes that a manifest has.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::super::{
    artifacts::{Manifest, Node},
    jinja::Renderer,
    readers::items,
};
use crate::model::sha256;

pub struct Properties {
    pub package: String,
    pub path: String,
    pub yaml: Value,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The part of a node that an entry's columns, tags and meta make.
pub fn described(entry: &Value) -> Node {
    let either = |owner: &Value, key: &str| {
        Some(&owner["config"][key]).filter(|own| !own.is_null()).unwrap_or(&owner[key]).clone()
    };
    let list = |value: Value| if value.is_string() { json!([value]) } else { value };
    let columns = items(&entry["columns"]).iter().filter_map(|column| {
        let (tags, meta) = (list(either(column, "tags")), either(column, "meta"));
        let name = column["name"].as_str()?;
        Some((name.to_owned(), json!({"name": name, "data_type": column["data_type"], "tags": tags, "meta": meta})))
    });
    let columns = Value::Object(columns.collect());
    let node = json!({"columns": columns, "tags": list(either(entry, "tags")), "meta": either(entry, "meta")});
    Node::deserialize(node).unwrap_or_default()
}

/// A model's entry as it holds for one of its versions.
fn for_version(model: &Value, version: &Value) -> Value {
    let (filters, own): (Vec<_>, Vec<_>) =
        items(&version["columns"]).iter().partition(|column| column["name"].is_null());
    let is_kept = |column: &&Value| {
        let is_let_through = |filter: &&Value| {
            let is_included = filter["include"].as_array().is_none_or(|names| names.contains(&column["name"]));
            is_included && !items(&filter["exclude"]).contains(&column["name"])
        };
        filters.iter().all(is_let_through) && own.iter().all(|other| other["name"] != column["name"])
    };
    let mut entry = model.clone();
    entry["columns"] = items(&model["columns"]).iter().filter(is_kept).chain(own.iter().copied()).cloned().collect();
    let mut config = model["config"].as_object().cloned().unwrap_or_default();
    super::config::overlay_all(&mut config, &version["config"]);
    (entry["config"], entry["version"]) = (config.into(), version["v"].clone());
    if entry["latest_version"].is_null() {
        let versions = items(&model["versions"]).iter().map(|version| &version["v"]);
        entry["latest_version"] = versions.max_by_key(|number| number.as_u64()).cloned().unwrap_or_default();
    }
    entry
}

impl Properties {
    /// Each entry of a kind of node, with the stems of the files that may define it.
    pub fn entries(&self, kind: &str) -> Vec<(Vec<String>, Value)> {
        let mut entries = Vec::new();
        for model in items(&self.yaml[format!("{kind}s")]).iter().filter(|model| model.is_object()) {
            let name = text(&model["name"]);
            entries.extend(items(&model["versions"]).iter().map(|version| {
                let (entry, number) = (for_version(model, version), version["v"].to_string().replace('"', ""));
                let mut stems = vec![version["defined_in"].as_str().map_or(format!("{name}_v{number}"), str::to_owned)];
                stems.extend((entry["version"] == entry["latest_version"]).then(|| name.to_owned()));
                (stems, entry)
            }));
            entries.extend(model["versions"].is_null().then(|| (vec![name.to_owned()], model.clone())));
        }
        entries
    }

    pub fn node(&self, kind: &str, name: &str) -> Node {
        let (package_name, original_file_path) = (self.package.clone(), self.path.clone());
        Node { resource_type: kind.into(), name: name.into(), package_name, original_file_path, ..Node::default() }
    }

    /// Each table of each source, with its entry. `rendered` gives the value of a setting that may hold Jinja.
    pub fn sources(&self, rendered: impl Fn(&Value) -> Value) -> Vec<(String, Node, &Value)> {
        let tables = items(&self.yaml["sources"])
            .iter()
            .flat_map(|source| items(&source["tables"]).iter().map(move |table| (source, table)));
        let nodes = tables.filter_map(|(source, table)| {
            let places = [&table["config"], table, &source["config"], source];
            let setting = |key: &str| {
                places.iter().map(|place| &place[key]).find(|value| !value.is_null()).map_or(Value::Null, &rendered)
            };
            let named = |key: &str, default: &Value| setting(key).as_str().unwrap_or(text(default)).to_owned();
            let (shared, own) = (described(source), described(table));
            let node = Node {
                source_name: text(&source["name"]).to_owned(),
                database: named("database", &source["project"]),
                schema: named(
                    "schema",
                    Some(&source["dataset"]).filter(|name| name.is_string()).unwrap_or(&source["name"]),
                ),
                alias: named("identifier", &table["name"]),
                loaded_at_field: named("loaded_at_field", &Value::Null),
                freshness: setting("freshness"),
                tags: [shared.tags, own.tags].concat(),
                meta: shared.meta.into_iter().chain(own.meta).collect(),
                columns: own.columns,
                ..self.node("source", text(&table["name"]))
            };
            (setting("enabled") != false)
                .then(|| (format!("source.{}.{}.{}", self.package, node.source_name, node.name), node, table))
        });
        nodes.collect()
    }

    /// The generic tests in the entry of `subject`. One that dbt has compiled is among `known`, and is taken from there.
    pub fn tests(
        &self,
        subject: &str,
        entry: &Value,
        known: &[(&String, &Arc<Node>)],
        renderer: &Renderer,
    ) -> Vec<(String, Arc<Node>)> {
        let owners =
            items(&entry["columns"]).iter().map(|column| (column, &column["name"])).chain([(entry, &Value::Null)]);
        let declared = owners.flat_map(|(owner, column)| {
            items(&owner["data_tests"]).iter().chain(items(&owner["tests"])).map(move |test| (test, column))
        });
        let nodes = declared.filter_map(|(test, column)| {
            let (name, given) = match test {
                Value::Object(named) if !named.contains_key("test_name") => {
                    named.iter().next().map(|(name, given)| (name.as_str(), given))?
                }
                _ => (test.as_str().or(test["test_name"].as_str())?, test),
            };
            (given["config"]["enabled"] != false).then_some(())?;
            let mut arguments = given.get("arguments").unwrap_or(given).as_object().cloned().unwrap_or_default();
            arguments.retain(|key, _| {
                !["config", "name", "test_name", "description", "severity", "tags", "where"].contains(&key.as_str())
            });
            arguments.extend(column.as_str().map(|column| ("column_name".to_owned(), column.into())));
            let name = name.rsplit('.').next()?;
            let is_same = |(_, node): &&(&String, &Arc<Node>)| {
                let theirs = &node.test_metadata["kwargs"];
                let is_about_it = node.attached_node == subject
                    || node.attached_node.is_empty() && node.depends_on.nodes.iter().any(|id| id == subject);
                is_about_it
                    && node.test_metadata["name"] == name
                    && arguments.iter().all(|(key, value)| theirs[key] == *value)
            };
            if let Some((id, node)) = known.iter().find(is_same) {
                return Some(((*id).clone(), Arc::clone(node)));
            }
            let label = format!("{name}_{}_{}", text(&entry["name"]), text(column));
            let mut node = self.node("test", label.trim_end_matches('_'));
            (node.test_metadata, node.attached_node) = (json!({"name": name, "kwargs": arguments}), subject.to_owned());
            node.depends_on.nodes =
                renderer.mentioned_parents(&Arc::new(node.clone()), text(&node.test_metadata["kwargs"]["to"]));
            node.depends_on.nodes.push(subject.to_owned());
            let id = format!(
                "test.{}.{}.{}",
                self.package,
                node.name,
                &sha256(format!("{subject}{}", node.test_metadata))[..10]
            );
            Some((id, Arc::new(node)))
        });
        nodes.collect()
    }

    /// Adds the exposures, semantic models and unit tests.
    pub fn add_readers(&self, manifest: &mut Manifest, renderer: &Renderer) {
        let place = Arc::new(self.node("exposure", ""));
        let sections = [
            ("exposure", &mut manifest.exposures),
            ("semantic_model", &mut manifest.semantic_models),
            ("unit_test", &mut manifest.unit_tests),
        ];
        for (kind, section) in sections {
            for entry in items(&self.yaml[format!("{kind}s")])
                .iter()
                .filter(|entry| entry.is_object() && entry["config"]["enabled"] != false)
            {
                let (mut name, model) = (text(&entry["name"]).to_owned(), text(&entry["model"]));
                let calls = match kind {
                    "exposure" => items(&entry["depends_on"]).iter().map(text).collect(),
                    "semantic_model" => model.to_owned(),
                    _ => {
                        name = format!("{model}.{name}");
                        format!("ref('{model}')")
                    }
                };
                let mut node = self.placed(entry);
                let calls = renderer.mentions(&place, &calls);
                node["depends_on"] = json!({"nodes": calls.iter().flat_map(|call| &call.parents).collect::<Vec<_>>()});
                node["missing"] = json!(calls.into_iter().find_map(|call| call.missing));
                section.insert(format!("{kind}.{}.{name}", self.package), Arc::new(node));
            }
        }
    }

    /// Adds the metrics, once every semantic model is there. One that dbt has resolved keeps its parents.
    pub fn add_metrics(&self, manifest: &mut Manifest, known: &Manifest) {
        for entry in items(&self.yaml["metrics"]).iter().filter(|entry| entry.is_object()) {
            let id = format!("metric.{}.{}", self.package, text(&entry["name"]));
            let name_of = |input: &Value| input.as_str().or(input["name"].as_str()).map(str::to_owned);
            let parameters = &entry["type_params"];
            let Some(measure) = name_of(&parameters["measure"]) else {
                let inputs =
                    items(&parameters["metrics"]).iter().chain([&parameters["numerator"], &parameters["denominator"]]);
                let parents: Vec<_> =
                    inputs.filter_map(name_of).map(|name| format!("metric.{}.{name}", self.package)).collect();
                let mut node = self.placed(entry);
                node["depends_on"] = json!({"nodes": parents});
                manifest.metrics.insert(id.clone(), known.metrics.get(&id).cloned().unwrap_or(Arc::new(node)));
                continue;
            };
            let has_measure = |(_, model): &(&String, &Arc<Value>)| {
                items(&model["measures"]).iter().any(|own| own["name"] == *measure)
            };
            let parents: Vec<_> = manifest.semantic_models.iter().filter(has_measure).map(|(id, _)| id).collect();
            let mut node = self.placed(entry);
            (node["depends_on"], node["type_params"]) =
                (json!({"nodes": parents}), json!({"input_measures": [{"name": measure}]}));
            manifest.metrics.insert(id, Arc::new(node));
        }
    }

    fn placed(&self, entry: &Value) -> Value {
        let mut node = entry.clone();
        (node["package_name"], node["original_file_path"]) = (self.package.as_str().into(), self.path.as_str().into());
        node
    }
}
