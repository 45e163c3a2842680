//! The columns that a node's settings name, and without which dbt cannot build it.

use serde_json::Value;

use super::artifacts::Node;
use crate::model::{
    Dialect::{self, *},
    SNAPSHOT_COLUMNS,
};

pub fn required_columns(node: &Node, dialect: Option<Dialect>) -> Vec<(String, &'static str)> {
    let config = &node.config;
    let is = |materialized| config.materialized == materialized;
    let merges = is("incremental") || is("snapshot");
    // Packages set every platform's options at once, and each adapter ignores the others'.
    let on =
        |dialects: &[Dialect]| (merges || is("table")) && dialect.is_some_and(|dialect| dialects.contains(&dialect));
    let checks_freshness = ["warn_after", "error_after"].iter().any(|limit| !node.freshness[limit]["count"].is_null());
    let loaded_at = Value::from(node.loaded_at_field.as_str());
    let settings = [
        ("unique_key", &config.unique_key, merges),
        ("updated_at", &config.updated_at, is("snapshot")),
        ("check_cols", &config.check_cols, is("snapshot") && config.check_cols != "all"),
        ("merge_update_columns", &config.merge_update_columns, is("incremental")),
        ("event_time", &config.event_time, true),
        ("partition_by", &config.partition_by, on(&[BigQuery, Databricks])),
        ("cluster_by", &config.cluster_by, on(&[BigQuery, Snowflake])),
        ("liquid_clustered_by", &config.liquid_clustered_by, on(&[Databricks])),
        ("sort", &config.sort, on(&[Redshift]) && config.sort != "auto"),
        ("dist", &config.dist, on(&[Redshift]) && !["all", "even", "auto"].iter().any(|style| config.dist == *style)),
        ("indexes", &config.indexes, on(&[Postgres])),
        ("loaded_at_field", &loaded_at, checks_freshness),
    ];
    let applying = settings.into_iter().filter(|(_, _, applies)| *applies);
    applying
        .flat_map(|(setting, value, _)| column_names(value).into_iter().map(move |column| (column, setting)))
        .collect()
}

pub fn snapshot_columns(node: &Node) -> Vec<String> {
    let named = |usual: &str| node.config.snapshot_meta_column_names[usual].as_str().unwrap_or(usual).to_owned();
    SNAPSHOT_COLUMNS.map(named).into()
}

/// The names in a setting that may be a column, an expression, a list, or a map with `field` or `columns`.
pub fn column_names(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => {
            // Text in quotes, a function's name and a cast's type are no columns.
            let outside: String = text.split('\'').step_by(2).collect::<Vec<_>>().join(" ");
            let words = outside.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_' && c != ':');
            let names = words
                .filter(|word| !word.ends_with('('))
                .filter_map(|word| word.split(|c: char| !c.is_alphanumeric() && c != '_').next());
            names.filter(|name| name.starts_with(|c: char| c.is_alphabetic() || c == '_')).map(str::to_owned).collect()
        }
        Value::Array(items) => items.iter().flat_map(column_names).collect(),
        Value::Object(_) => [&value["field"], &value["columns"]].into_iter().flat_map(column_names).collect(),
        _ => Vec::new(),
    }
}
