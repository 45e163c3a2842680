//! What dbt itself demands of a model's columns, beyond its SQL binding.

use std::{fmt, mem::discriminant};

use super::delta::Delta;
use crate::{model::*, sql::*};

#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    /// Says how the model and its enforced contract differ.
    Contract(String),
    /// Says which setting cannot be met.
    Setting(String),
    /// An incremental model's new column is NULL in every old row.
    OldRowsNull { old: String, new: String },
}

impl Fault {
    pub fn stops_the_build(&self) -> bool {
        !matches!(self, Self::OldRowsNull { .. })
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Contract(how) => write!(f, "its enforced contract {how}"),
            Self::Setting(how) => f.write_str(how),
            Self::OldRowsNull { old, new } => {
                write!(f, "`{old}` becomes `{new}`, which dbt adds as NULL in every old row, and builds green")
            }
        }
    }
}

/// The faults that the model has afterwards and did not have before.
pub fn faults(before: (&Asset, &Relation), after: (&Asset, &Relation), delta: &Delta) -> Vec<Fault> {
    let Some(node) = &after.0.dbt else { return Vec::new() };
    let mut faults = standing(after);
    if !faults.is_empty() {
        let old = standing(before);
        faults.retain(|fault| !old.contains(fault));
    }
    let earlier = before.0.dbt.iter().flat_map(|earlier| &earlier.snapshot_columns);
    let renamed = earlier
        .zip(&node.snapshot_columns)
        .filter(|(old, new)| !same_name(old, new) && before.1.field(&Name::new(old)).is_some());
    faults.extend(renamed.map(|(old, new)| {
        Fault::Setting(format!("it now calls `{old}` `{new}`, and dbt does not rename a snapshot's columns"))
    }));
    if node.materialized == "incremental" && before.0.is_materialized("incremental") {
        let setting = node.on_schema_change.as_str();
        let refusal = |what: String| {
            Fault::Setting(format!(
                "it is incremental with on_schema_change={setting} and {what}, so it fails until a full refresh"
            ))
        };
        match setting {
            "sync_all_columns" | "append_new_columns" => {
                faults.extend(
                    delta
                        .renamed
                        .iter()
                        .map(|(old, new)| Fault::OldRowsNull { old: old.to_string(), new: new.to_string() }),
                );
            }
            _ => {
                faults.extend(delta.lost().map(|name| refusal(format!("loses `{name}`"))));
                faults.extend(
                    delta.added.iter().filter(|_| setting == "fail").map(|name| refusal(format!("gains `{name}`"))),
                );
            }
        }
    }
    faults
}

/// The fault of a model that names a column which an incremental parent gains in its SQL, and not in its table.
pub fn reads_unbuilt(parent: (&Asset, &Asset), delta: &Delta, column: u64) -> Option<Fault> {
    let (before, after) = parent;
    let ignores = after.dbt.as_ref().is_some_and(|node| node.on_schema_change == "ignore");
    (ignores && before.is_materialized("incremental") && after.is_materialized("incremental") && !delta.is_direct)
        .then_some(())?;
    // The table may have been rebuilt with it already.
    let name = delta.added.iter().find(|name| name.key == column && before.column(&name.text).is_none())?;
    Some(Fault::Setting(format!(
        "it reads `{name}` of {}, which is incremental with on_schema_change=ignore and lacks that column until a full refresh",
        before.name
    )))
}

fn standing((asset, shape): (&Asset, &Relation)) -> Vec<Fault> {
    let Some(node) = &asset.dbt else { return Vec::new() };
    let lacks = |column: &str| {
        shape.field(&Name::new(column)).is_none()
            && (shape.open.is_empty() || shape.gone.iter().any(|gone| gone.name.key == key(column)))
    };
    let required = node.required.iter().filter(|(column, _)| lacks(column));
    let mut faults: Vec<_> = required
        .map(|(column, setting)| Fault::Setting(format!("its {setting} names `{column}`, which it no longer has")))
        .collect();
    let Some(contract) = &node.contract else { return faults };
    for column in contract.iter().filter(|column| !column.name.contains('.')) {
        let promised = column.data_type.as_deref().map_or(Type::Unknown, |text| Type::parse(text, asset.dialect()));
        if lacks(&column.name) {
            faults.push(Fault::Contract(format!("lists `{}`, which it no longer has", column.name)));
        } else if shape.field(&Name::new(&column.name)).is_some_and(|field| differ(field, &promised)) {
            faults.push(Fault::Contract(format!("says that `{}` is {promised}", column.name)));
        }
    }
    let unlisted =
        shape.fields.iter().filter(|field| !contract.iter().any(|column| key(&column.name) == field.name.key));
    faults.extend(unlisted.map(|field| Fault::Contract(format!("does not list `{}`", field.name))));
    faults
}

/// dbt compares the kinds of two types, and not their lengths or precisions.
fn differ(field: &Field, promised: &Type) -> bool {
    let actual = &field.data_type;
    match (actual, promised) {
        _ if actual.family().is_none() || promised.family().is_none() => false,
        // Of an expression's type, only the family is sure.
        _ if !field.retyped => actual.family() != promised.family(),
        (Type::Int(a, _), Type::Int(b, _)) => a != b,
        _ => discriminant(actual) != discriminant(promised),
    }
}
