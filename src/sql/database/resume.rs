//! Carries a history's tables on through a proposal, and says what became of their keys and triggers.

use super::{Database, Stored, of_type};
use crate::model::*;

impl Database {
    /// The tables that DDL made, with none of the views and routines around them.
    pub fn resumed(dialect: Option<Dialect>, graph: &Graph) -> Self {
        let mut database = Self::new(dialect, false);
        for asset in graph.assets().iter().filter(|asset| asset.is_from_ddl && asset.code.is_none()) {
            // DDL's own name is the shortest of those that the sources give.
            let Some(name) = asset.relations.iter().min_by_key(|name| name.0.len()) else { continue };
            let required = asset.declared.not_null.iter().filter(|column| asset.declared.requires(column));
            let table = Stored {
                identity: database.identity(),
                name: name.clone(),
                columns: asset.columns.iter().map(|column| (database.identity(), column.clone())).collect(),
                origin: Some(asset.id.clone()),
                once_required: required.cloned().collect(),
                declared: asset.declared.clone(),
                ..Stored::default()
            };
            database.put(table);
        }
        database
    }

    pub fn knows(&self, table: &RelationName) -> bool {
        self.find(table).is_some()
    }

    pub fn index(&self, name: &RelationName, table: Option<&RelationName>) -> Option<&Index> {
        self.holder_of_index(name, table)?.index(name.last())
    }

    pub fn column_of_type(&self, name: &RelationName) -> Option<(&RelationName, &Column)> {
        self.relations.values().flatten().find_map(|table| {
            let mut columns = table.columns.iter().map(|(_, column)| column);
            Some((&table.name, columns.find(|column| of_type(column, name, self.dialect).is_some())?))
        })
    }

    pub fn function_of(&self, trigger: &str, table: &RelationName) -> Option<RelationName> {
        let mut triggers = self.find(table)?.declared.triggers.iter();
        triggers.find(|own| same_name(&own.name, trigger)).map(|own| own.function.clone())
    }

    /// Each trigger that runs this function, with its table.
    pub fn triggers_running(&self, function: &RelationName) -> Vec<(&str, &RelationName)> {
        let triggers = self.relations.values().flatten().flat_map(|table| {
            let running = table.declared.triggers.iter().filter(|own| own.function.may_be(function));
            running.map(|own| (own.name.as_str(), &table.name))
        });
        triggers.collect()
    }

    pub fn redeclared(&self) -> Vec<Redeclared> {
        let tables = self.relations.values().flatten().filter_map(|table| {
            let is_new = |column: &&String| {
                table.declared.requires(column) && !table.once_required.iter().any(|old| same_name(old, column))
            };
            let required: Vec<_> = table.declared.not_null.iter().filter(is_new).cloned().collect();
            (!required.is_empty() || table.has_lost_index_name).then_some(())?;
            Some(Redeclared {
                table: table.origin.clone()?,
                dropped: table.dropped_keys.clone(),
                old_names: table.old_key_names.clone(),
                kept: table.declared.indexes.clone(),
                required,
                triggers: table.declared.triggers.clone(),
            })
        });
        tables.collect()
    }
}
