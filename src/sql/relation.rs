//! The shape of a table or a query, with a fingerprint of where each value comes from.
//!
//! Two bindings give a column the same fingerprint exactly when they compute it the same way from the same inputs.
//! That is how a query that still runs, but now reads something else, is noticed.

use std::{ops::Range, sync::Arc};

use super::{
    name::{Name, mix},
    types::Type,
};
use crate::model::{AssetIndex, Redeclared};

#[derive(Clone, Debug, Default)]
pub struct Relation {
    pub fields: Vec<Field>,
    /// Tables whose columns are not all known, and that may supply any other name.
    pub open: Vec<Open>,
    /// Columns that the change took away.
    pub gone: Vec<Tombstone>,
    /// How many columns the change added, less those it dropped.
    pub growth: i32,
    /// The fingerprint of which rows there are.
    pub rows: u64,
    /// What the change did to a table's keys.
    pub keys: Option<Arc<Redeclared>>,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: Name,
    pub data_type: Type,
    pub value: u64,
    /// The asset's column that it still is, having passed only through stars.
    pub origin: Option<(AssetIndex, u64)>,
    /// Its name matches in any case.
    pub any_case: bool,
    /// The change gave it another type.
    pub retyped: bool,
    pub aggregates: bool,
    /// The change left it `NOT NULL` with no default.
    pub must_be_written: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Open {
    pub asset: Option<AssetIndex>,
    pub value: u64,
}

#[derive(Clone, Debug)]
pub struct Tombstone {
    pub name: Name,
    /// Says what became of it.
    pub fate: Arc<str>,
    /// It was among the known columns, and not merely taken on trust.
    pub was_known: bool,
}

impl Field {
    pub fn new(name: Name, data_type: Type, value: u64) -> Self {
        let (any_case, retyped, aggregates, must_be_written) = (false, false, false, false);
        Self { name, data_type, value, origin: None, any_case, retyped, aggregates, must_be_written }
    }
}

impl Open {
    /// The column that this table is taken to have under a name.
    pub fn field(&self, name: &Name) -> Field {
        let origin = self.asset.map(|asset| (asset, name.key));
        Field { origin, any_case: true, ..Field::new(name.clone(), Type::Unknown, mix(self.value, name.key)) }
    }
}

impl Relation {
    /// A table of which nothing is known.
    pub fn unknown(asset: Option<AssetIndex>, value: u64) -> Self {
        Self { open: vec![Open { asset, value }], rows: value, ..Self::default() }
    }

    /// The column of this name, preferring one that matches in case too.
    pub fn position(&self, name: &Name) -> Option<usize> {
        self.position_within(0..self.fields.len(), name)
    }

    pub(super) fn position_within(&self, places: Range<usize>, name: &Name) -> Option<usize> {
        let mut alike = places.filter(|&place| self.fields[place].name.key == name.key);
        let first = alike.next()?;
        [first].into_iter().chain(alike).find(|&place| self.fields[place].name == *name).or(Some(first))
    }

    pub fn field(&self, name: &Name) -> Option<&Field> {
        self.position(name).map(|position| &self.fields[position])
    }

    /// The fingerprint of a whole row's values.
    pub fn values(&self) -> u64 {
        let known = self.fields.iter().map(|field| field.value);
        let missing = self.gone.iter().filter(|gone| !gone.was_known).map(|gone| gone.name.key);
        known.chain(self.open.iter().map(|open| open.value)).chain(missing).fold(0, mix)
    }

    /// Takes over what a star passes on besides the known columns.
    pub(super) fn absorb(&mut self, other: &Self) {
        for open in &other.open {
            if !self.open.contains(open) {
                self.open.push(*open);
            }
        }
        for gone in &other.gone {
            if !self.gone.iter().any(|known| known.name == gone.name) {
                self.gone.push(gone.clone());
            }
        }
        self.growth = self.growth.saturating_add(other.growth);
    }
}
