//! Finds the names and types that are too long to be real, which a report and a plan would repeat many times.

use super::{Alteration, Migration, Operation, Read};
use crate::model::{LONGEST_NAME, RelationName};

/// An enum of every time zone is half of this.
const LONGEST_TYPE: usize = 25_000;

fn is_long(text: &str) -> bool {
    text.len() > LONGEST_NAME
}

fn is_long_path(name: &RelationName) -> bool {
    name.0.iter().map(|part| part.len() + 1).sum::<usize>() > LONGEST_NAME + 1
}

fn has_long_name(operation: &Operation) -> bool {
    match operation {
        Operation::CreateTable(table) => {
            is_long_path(&table.name) || table.columns.iter().any(|column| is_long(&column.name))
        }
        Operation::Define(defined) => {
            is_long_path(&defined.name) || defined.output_names.iter().any(|name| is_long(name))
        }
        Operation::DropRelation { name, .. }
        | Operation::DropRoutine { name, .. }
        | Operation::Hazard(_, Some(name)) => is_long_path(name),
        Operation::MoveIndex { name, to, .. } => is_long_path(name) || to.as_deref().is_some_and(is_long),
        Operation::Object { from, to, .. } => from.iter().chain(to).any(is_long_path),
        Operation::RenameRelation { name, to } => is_long_path(name) || is_long_path(to),
        Operation::Alter(table, alteration) => {
            is_long_path(table)
                || match alteration {
                    Alteration::AddColumn(added) => is_long(&added.name),
                    Alteration::RenameColumn { column, to } => is_long(column) || is_long(to),
                    Alteration::DropColumn(name)
                    | Alteration::Retype { column: name, .. }
                    | Alteration::SetNotNull(name)
                    | Alteration::DropConstraint(name) => is_long(name),
                    _ => false,
                }
        }
        Operation::UnknownCall(name) => is_long(name),
        _ => false,
    }
}

fn gives_long_type(operation: &Operation) -> bool {
    match operation {
        Operation::Alter(_, Alteration::AddColumn(added)) => added.data_type.len() > LONGEST_TYPE,
        Operation::Alter(_, Alteration::Retype { to, .. }) => to.len() > LONGEST_TYPE,
        _ => false,
    }
}

impl Migration {
    pub fn check_names(&self) -> Result<(), String> {
        self.refuse("name", LONGEST_NAME, has_long_name)
    }

    /// Only for a proposal: a table that exists may have a long struct or enum.
    pub fn check_new_types(&self) -> Result<(), String> {
        self.refuse("type", LONGEST_TYPE, gives_long_type)
    }

    fn refuse(&self, what: &str, limit: usize, is_past: fn(&Operation) -> bool) -> Result<(), String> {
        self.operations.iter().find(|read| is_past(&read.operation)).map_or(Ok(()), |Read { location, .. }| {
            let place = location.place().unwrap_or_default();
            Err(format!("a {what} at {place} is longer than the limit of {limit} bytes"))
        })
    }
}
