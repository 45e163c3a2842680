//! Keeps a table's keys, defaults and NOT NULLs in step with its alterations.

use super::Stored;
use crate::{
    model::*,
    sql::ddl::{Alteration, Declaration},
};

fn set(names: &mut Vec<String>, name: &str, holds: bool) {
    names.retain(|own| !same_name(own, name));
    names.extend(holds.then(|| name.to_owned()));
}

impl Stored {
    /// Comes before the alteration is made to the columns.
    pub(super) fn declare(&mut self, alteration: &Alteration, dialect: Option<Dialect>) {
        match alteration {
            Alteration::AddColumn(added) if self.column(&added.name).is_none() => {
                set(&mut self.declared.not_null, &added.name, added.is_not_null);
                set(&mut self.declared.unfilled, &added.name, !added.is_filled);
            }
            Alteration::DropColumn(column) => {
                let is_on_it = |index: &&Index| index.columns.iter().any(|own| same_name(own, column));
                let names: Vec<_> = self.declared.indexes.iter().filter(is_on_it).map(|own| own.name.clone()).collect();
                names.iter().for_each(|name| self.drop_index(name));
                let Declared { not_null, unfilled, removed, .. } = &mut self.declared;
                [not_null, unfilled, &mut self.once_required].into_iter().for_each(|names| set(names, column, false));
                removed.push(column.clone());
            }
            Alteration::RenameColumn { column, to } => {
                let Declared { indexes, not_null, unfilled, removed, .. } = &mut self.declared;
                let indexed = indexes.iter_mut().chain(&mut self.dropped_keys).flat_map(|index| &mut index.columns);
                let names = indexed.chain(not_null).chain(unfilled).chain(&mut self.once_required);
                names.filter(|name| same_name(name, column)).for_each(|name| name.clone_from(to));
                removed.push(column.clone());
            }
            Alteration::SetNotNull(column) => set(&mut self.declared.not_null, column, true),
            Alteration::DropConstraint(name) => self.drop_index(name),
            Alteration::Declare(Declaration::NotNull(column, holds)) => {
                set(&mut self.declared.not_null, column, *holds)
            }
            Alteration::Declare(Declaration::Filled(column, holds)) => set(&mut self.declared.unfilled, column, !holds),
            Alteration::Declare(Declaration::RenameIndex { name, to }) => self.rename_index(name, to),
            Alteration::Declare(Declaration::AdoptIndex { name, to, kind }) => {
                self.rename_index(name, to);
                self.declared.indexes.iter_mut().filter(|own| own.name == *to).for_each(|own| own.kind = *kind);
            }
            Alteration::Declare(Declaration::AddIndex(index)) if self.index(&index.name).is_none() => {
                self.declared.indexes.push(Index { name: self.name_for(index, dialect), ..index.clone() })
            }
            _ => {}
        }
        let existing = match alteration {
            Alteration::RenameColumn { column, .. }
            | Alteration::Retype { column, .. }
            | Alteration::SetNotNull(column)
            | Alteration::Declare(Declaration::NotNull(column, _) | Declaration::Filled(column, _)) => {
                std::slice::from_ref(column)
            }
            Alteration::Declare(Declaration::AddIndex(index)) => &index.columns,
            _ => &[],
        };
        self.declared.is_doubtful |= existing.iter().any(|name| !name.contains('(') && self.column(name).is_none());
    }

    pub(super) fn index(&self, name: &str) -> Option<&Index> {
        self.declared.indexes.iter().find(|index| same_name(&index.name, name))
    }

    pub(super) fn drop_index(&mut self, name: &str) {
        self.has_lost_index_name |= self.index(name).is_some();
        let dropped = self.declared.indexes.extract_if(.., |index| same_name(&index.name, name));
        self.dropped_keys.extend(dropped.filter(|index| index.kind != IndexKind::Plain));
    }

    pub(super) fn rename_index(&mut self, name: &str, to: &str) {
        self.has_lost_index_name |= self.index(name).is_some();
        for index in self.declared.indexes.iter_mut().filter(|index| same_name(&index.name, name)) {
            let old = std::mem::replace(&mut index.name, to.to_owned());
            self.old_key_names
                .extend(matches!(index.kind, IndexKind::UniqueConstraint | IndexKind::PrimaryKey).then_some(old));
        }
    }

    /// An index's own name, or else the one that MySQL or PostgreSQL makes up.
    fn name_for(&self, index: &Index, dialect: Option<Dialect>) -> String {
        let is_mysql = dialect == Some(Dialect::MySql);
        let made_up = |number: usize| {
            if is_mysql {
                let first = index.columns.first().cloned().unwrap_or_default();
                return if number == 0 { first } else { format!("{first}_{}", number + 1) };
            }
            let words = index
                .columns
                .iter()
                .map(|part| part.split('(').next().filter(|word| !word.is_empty()).unwrap_or("expr"));
            let (columns, label) = match index.kind {
                IndexKind::PrimaryKey => (Vec::new(), "pkey"),
                IndexKind::UniqueConstraint => (words.collect(), "key"),
                _ => (words.collect(), "idx"),
            };
            let label = if number == 0 { label.to_owned() } else { format!("{label}{number}") };
            postgres_name(self.name.last().to_owned(), columns.join("_"), &label)
        };
        match index.kind {
            IndexKind::PrimaryKey if is_mysql => "PRIMARY".to_owned(),
            _ if !index.name.is_empty() => index.name.clone(),
            _ => (0..).map(made_up).find(|name| self.index(name).is_none()).unwrap_or_default(),
        }
    }
}

/// PostgreSQL shortens the longer of the two parts until the whole fits.
fn postgres_name(mut table: String, mut columns: String, label: &str) -> String {
    let room = Dialect::Postgres.longest_name() - label.len() - 1 - usize::from(!columns.is_empty());
    while table.len() + columns.len() > room {
        if table.len() > columns.len() { &mut table } else { &mut columns }.pop();
    }
    [&table, &columns, label].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_")
}
