//! The paths from a change to its consumers, laid out on a grid. Those that matter least are folded into counts, so that
//! the picture has the same size for ten thousand as for thirty.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::tree::Tree;
use crate::model::*;

/// Up to this many, nothing is folded.
const FEW: usize = 24;
const MOST_SHOWN: usize = 18;
const MOST_SIBLINGS: usize = 5;
const MOST_ROOTS: usize = 6;

pub enum Shape<'r> {
    Change(String),
    Consumer(&'r Impact),
    /// All that is not drawn below a consumer, or below a change.
    Fold(Option<&'r Impact>, Counts),
}

pub struct Node<'r> {
    pub shape: Shape<'r>,
    pub column: usize,
    /// A parent lies between its children, so this may be a half.
    pub row: f32,
    /// Places in the list of nodes.
    pub children: Vec<usize>,
}

pub struct Lineage<'r> {
    pub nodes: Vec<Node<'r>>,
    pub rows: usize,
    /// The consumer that the picture starts from, where it does not start from the change.
    pub focus: Option<&'r Impact>,
    /// All that the picture stands for, worst first.
    pub consumers: Vec<&'r Impact>,
    shown: FxHashSet<&'r str>,
}

impl<'r> Lineage<'r> {
    pub fn new(report: &'r Report, focus: Option<&str>) -> Self {
        let tree = Tree::new(report, usize::MAX);
        let focus = report.impacts.iter().find(|impact| Some(impact.id.as_str()) == focus);
        let mut roots = tree.roots.clone();
        if roots.len() > MOST_ROOTS {
            let others = roots.split_off(MOST_ROOTS - 1);
            roots.push((
                counted(others.len(), "other changed asset"),
                others.into_iter().flat_map(|(_, own)| own).collect(),
            ));
        }
        let nearest: Vec<_> =
            focus.map_or_else(|| roots.iter().flat_map(|(_, own)| own).copied().collect(), |own| vec![own]);
        let mut consumers = tree.with_descendants(&nearest);
        let shown = choose(&tree, &consumers);
        consumers.sort_by_key(|impact| (impact.criticality, impact.effect, impact.hops));
        let mut lineage = Self { nodes: Vec::new(), rows: 0, focus, consumers, shown };
        if let Some(focus) = focus {
            lineage.place(&tree, Shape::Consumer(focus), tree.children(&focus.id), 0);
        }
        for (label, nearest) in roots.into_iter().filter(|_| focus.is_none()) {
            lineage.place(&tree, Shape::Change(label), &nearest, 0);
        }
        lineage
    }

    /// Gives the node's place in the list.
    fn place(&mut self, tree: &Tree<'r>, shape: Shape<'r>, below: &[&'r Impact], column: usize) -> usize {
        let (drawn, folded): (Vec<_>, Vec<_>) = below.iter().partition(|own| self.shown.contains(own.id.as_str()));
        let mut children: Vec<_> = drawn
            .into_iter()
            .map(|own: &Impact| self.place(tree, Shape::Consumer(own), tree.children(&own.id), column + 1))
            .collect();
        match tree.with_descendants(&folded)[..] {
            [] => {}
            [only] => children.push(self.place(tree, Shape::Consumer(only), &[], column + 1)),
            ref hidden => {
                let parent = if let Shape::Consumer(parent) = shape { Some(parent) } else { None };
                children.push(self.place(
                    tree,
                    Shape::Fold(parent, Counts::of(hidden.iter().copied(), 0)),
                    &[],
                    column + 1,
                ));
            }
        }
        let row = match children.first().zip(children.last()) {
            Some((first, last)) => (self.nodes[*first].row + self.nodes[*last].row) / 2.0,
            None => self.rows as f32,
        };
        self.rows += usize::from(children.is_empty());
        self.nodes.push(Node { shape, column, row, children });
        self.nodes.len() - 1
    }
}

/// The ids to draw: the critical, the broken, and those with most below them, each with the path to it.
fn choose<'r>(tree: &Tree<'r>, consumers: &[&'r Impact]) -> FxHashSet<&'r str> {
    if consumers.len() <= FEW {
        return consumers.iter().map(|own| own.id.as_str()).collect();
    }
    let (mut weights, mut parents) = (FxHashMap::<&str, usize>::default(), FxHashMap::default());
    for impact in consumers.iter().rev() {
        let children = tree.children(&impact.id);
        parents.extend(children.iter().map(|child| (child.id.as_str(), *impact)));
        weights.insert(&impact.id, 1 + children.iter().map(|child| weights[child.id.as_str()]).sum::<usize>());
    }
    let mut ranked = consumers.to_vec();
    ranked.sort_by_key(|own| (own.criticality, own.kind.is_check(), own.effect, Reverse(weights[own.id.as_str()])));
    let (mut shown, mut siblings) = (FxHashSet::default(), FxHashMap::<&str, usize>::default());
    for impact in ranked {
        let path = std::iter::successors(Some(impact), |own| parents.get(own.id.as_str()).copied());
        let path: Vec<_> = path.take_while(|own| !shown.contains(own.id.as_str())).take(MOST_SHOWN + 1).collect();
        let has_room =
            path.last().is_some_and(|top| siblings.get(top.via.as_str()).is_none_or(|count| *count < MOST_SIBLINGS));
        if has_room && shown.len() + path.len() <= MOST_SHOWN {
            for step in path {
                *siblings.entry(&step.via).or_default() += 1;
                shown.insert(step.id.as_str());
            }
        }
    }
    shown
}
