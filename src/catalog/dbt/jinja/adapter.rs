//! dbt's `adapter`, `api`, relations and columns. Questions for the warehouse are answered from the catalog, or refused.

use std::{fmt, sync::Arc};

use minijinja::{
    Error, ErrorKind, State, Value,
    value::{Object, ObjectRepr},
};

use super::{Run, context::Arguments, refusal};
use crate::{
    catalog::dbt::artifacts::Node,
    model::{Dialect, same_name},
    sql::{EPHEMERAL_PREFIX, Family, Type},
};

/// An adapter, and those whose macros it inherits.
pub fn lineage(adapter: &str) -> Vec<&str> {
    let parent = [("redshift", "postgres"), ("databricks", "spark"), ("synapse", "fabric"), ("sqlserver", "fabric")];
    [adapter]
        .into_iter()
        .chain(parent.iter().filter(|(child, _)| *child == adapter).map(|(_, parent)| *parent))
        .collect()
}

fn dialect(run: &Run) -> Option<Dialect> {
    Dialect::of_platform(&run.project.manifest.metadata.adapter_type)
}

fn quoted(dialect: Option<Dialect>, name: &str) -> String {
    dialect.filter(|&dialect| dialect != Dialect::MsSql).unwrap_or(Dialect::Postgres).quote(name)
}

#[derive(Clone, Debug)]
pub struct Relation {
    /// The database, the schema and the table. Any may be empty.
    parts: [String; 3],
    dialect: Option<Dialect>,
    is_view: bool,
    is_cte: bool,
}

pub(super) fn relation_of(run: &Run, node: &Node) -> Value {
    let is_cte = node.config.materialized == "ephemeral";
    let parts = [&node.database, &node.schema, node.table()].map(|part| part.trim_matches(['"', '`']).to_owned());
    Value::from_object(Relation { parts, dialect: dialect(run), is_view: node.config.materialized == "view", is_cte })
}

impl Object for Relation {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(match key.as_str()? {
            "database" | "project" => self.parts[0].as_str().into(),
            "schema" | "dataset" => self.parts[1].as_str().into(),
            "identifier" | "name" | "table" => self.parts[2].as_str().into(),
            "type" => if self.is_view { "view" } else { "table" }.into(),
            "is_view" => self.is_view.into(),
            "is_table" => (!self.is_view).into(),
            "is_cte" => self.is_cte.into(),
            // This is how dbt_utils tells a relation from a string.
            "metadata" => Value::from_pairs([("type", "Relation")]),
            _ => return None,
        })
    }

    fn is_true(self: &Arc<Self>) -> bool {
        true
    }

    fn call_method(self: &Arc<Self>, _: &mut State<'_, '_>, method: &str, args: &[Value]) -> Result<Value, Error> {
        let (arguments, mut relation) = (Arguments::of(args), Self::clone(self));
        match method {
            "include" => {
                for (place, part) in ["database", "schema", "identifier"].into_iter().enumerate() {
                    if arguments.get(place, part).is_some_and(|is_kept| !is_kept.is_true()) {
                        relation.parts[place].clear();
                    }
                }
                Ok(Value::from_object(relation))
            }
            "quote" => Ok(Value::from_object(relation)),
            "render" => Ok(Value::from_object(relation).to_string().into()),
            "get" => Ok(self.get_value(&arguments.text(0, "key").into()).unwrap_or_default()),
            _ => Err(ErrorKind::UnknownMethod.into()),
        }
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_cte {
            return write!(f, "{EPHEMERAL_PREFIX}{}", self.parts[2]);
        }
        let spelt = |part: &String| {
            if self.dialect == Some(Dialect::Snowflake) { part.clone() } else { quoted(self.dialect, part) }
        };
        f.write_str(&self.parts.iter().filter(|part| !part.is_empty()).map(spelt).collect::<Vec<_>>().join("."))
    }
}

#[derive(Debug)]
struct Column {
    name: String,
    data_type: String,
    dialect: Option<Dialect>,
}

impl Object for Column {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        match key.as_str()? {
            "name" | "column" => Some(self.name.as_str().into()),
            "dtype" | "data_type" => Some(self.data_type.as_str().into()),
            "quoted" => Some(quoted(self.dialect, &self.name).into()),
            _ => None,
        }
    }

    fn call_method(self: &Arc<Self>, _: &mut State<'_, '_>, method: &str, _: &[Value]) -> Result<Value, Error> {
        let family = Type::parse(&self.data_type, self.dialect).family();
        match method {
            "is_string" => Ok((family == Some(Family::Text)).into()),
            "is_number" => Ok((family == Some(Family::Number)).into()),
            _ => Err(ErrorKind::UnknownMethod.into()),
        }
    }
}

/// The columns that the catalog lists for a table.
fn columns(run: &Run, parts: &[String; 3]) -> Result<Vec<Value>, Error> {
    let (manifest, catalog) = (&run.project.manifest, &run.project.catalog);
    run.notes().reads_warehouse = true;
    let is_it = |node: &Node| same_name(node.table(), &parts[2]) && same_name(&node.schema, &parts[1]);
    let mut named = manifest.nodes.iter().chain(&manifest.sources).filter(|(_, node)| is_it(node));
    let listed = named.find_map(|(id, _)| catalog.columns(id));
    let listed =
        listed.ok_or_else(|| refusal(format!("it asks the warehouse about {}, which catalog.json lacks", parts[2])))?;
    let described = listed.into_iter().map(|own| Column {
        name: own.name.clone(),
        data_type: own.r#type.clone(),
        dialect: dialect(run),
    });
    Ok(described.map(Value::from_object).collect())
}

/// Whether it is a relation whose columns the catalog does not list.
pub(super) fn is_unlisted(run: &Run, relation: &Value) -> bool {
    relation.downcast_object_ref::<Relation>().is_some_and(|relation| columns(run, &relation.parts).is_err())
}

pub(super) fn call(run: &Run, function: &str, arguments: &Arguments<'_>) -> Result<Value, Error> {
    let dialect = dialect(run);
    let named = || {
        let parts = [arguments.text(0, "database"), arguments.text(1, "schema"), arguments.text(2, "identifier")];
        Relation { parts, dialect, is_view: false, is_cte: false }
    };
    let given = || {
        let relation = arguments.get(0, "relation").and_then(|relation| relation.downcast_object::<Relation>());
        relation.map(Arc::unwrap_or_clone).ok_or_else(|| refusal(format!("{function} is given no relation")))
    };
    let existing = |relation: Relation| columns(run, &relation.parts).map(|_| Value::from_object(relation));
    Ok(match function {
        "adapter.quote" => quoted(dialect, &arguments.text(0, "identifier")).into(),
        "adapter.type" => run.project.manifest.metadata.adapter_type.as_str().into(),
        "adapter.get_columns_in_relation" => columns(run, &given()?.parts)?.into(),
        "adapter.get_relation" => existing(named())?,
        "load_relation" => existing(given()?)?,
        "api.Relation.create" => Value::from_object(named()),
        "api.Column.translate_type" => translated(&arguments.text(0, "dtype"), dialect).into(),
        "api.Column.numeric_type" => {
            format!("{}({},{})", arguments.text(0, "dtype"), arguments.text(1, "precision"), arguments.text(2, "scale"))
                .into()
        }
        "run_query" | "statement" | "load_result" => {
            run.notes().reads_warehouse = true;
            return Err(refusal("it runs a query in the warehouse"));
        }
        _ => return Err(refusal(format!("it calls {function}, which only dbt has"))),
    })
}

fn translated(name: &str, dialect: Option<Dialect>) -> &str {
    match (name.to_ascii_lowercase().as_str(), dialect) {
        ("text", Some(Dialect::BigQuery)) => "STRING",
        ("float", Some(Dialect::BigQuery)) => "FLOAT64",
        ("integer", Some(Dialect::BigQuery)) => "INT64",
        ("string", Some(Dialect::BigQuery | Dialect::Databricks)) => name,
        ("string", _) => "TEXT",
        ("integer", _) => "INT",
        _ => name,
    }
}
