//! The parts of `manifest.json` and `catalog.json` that matter here, from manifest v6 on.

use std::{collections::BTreeMap, sync::Arc};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{RelationName, lenient};

lenient! {
    "snake_case";
    pub struct Manifest {
        metadata: Metadata,
        nodes: BTreeMap<String, Arc<Node>>,
        sources: BTreeMap<String, Arc<Node>>,
        macros: BTreeMap<String, Arc<Macro>>,
        disabled: BTreeMap<String, Vec<Located>>,
        docs: BTreeMap<String, Located>,
        groups: BTreeMap<String, Value>,
        exposures: BTreeMap<String, Arc<Value>>,
        metrics: BTreeMap<String, Arc<Value>>,
        semantic_models: BTreeMap<String, Arc<Value>>,
        saved_queries: BTreeMap<String, Arc<Value>>,
        unit_tests: BTreeMap<String, Arc<Value>>,
    }
    pub struct Metadata { dbt_schema_version: String, dbt_version: String, adapter_type: String, project_name: String }
    pub struct Node {
        resource_type: String,
        name: String,
        package_name: String,
        database: String,
        schema: String,
        #[serde(alias = "identifier")]
        alias: String,
        source_name: String,
        version: Value,
        latest_version: Value,
        original_file_path: String,
        patch_path: String,
        language: String,
        #[serde(alias = "raw_sql")]
        raw_code: String,
        #[serde(alias = "compiled_sql")]
        compiled_code: String,
        depends_on: DependsOn,
        config: Config,
        tags: Vec<String>,
        meta: BTreeMap<String, Value>,
        columns: IndexMap<String, Described>,
        column_name: String,
        attached_node: String,
        test_metadata: Value,
        loaded_at_field: String,
        freshness: Value,
        /// These four are ours, for a node that was read from its file: a seed's columns, why there is no SQL, whether
        /// rendering it asked about the warehouse, and the other names that dbt's own SQL reads it by.
        header: Vec<String>,
        unrendered: String,
        reads_warehouse: bool,
        compiled_as: Vec<RelationName>,
        /// Also ours: what it names that is not there.
        missing: Option<Missing>,
    }
    pub struct DependsOn { nodes: Vec<String>, macros: Vec<String> }
    pub struct Config {
        materialized: String,
        on_schema_change: String,
        group: String,
        contract: Contract,
        meta: BTreeMap<String, Value>,
        database: String,
        schema: String,
        alias: String,
        unique_key: Value,
        updated_at: Value,
        check_cols: Value,
        event_time: Value,
        partition_by: Value,
        cluster_by: Value,
        liquid_clustered_by: Value,
        sort: Value,
        dist: Value,
        indexes: Value,
        merge_update_columns: Value,
        snapshot_meta_column_names: Value,
    }
    pub struct Contract { enforced: bool }
    pub struct Described { name: String, data_type: Option<String>, tags: Vec<String>, meta: BTreeMap<String, Value> }
    pub struct Macro { name: String, package_name: String, original_file_path: String, macro_sql: Arc<str>, depends_on: DependsOn }
    pub struct Located { name: String, package_name: String, original_file_path: String }

    pub struct Catalog { nodes: BTreeMap<String, Table>, sources: BTreeMap<String, Table> }
    pub struct Table { columns: BTreeMap<String, CatalogColumn> }
    pub struct CatalogColumn { name: String, index: i64, r#type: String }
}

/// What a template names, and the project does not have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Missing {
    /// The arguments of a `ref()`.
    Ref(Vec<String>),
    Source {
        source: String,
        table: String,
    },
    Macro(String),
}

impl Metadata {
    /// 12 for `https://schemas.getdbt.com/dbt/manifest/v12.json`.
    pub fn version(&self) -> Option<u32> {
        self.dbt_schema_version.rsplit_once("/manifest/v")?.1.split(['.', '/']).next()?.parse().ok()
    }
}

impl Manifest {
    fn readers(&self) -> [&BTreeMap<String, Arc<Value>>; 4] {
        [&self.exposures, &self.metrics, &self.semantic_models, &self.unit_tests]
    }

    /// Takes out all that came from some files, each given by its package and its path.
    pub fn forget(&mut self, is_it: impl Fn(&str, &str) -> bool) {
        let stays = |package: &str, path: &str| !is_it(package, &path.replace('\\', "/"));
        for nodes in [&mut self.nodes, &mut self.sources] {
            nodes.retain(|_, node| stays(&node.package_name, &node.original_file_path));
        }
        self.macros.retain(|_, own| stays(&own.package_name, &own.original_file_path));
        for readers in [&mut self.exposures, &mut self.metrics, &mut self.semantic_models, &mut self.unit_tests] {
            readers.retain(|_, node| {
                node["package_name"]
                    .as_str()
                    .zip(node["original_file_path"].as_str())
                    .is_none_or(|(package, path)| stays(package, path))
            });
        }
    }

    /// The ids of the nodes that the two do not share.
    pub fn differences<'m>(&'m self, other: &'m Self) -> impl Iterator<Item = &'m str> {
        type ById<T> = BTreeMap<String, Arc<T>>;
        fn unshared<'m, T>((a, b): (&'m ById<T>, &'m ById<T>)) -> impl Iterator<Item = &'m str> {
            a.keys()
                .chain(b.keys())
                .filter(|id| !a.get(*id).zip(b.get(*id)).is_some_and(|(a, b)| Arc::ptr_eq(a, b)))
                .map(String::as_str)
        }
        let nodes = [(&self.nodes, &other.nodes), (&self.sources, &other.sources)].into_iter().flat_map(unshared);
        nodes.chain(self.readers().into_iter().zip(other.readers()).flat_map(unshared))
    }
}

impl Node {
    pub fn is_referable(&self) -> bool {
        ["model", "seed", "snapshot"].contains(&self.resource_type.as_str())
    }

    pub fn has_jinja(&self) -> bool {
        self.resource_type != "seed" && self.language != "python"
    }

    pub fn version_text(&self) -> Option<String> {
        (!self.version.is_null()).then(|| self.version.to_string().replace('"', ""))
    }

    /// Whether a `ref()` of this version, or of none, means it.
    pub fn is_version(&self, wanted: Option<&str>) -> bool {
        let latest = self.latest_version.to_string().replace('"', "");
        self.version_text().is_none_or(|own| own == wanted.unwrap_or(&latest))
    }

    pub fn display_name(&self) -> String {
        self.version_text().map_or_else(|| self.name.clone(), |version| format!("{}_v{version}", self.name))
    }

    pub fn table(&self) -> &str {
        if self.alias.is_empty() { &self.name } else { &self.alias }
    }

    pub fn path(&self) -> String {
        self.original_file_path.replace('\\', "/")
    }

    pub fn properties_path(&self) -> Option<String> {
        self.patch_path.split_once("://").map(|(_, path)| path.replace('\\', "/"))
    }
}

impl Macro {
    /// Whether it comes with dbt itself.
    pub fn is_dbts(&self) -> bool {
        self.package_name == "dbt"
    }
}

impl Catalog {
    /// A node's columns in their order, if it has any here.
    pub fn columns(&self, id: &str) -> Option<Vec<&CatalogColumn>> {
        let mut columns: Vec<_> = self.nodes.get(id).or(self.sources.get(id))?.columns.values().collect();
        columns.sort_by_key(|column| column.index);
        (!columns.is_empty()).then_some(columns)
    }
}
