//! What DDL says of a table besides the names and types of its columns.

use super::{RelationName, same_name};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Declared {
    /// In the order that they were made.
    pub indexes: Vec<Index>,
    pub not_null: Vec<String>,
    /// The columns that are known to have no default, identity or expression.
    pub unfilled: Vec<String>,
    pub triggers: Vec<TriggerCall>,
    /// The names that its columns have lost to a drop or a rename.
    pub removed: Vec<String>,
    /// There are signs that something outside the history has given it columns.
    pub is_doubtful: bool,
}

/// A trigger that runs a function.
#[derive(Clone, Debug, PartialEq)]
pub struct TriggerCall {
    pub name: String,
    pub function: RelationName,
    pub is_on_insert: bool,
}

/// An index, or a key that has one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Index {
    /// Empty until the platform's rule has named it.
    pub name: String,
    /// An expression stands as its text.
    pub columns: Vec<String>,
    pub kind: IndexKind,
    pub is_partial: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IndexKind {
    #[default]
    Plain,
    Unique,
    UniqueConstraint,
    PrimaryKey,
}

/// What a proposal makes of one table's declarations. Columns have the names that hold afterwards.
#[derive(Clone, Debug, Default)]
pub struct Redeclared {
    /// The table's id before the proposal.
    pub table: String,
    /// The unique keys that it drops.
    pub dropped: Vec<Index>,
    /// The names that unique keys have lost to a rename.
    pub old_names: Vec<String>,
    /// The indexes that there are afterwards.
    pub kept: Vec<Index>,
    /// The columns that an insert could omit before, and cannot afterwards.
    pub required: Vec<String>,
    pub triggers: Vec<TriggerCall>,
}

impl Declared {
    /// Whether an insert fails without a value for this column.
    pub fn requires(&self, column: &str) -> bool {
        [&self.not_null, &self.unfilled].iter().all(|names| names.iter().any(|name| same_name(name, column)))
    }
}

impl Index {
    /// Whether it makes exactly these columns unique, in any order.
    pub fn is_key_on(&self, columns: &[&str]) -> bool {
        self.kind != IndexKind::Plain
            && self.columns.iter().all(|own| columns.iter().any(|column| same_name(own, column)))
            && columns.iter().all(|column| self.columns.iter().any(|own| same_name(own, column)))
    }
}

impl Redeclared {
    pub fn takes_keys(&self) -> bool {
        !self.dropped.is_empty() || !self.old_names.is_empty()
    }

    /// The dropped key on these columns, where no other takes its place.
    pub fn lost_key(&self, columns: &[&str], may_be_partial: bool) -> Option<&Index> {
        let serves = |index: &&Index| index.is_key_on(columns) && (may_be_partial || !index.is_partial);
        self.dropped.iter().find(serves).filter(|_| !self.kept.iter().any(|index| serves(&index)))
    }

    /// Whether a constraint had this name, and none has it afterwards.
    pub fn loses_name(&self, name: &str) -> bool {
        self.dropped.iter().map(|index| &index.name).chain(&self.old_names).any(|old| same_name(old, name))
            && !self.kept.iter().any(|index| index.kind != IndexKind::Unique && same_name(&index.name, name))
    }
}
