//! Indexes the wide relations that a query asks for many names.

use std::{ops::Range, sync::Arc};

use rustc_hash::FxHashMap;

use crate::sql::{
    finder::{NARROW, Places},
    relation::Relation,
};

/// An index costs about as much as this many searches.
const FEW_NAMES: usize = 16;
const MOST_INDEXED: usize = 64;

/// Both maps go by a relation's address.
#[derive(Default)]
pub struct Lookup {
    asked: FxHashMap<*const Relation, usize>,
    /// Holding a relation keeps it as it is, and where it is.
    indexed: FxHashMap<*const Relation, (Arc<Relation>, Places)>,
}

impl Lookup {
    /// A stretch of the relation's columns that holds all those with this key.
    pub fn places(&mut self, relation: &Arc<Relation>, key: u64) -> Range<usize> {
        let (address, all) = (Arc::as_ptr(relation), 0..relation.fields.len());
        if all.len() <= NARROW {
            return all;
        }
        if let Some((_, places)) = self.indexed.get(&address) {
            return places.of(key);
        }
        let asked = self.asked.entry(address).or_default();
        *asked += 1;
        if *asked > FEW_NAMES {
            *asked = 0;
            if self.indexed.len() == MOST_INDEXED {
                self.indexed.clear();
            }
            self.indexed.insert(address, (relation.clone(), Places::new(relation)));
        }
        all
    }
}
