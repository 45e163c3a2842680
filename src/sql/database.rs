//! Replays operations into the tables, views and routines that they leave behind.

mod assets;
mod declare;
mod resume;

use std::collections::{BTreeMap, BTreeSet};

use super::{
    ddl::{Alteration, ColumnDefinition, Definition, ForeignKey, Operation, Read, TableDefinition, Trigger},
    lexer, words,
};
use crate::model::*;

/// What a history of migrations has built.
pub struct Database {
    dialect: Option<Dialect>,
    /// Tables and views by the endings of their names, so that a long history replays in linear time.
    relations: BTreeMap<(String, String), Vec<Stored>>,
    routines: BTreeMap<String, Routine>,
    next_identity: usize,
    touches: usize,
    /// Whether a table that is altered, but was never made here, is taken to exist.
    adopts_tables: bool,
}

#[derive(Default)]
struct Stored {
    /// Stays the same through renames, as each column's does.
    identity: usize,
    /// When it was last made or altered. The latest is meant where a name fits several.
    touched: usize,
    name: RelationName,
    /// In the order of their identities.
    columns: Vec<(usize, Column)>,
    is_open: bool,
    is_temporary: bool,
    file: Option<String>,
    primary_key: Vec<usize>,
    foreign_keys: Vec<StoredKey>,
    view: Option<(Definition, Vec<Seen>)>,
    declared: Declared,
    /// For a table that was resumed: its id, the columns that it required then, and what its keys have lost since.
    origin: Option<String>,
    once_required: Vec<String>,
    dropped_keys: Vec<Index>,
    old_key_names: Vec<String>,
    has_lost_index_name: bool,
}

struct StoredKey {
    name: String,
    columns: Vec<usize>,
    table: usize,
    referenced: Vec<usize>,
    file: Option<String>,
}

/// A table as a view saw it when it was made.
struct Seen {
    identity: usize,
    name: RelationName,
    columns: Vec<(usize, String)>,
}

struct Routine {
    definition: Definition,
    file: Option<String>,
    /// A trigger's table, and the columns that it names.
    attached: Option<(usize, Vec<usize>)>,
}

/// A routine's id: its name without the default schema, so that either spelling finds it.
fn routine_id(name: &RelationName, dialect: Option<Dialect>) -> String {
    let default = dialect.and_then(Dialect::default_schema);
    match name.namespace().last() {
        Some(schema) if !default.is_some_and(|default| same_name(default, schema)) => {
            format!("{schema}.{}", name.last())
        }
        _ => name.last().to_owned(),
    }
}

/// Where a column is of this type, the brackets that make it an array, if any.
fn of_type(column: &Column, name: &RelationName, dialect: Option<Dialect>) -> Option<String> {
    let text = column.data_type.as_deref()?;
    let element = text.trim_end_matches("[]");
    RelationName::parse(element).is(name, dialect).then(|| text[element.len()..].to_owned())
}

fn column_of(added: &ColumnDefinition) -> Column {
    Column::new(&added.name, Some(added.data_type.clone()).filter(|data_type| !data_type.is_empty()))
}

impl Stored {
    fn column(&self, name: &str) -> Option<usize> {
        let exact = self.columns.iter().position(|(_, column)| column.name == name);
        exact.or_else(|| self.columns.iter().position(|(_, column)| same_name(&column.name, name)))
    }

    fn identities(&self, names: &[String]) -> Vec<usize> {
        names.iter().filter_map(|name| Some(self.columns[self.column(name)?].0)).collect()
    }

    fn name_of(&self, identity: usize) -> Option<String> {
        let place = self.columns.binary_search_by_key(&identity, |(own, _)| *own).ok()?;
        Some(self.columns[place].1.name.clone())
    }
}

impl Database {
    pub fn new(dialect: Option<Dialect>, adopts_tables: bool) -> Self {
        Self {
            dialect,
            relations: BTreeMap::new(),
            routines: BTreeMap::new(),
            next_identity: 0,
            touches: 0,
            adopts_tables,
        }
    }

    fn identity(&mut self) -> usize {
        self.next_identity += 1;
        self.next_identity
    }

    /// Those of this last name, in any schema.
    fn called<'s>(&'s self, last: &str) -> impl Iterator<Item = &'s Vec<Stored>> + use<'s> {
        let ends = (last.to_owned(), String::new())..(format!("{last}\0"), String::new());
        self.relations.range(ends).map(|(_, holders)| holders)
    }

    fn find(&self, name: &RelationName) -> Option<&Stored> {
        let (last, schema) = name.ending();
        let default = || self.dialect.and_then(Dialect::default_schema).map(str::to_lowercase);
        let is_it = |stored: &&Stored| stored.name.is(name, self.dialect);
        let Some(schema) = Some(schema).filter(|schema| !schema.is_empty()).or_else(default) else {
            return self.called(&last).flatten().filter(is_it).max_by_key(|stored| stored.touched);
        };
        let endings = [(last.clone(), schema), (last, String::new())];
        let found = endings.iter().filter_map(|ending| self.relations.get(ending)?.iter().rfind(is_it));
        found.max_by_key(|stored| stored.touched)
    }

    fn take(&mut self, name: &RelationName) -> Option<Stored> {
        let (ending, touched) = self.find(name).map(|stored| (stored.name.ending(), stored.touched))?;
        let holders = self.relations.get_mut(&ending)?;
        let index = holders.iter().rposition(|stored| stored.touched == touched)?;
        Some(holders.remove(index))
    }

    fn put(&mut self, stored: Stored) {
        self.touches += 1;
        let touched = self.touches;
        self.relations.entry(stored.name.ending()).or_default().push(Stored { touched, ..stored });
    }

    fn edit(&mut self, name: &RelationName, edit: impl FnOnce(&mut Stored)) {
        if let Some(mut table) = self.take(name) {
            edit(&mut table);
            self.put(table);
        }
    }

    /// An index lies in its table's schema.
    fn holder_of_index(&self, name: &RelationName, table: Option<&RelationName>) -> Option<&Stored> {
        if let Some(table) = table {
            return self.find(table);
        }
        let bare = RelationName(vec![name.last().to_owned()]);
        let has_it =
            |table: &&Stored| table.index(name.last()).is_some() && table.name.renamed(&bare).is(name, self.dialect);
        self.relations.values().flatten().find(has_it)
    }

    /// Notes that something unread may have given columns to the tables that `sql` names, or with no `sql` to any.
    pub fn doubt(&mut self, sql: Option<&str>) {
        let sql = sql.map(str::to_lowercase);
        let words = sql.iter().flat_map(|sql| sql.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let words: Vec<_> = words.collect();
        let named: BTreeSet<_> = words.iter().copied().filter(|word| self.called(word).next().is_some()).collect();
        // Plain DDL changes only what it names.
        let is_plain = words.first().is_some_and(|verb| ["create", "alter", "drop"].contains(verb));
        let may_be_any = named.is_empty() && !is_plain;
        for (_, tables) in
            self.relations.iter_mut().filter(|((name, _), _)| may_be_any || named.contains(name.as_str()))
        {
            tables.iter_mut().for_each(|table| table.declared.is_doubtful = true);
        }
    }

    pub fn apply(&mut self, read: &Read) {
        let file = read.location.file.clone();
        match &read.operation {
            Operation::CreateTable(table) if read.is_conditional && self.find(&table.name).is_some() => {}
            // An edited declaration is compared with what it was, and not run.
            Operation::CreateTable(table) if self.find(&table.name).is_some_and(|known| known.origin.is_some()) => {}
            Operation::CreateTable(table) => self.create(table, file),
            Operation::Define(definition) if definition.kind == AssetKind::View => self.define_view(definition, file),
            Operation::Define(definition) => {
                let attached = definition.trigger.as_ref().and_then(|trigger| {
                    self.find(&trigger.table).map(|table| (table.identity, table.identities(&trigger.columns)))
                });
                if let Some(trigger) = &definition.trigger {
                    let name = definition.name.last();
                    self.edit(&trigger.table, |table| {
                        table.declared.triggers.retain(|own| !same_name(&own.name, name));
                        table.declared.triggers.extend(trigger.function.clone().map(|function| TriggerCall {
                            name: name.to_owned(),
                            function,
                            is_on_insert: trigger.is_on_insert,
                        }));
                    });
                }
                // Triggers on different tables may share a name, with their function too, and so may overloads.
                let variant = match (&attached, &definition.trigger) {
                    (Some((table, _)), _) => format!("on {table}"),
                    (None, Some(trigger)) => format!("on {}", trigger.table),
                    (None, None) => definition.parameters.to_string(),
                };
                let key = format!("{}/{variant}", routine_id(&definition.name, self.dialect).to_lowercase());
                self.routines.insert(key, Routine { definition: Definition::clone(definition), file, attached });
            }
            Operation::AddUnknownColumn => self.doubt(None),
            // The statement ran, so the columns were there.
            Operation::Needs(name, columns)
                if self.find(name).is_some_and(|table| table.identities(columns).len() < columns.len()) =>
            {
                self.edit(name, |table| table.declared.is_doubtful = true);
            }
            Operation::DropRelation { name, .. } => drop(self.take(name)),
            Operation::DropRoutine { name, kind, parameters, cascades, table } => {
                if *cascades && *kind == AssetKind::Function && parameters.is_none_or(|count| count == 0) {
                    self.drop_triggers_running(name);
                }
                self.drop_routine(name, *kind, *parameters, table.as_ref());
            }
            Operation::Object { kind: ObjectKind::Type, from: Some(name), to: Some(to) } => {
                for (_, column) in self.relations.values_mut().flatten().flat_map(|table| &mut table.columns) {
                    if let Some(brackets) = of_type(column, name, self.dialect) {
                        column.data_type = Some(format!("{to}{brackets}"));
                    }
                }
            }
            Operation::MoveIndex { name, table, to } => {
                if let Some(holder) = self.holder_of_index(name, table.as_ref()).map(|holder| holder.name.clone()) {
                    self.edit(&holder, |holder| match to {
                        Some(to) => holder.rename_index(name.last(), to),
                        None => holder.drop_index(name.last()),
                    });
                }
            }
            Operation::RenameRelation { name, to } => {
                if let Some(stored) = self.take(name) {
                    self.put(Stored { name: to.clone(), ..stored });
                }
            }
            Operation::Alter(name, alteration) => {
                let is_evidence = !read.is_conditional && !matches!(alteration, Alteration::Declare(_));
                let adopted = (self.adopts_tables && is_evidence).then(|| Stored {
                    name: name.clone(),
                    is_open: true,
                    file: file.clone(),
                    ..Stored::default()
                });
                if let Some(mut table) = self.take(name).or(adopted) {
                    if table.identity == 0 {
                        table.identity = self.identity();
                    }
                    self.alter(&mut table, alteration, file);
                    self.put(table);
                }
            }
            _ => {}
        }
    }

    fn drop_routine(
        &mut self,
        name: &RelationName,
        kind: AssetKind,
        parameters: Option<usize>,
        table: Option<&RelationName>,
    ) {
        let id = routine_id(name, self.dialect).to_lowercase();
        let on = table.and_then(|table| self.find(table)).map(|table| table.identity);
        let is_it = |routine: &Routine| {
            (routine.definition.kind == AssetKind::Trigger) == (kind == AssetKind::Trigger)
                && on.is_none_or(|on| routine.attached.as_ref().is_none_or(|(own, _)| *own == on))
        };
        let named = self.routines.range(format!("{id}/")..format!("{id}0")).filter(|(_, routine)| is_it(routine));
        if let Some((key, _)) = named.max_by_key(|(_, routine)| Some(routine.definition.parameters) == parameters) {
            self.routines.remove(&key.clone());
        }
        if let Some(table) = table {
            self.edit(table, |table| table.declared.triggers.retain(|own| !same_name(&own.name, name.last())));
        }
    }

    fn drop_triggers_running(&mut self, function: &RelationName) {
        for table in self.relations.values_mut().flatten() {
            table.declared.triggers.retain(|own| !own.function.may_be(function));
        }
        let runs_it = |trigger: &Trigger| trigger.function.as_ref().is_some_and(|runs| runs.may_be(function));
        self.routines.retain(|_, routine| !routine.definition.trigger.as_ref().is_some_and(runs_it));
    }

    fn create(&mut self, definition: &TableDefinition, file: Option<String>) {
        let (name, is_temporary) = (definition.name.clone(), definition.is_temporary);
        let earlier = if is_temporary { None } else { self.take(&name) };
        let mut table = Stored {
            identity: self.identity(),
            name,
            is_open: definition.is_open,
            is_temporary,
            file: file.clone(),
            ..Stored::default()
        };
        let mut columns = Vec::new();
        for like in &definition.like {
            let like = self.find(like);
            table.is_open |= like.is_none_or(|like| like.is_open || like.view.is_some());
            table.declared.is_doubtful |= like.is_some_and(|like| like.declared.is_doubtful);
            columns.extend(like.iter().flat_map(|like| &like.columns).map(|(_, column)| column.clone()));
        }
        table.columns = columns.into_iter().map(|column| (self.identity(), column)).collect();
        // Each column is not added as `ALTER` adds it, which looks through all the others.
        let mut names: BTreeSet<_> = table.columns.iter().map(|(_, column)| column.name.to_lowercase()).collect();
        for added in definition.columns.iter().filter(|added| names.insert(added.name.to_lowercase())) {
            table.declared.not_null.extend(added.is_not_null.then(|| added.name.clone()));
            table.declared.unfilled.extend((!added.is_filled).then(|| added.name.clone()));
            table.columns.push((self.identity(), column_of(added)));
        }
        for alteration in &definition.constraints {
            self.alter(&mut table, alteration, file.clone());
        }
        // A second definition with no drop between is a dump or a file out of order, and either may be the stale one.
        let had_more = earlier
            .iter()
            .flat_map(|earlier| &earlier.columns)
            .any(|(_, old)| !names.contains(&old.name.to_lowercase()));
        table.declared.is_doubtful |= had_more || definition.inherits;
        self.put(table);
    }

    fn alter(&mut self, table: &mut Stored, alteration: &Alteration, file: Option<String>) {
        table.declare(alteration, self.dialect);
        match alteration {
            Alteration::AddColumn(added) if table.column(&added.name).is_none() => {
                table.columns.push((self.identity(), column_of(added)));
            }
            Alteration::DropColumn(name) => {
                if let Some((identity, _)) = table.column(name).map(|index| table.columns.remove(index)) {
                    table.foreign_keys.retain(|key| !key.columns.contains(&identity));
                }
            }
            Alteration::RenameColumn { column, to } => match (table.column(column), &mut table.view) {
                (Some(index), _) => table.columns[index].1.name.clone_from(to),
                (None, Some((view, _))) => view.renamed_outputs.push((column.clone(), to.clone())),
                (None, None) => table.columns.push((self.identity(), Column::new(to, None))),
            },
            Alteration::Retype { column, to, .. } => match table.column(column) {
                Some(index) => table.columns[index].1.data_type = Some(to.clone()),
                None => table.columns.push((self.identity(), Column::new(column, Some(to.clone())))),
            },
            Alteration::AddPrimaryKey(columns) => table.primary_key = table.identities(columns),
            Alteration::AddForeignKey(key) => table.foreign_keys.extend(self.foreign_key(table, key, file)),
            Alteration::DropConstraint(name) => table.foreign_keys.retain(|key| !same_name(&key.name, name)),
            Alteration::AddColumn(_) | Alteration::SetNotNull(_) | Alteration::Declare(_) => {}
        }
    }

    fn foreign_key(&self, table: &Stored, key: &ForeignKey, file: Option<String>) -> Option<StoredKey> {
        let target = if key.table.is(&table.name, self.dialect) { table } else { self.find(&key.table)? };
        Some(StoredKey {
            // PostgreSQL's name for a key that was given none.
            name: key.name.clone().unwrap_or_else(|| format!("{}_{}_fkey", table.name.last(), key.columns.join("_"))),
            columns: table.identities(&key.columns),
            table: target.identity,
            referenced: if key.referenced.is_empty() {
                target.primary_key.clone()
            } else {
                target.identities(&key.referenced)
            },
            file,
        })
    }

    fn define_view(&mut self, definition: &Definition, file: Option<String>) {
        let identity = self.take(&definition.name).map(|earlier| earlier.identity).unwrap_or_else(|| self.identity());
        let named = words::tables(&lexer::tokens(&definition.body, self.dialect), self.dialect);
        let seen = named.into_iter().filter_map(|(name, _)| {
            let table = self.find(&name)?;
            let columns = table.columns.iter().map(|(identity, column)| (*identity, column.name.clone())).collect();
            Some(Seen { identity: table.identity, name, columns })
        });
        let view = Some((definition.clone(), seen.collect()));
        self.put(Stored { identity, name: definition.name.clone(), is_open: true, file, view, ..Stored::default() });
    }
}
