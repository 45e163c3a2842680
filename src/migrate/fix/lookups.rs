//! What is looked up in a brief for each consumer, of which there may be thousands.

use std::{cell::RefCell, ops::Deref, rc::Rc};

use rustc_hash::FxHashMap;

use super::file::File;
use crate::{migrate::Brief, model::*};

pub struct Lookups<'b> {
    brief: &'b Brief<'b>,
    defined: FxHashMap<&'b str, &'b Asset>,
    impacts: FxHashMap<&'b str, &'b Impact>,
    files: RefCell<FxHashMap<String, Option<Rc<File>>>>,
}

impl<'b> Lookups<'b> {
    pub fn new(brief: &'b Brief<'b>) -> Self {
        Self {
            brief,
            defined: brief.proposal.definitions.iter().rev().map(|asset| (asset.id.as_str(), &**asset)).collect(),
            impacts: brief.report.impacts.iter().map(|impact| (impact.id.as_str(), impact)).collect(),
            files: RefCell::default(),
        }
    }

    /// An asset with the code that the proposal gives it.
    pub fn current(&self, index: AssetIndex) -> &'b Asset {
        let own = &self.brief.baseline.graph[index];
        own.ids().find_map(|id| self.defined.get(id.as_str()).copied()).unwrap_or(own)
    }

    pub fn impact(&self, index: AssetIndex) -> Option<&'b Impact> {
        self.impacts.get(self.baseline.graph[index].id.as_str()).copied()
    }

    pub fn file(&self, path: &str) -> Option<Rc<File>> {
        let read = || (self.read)(path).map(|text| Rc::new(File::new(text)));
        self.files.borrow_mut().entry(path.to_owned()).or_insert_with(read).clone()
    }
}

impl<'b> Deref for Lookups<'b> {
    type Target = Brief<'b>;

    fn deref(&self) -> &Brief<'b> {
        self.brief
    }
}
