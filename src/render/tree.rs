//! The consumers of a report, arranged by the path along which the change reaches each.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Impact, Report, Subject};

pub struct Tree<'r> {
    /// The label of each place where the change starts, and its nearest consumers.
    pub roots: Vec<(String, Vec<&'r Impact>)>,
    children: FxHashMap<&'r str, Vec<&'r Impact>>,
}

/// A consumer, in the order that a tree is read from top to bottom.
pub struct Branch<'r> {
    pub impact: &'r Impact,
    /// For it and each ancestor, outermost first, whether it is the last of its parent's.
    pub is_last: Vec<bool>,
}

impl<'r> Tree<'r> {
    /// Holds the `most` worst consumers, and those on the way to them.
    pub fn new(report: &'r Report, most: usize) -> Self {
        let by_id: FxHashMap<_, _> = report.impacts.iter().map(|impact| (impact.id.as_str(), impact)).collect();
        // Hops fall towards the root, so a cycle cannot be followed for ever.
        let parent =
            |impact: &Impact| by_id.get(impact.via.as_str()).copied().filter(|parent| parent.hops < impact.hops);
        let mut shown = FxHashSet::default();
        for impact in &report.impacts {
            if shown.len() >= most {
                break;
            }
            for step in std::iter::successors(Some(impact), |impact| parent(impact)) {
                if !shown.insert(step.id.as_str()) {
                    break;
                }
            }
        }
        let mut tree = Self { roots: Vec::new(), children: FxHashMap::default() };
        for impact in report.impacts.iter().filter(|impact| shown.contains(impact.id.as_str())) {
            match parent(impact) {
                Some(parent) => tree.children.entry(&parent.id).or_default().push(impact),
                None => tree.add_to_root(report, impact),
            }
        }
        tree
    }

    fn add_to_root(&mut self, report: &Report, impact: &'r Impact) {
        let own = report.subjects.iter().filter(|subject| subject.id == impact.via).take(3);
        let label = Some(own.map(Subject::describe).collect::<Vec<_>>().join("; ")).filter(|label| !label.is_empty());
        let label = label.unwrap_or_else(|| report.title());
        match self.roots.iter_mut().find(|(known, _)| *known == label) {
            Some((_, nearest)) => nearest.push(impact),
            None => self.roots.push((label, vec![impact])),
        }
    }

    pub fn children(&self, id: &str) -> &[&'r Impact] {
        self.children.get(id).map_or(&[], Vec::as_slice)
    }

    /// These consumers and all below them, each before its children.
    pub fn with_descendants(&self, nearest: &[&'r Impact]) -> Vec<&'r Impact> {
        let (mut all, mut next) = (nearest.to_vec(), 0);
        while let Some(impact) = all.get(next) {
            all.extend(self.children(&impact.id));
            next += 1;
        }
        all
    }

    /// These consumers and all below them.
    pub fn branches(&self, nearest: &[&'r Impact]) -> Vec<Branch<'r>> {
        let below = |children: &[&'r Impact], above: &[bool]| {
            let branches = children
                .iter()
                .enumerate()
                .rev()
                .map(|(index, impact)| Branch { impact, is_last: [above, &[index + 1 == children.len()]].concat() });
            branches.collect::<Vec<_>>()
        };
        let (mut pending, mut branches) = (below(nearest, &[]), Vec::new());
        while let Some(branch) = pending.pop() {
            pending.extend(below(self.children(&branch.impact.id), &branch.is_last));
            branches.push(branch);
        }
        branches
    }
}
