//! Finds the columns of a wide relation without passing all the others each time.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{
    name::Name,
    relation::{Field, Relation},
};

/// With no more columns than this, an index costs more than it saves.
pub const NARROW: usize = 200;

/// From the first column of each key to the last.
pub struct Places(FxHashMap<u64, Range<usize>>);

impl Places {
    pub fn new(relation: &Relation) -> Self {
        let mut places = FxHashMap::default();
        for (place, field) in relation.fields.iter().enumerate() {
            places.entry(field.name.key).or_insert(place..place).end = place + 1;
        }
        Self(places)
    }

    pub fn of(&self, key: u64) -> Range<usize> {
        self.0.get(&key).cloned().unwrap_or_default()
    }
}

/// A relation that is about to be asked for many names.
pub struct Finder<'r> {
    relation: &'r Relation,
    places: Option<Places>,
}

impl Relation {
    pub fn finder(&self) -> Finder<'_> {
        Finder { relation: self, places: (self.fields.len() > NARROW).then(|| Places::new(self)) }
    }
}

impl<'r> Finder<'r> {
    /// A stretch of the columns that holds all those of this name, in any case.
    pub fn places(&self, name: &Name) -> Range<usize> {
        self.places.as_ref().map_or(0..self.relation.fields.len(), |places| places.of(name.key))
    }

    pub fn position(&self, name: &Name) -> Option<usize> {
        self.relation.position_within(self.places(name), name)
    }

    pub fn field(&self, name: &Name) -> Option<&'r Field> {
        self.position(name).map(|position| &self.relation.fields[position])
    }
}
