use std::{collections::BTreeMap, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Code, Declared, Dialect, Gap, RelationName, named, same_name};

named! {
    #[derive(Default)]
    pub enum AssetKind {
        #[default]
        Table = "table",
        View = "view",
        Source = "source",
        Seed = "seed",
        Model = "model",
        Snapshot = "snapshot",
        Test = "test",
        Exposure = "exposure",
        SemanticModel = "semantic_model",
        Metric = "metric",
        Function = "function",
        Procedure = "procedure",
        Trigger = "trigger",
        ForeignKey = "foreign_key",
        Script = "script",
        Query = "query",
        Job = "job",
        Chart = "chart",
        Dashboard = "dashboard",
        MlFeature = "ml_feature",
        MlModel = "ml_model",
        MlModelGroup = "ml_model_group",
        Assertion = "assertion",
        Other = "other",
    }
}

impl AssetKind {
    /// A check or a saved query produces nothing, so it is hurt only when it cannot run.
    pub fn is_check(self) -> bool {
        matches!(self, Self::Test | Self::Assertion | Self::ForeignKey | Self::Query)
    }

    pub fn is_routine(self) -> bool {
        matches!(self, Self::Function | Self::Procedure)
    }
}

/// Anything that holds data or reads it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Asset {
    /// The URN where DataHub knows the asset, else the dbt unique id, else the qualified name.
    pub id: String,
    pub aliases: Vec<String>,
    pub name: String,
    pub kind: AssetKind,
    pub platform: Option<String>,
    /// The names under which SQL reads it, the most exact first.
    pub relations: Vec<RelationName>,
    /// Other names that people call it by, such as `package.model`.
    pub nicknames: Vec<RelationName>,
    pub columns: Vec<Column>,
    pub columns_known: ColumnsKnown,
    pub code: Option<Arc<Code>>,
    /// Why there is no code to read, where some exists.
    pub unreadable: Option<String>,
    /// Ids of what it is recorded to read.
    pub parents: Vec<String>,
    pub column_edges: Vec<ColumnEdge>,
    /// `column_edges` names every column that it needs, filters included.
    pub column_edges_complete: bool,
    /// The table that a trigger or a foreign key is part of, and goes with.
    pub part_of: Option<PartOf>,
    pub file: Option<String>,
    /// A migration or a script made it.
    pub is_from_ddl: bool,
    pub declared: Declared,
    pub presence: Presence,
    /// What keeps a change to it from being judged in full.
    pub caveat: Option<Gap>,
    pub dbt: Option<DbtNode>,
    pub governance: Governance,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    #[default]
    Live,
    /// It was seen in a log, and may never run again.
    Observed,
    /// A soft-deleted asset or a job's past run: lineage passes through it, and nobody owns its fate.
    Conduit,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ColumnsKnown {
    /// There may be more than those listed.
    #[default]
    Partly,
    /// All are listed, but a catalog may have changed their case.
    IgnoringCase,
    Exactly,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type", default, skip_serializing_if = "Option::is_none")]
    pub data_type: Option<String>,
    /// Tags and glossary terms.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
}

impl Column {
    pub fn new(name: impl Into<String>, data_type: Option<String>) -> Self {
        Self { name: name.into(), data_type, tags: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PartOf {
    pub table: String,
    pub columns: Vec<String>,
}

/// A recorded flow from a parent's column.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ColumnEdge {
    pub parent: Arc<str>,
    pub column: String,
    /// The column that it feeds, if it feeds one.
    pub output: Option<String>,
}

/// The usual names of the columns that dbt adds to a snapshot. Only some snapshots have the last.
pub const SNAPSHOT_COLUMNS: [&str; 5] =
    ["dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to", "dbt_is_deleted"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DbtNode {
    pub unique_id: String,
    pub materialized: String,
    /// The columns of an enforced contract.
    pub contract: Option<Vec<Column>>,
    /// Output columns that a setting names, each with that setting.
    pub required: Vec<(String, &'static str)>,
    pub on_schema_change: String,
    /// The columns that dbt adds to a snapshot, under the names that it gives them.
    pub snapshot_columns: Vec<String>,
    /// The columns that a source's YAML lists.
    pub described: Vec<String>,
    /// The YAML file that describes it.
    pub properties_file: Option<String>,
    /// For a generic test, the id and the column that it is listed under.
    pub tested_column: Option<(String, String)>,
}

/// What people have recorded about an asset.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Governance {
    pub owners: Vec<String>,
    pub tags: Vec<String>,
    pub terms: Vec<String>,
    /// Its domain, and structured and custom properties.
    pub properties: BTreeMap<String, String>,
    /// An ML model that serves, or is registered as, production.
    pub in_production: bool,
    pub has_contract: bool,
    pub last_ingested: Option<jiff::civil::Date>,
}

impl Asset {
    pub fn ids(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.id).chain(&self.aliases)
    }

    pub fn urns(&self) -> impl Iterator<Item = &String> {
        self.ids().filter(|id| id.starts_with("urn:li:"))
    }

    pub fn dialect(&self) -> Option<Dialect> {
        self.platform.as_deref().and_then(Dialect::of_platform)
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        let exact = self.columns.iter().find(|column| column.name == name);
        exact.or_else(|| self.columns.iter().find(|column| same_name(&column.name, name)))
    }

    /// Whether it holds rows that nothing can build again.
    pub fn stores_data(&self) -> bool {
        matches!(self.kind, AssetKind::Table | AssetKind::Source | AssetKind::Snapshot)
            || self.is_materialized("incremental")
    }

    pub fn is_materialized(&self, how: &str) -> bool {
        self.dbt.as_ref().is_some_and(|dbt| dbt.materialized == how)
    }
}

/// Whether a tag or a glossary term marks personal data.
pub fn marks_personal_data(tag: &str) -> bool {
    let mut words = tag.split(|c: char| !c.is_alphanumeric());
    words.any(|word| ["pii", "phi", "gdpr", "personal", "sensitive"].iter().any(|mark| word.eq_ignore_ascii_case(mark)))
}
