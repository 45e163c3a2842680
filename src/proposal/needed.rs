//! The statements that name a column which their table surely lacks when they run.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    model::*,
    sql::{
        ddl::{Alteration, Operation, Read},
        key, names_in,
    },
};

#[derive(Default)]
struct Table {
    /// `None` unless they are known whole.
    columns: Option<FxHashSet<u64>>,
    /// Those that the proposal has dropped or renamed.
    lost: FxHashSet<u64>,
    asset: Option<AssetIndex>,
}

struct Replay<'g> {
    graph: &'g Graph,
    dialect: Option<Dialect>,
    /// By the key of the last part of each name.
    tables: FxHashMap<u64, Vec<(RelationName, Table)>>,
}

/// `is_in_turn` says whether a file runs after the history, and in the order given.
pub fn refusals<'r>(
    reads: impl Iterator<Item = &'r Read>,
    is_in_turn: &dyn Fn(&str) -> bool,
    dialect: Option<Dialect>,
    graph: &Graph,
) -> Vec<Hazard> {
    let (in_turn, others): (Vec<_>, Vec<_>) =
        reads.partition(|read| read.location.file.as_deref().is_none_or(is_in_turn));
    let hides_columns = |read: &&Read| {
        matches!(read.operation, Operation::Unread(_) | Operation::UnknownCall(_) | Operation::AddUnknownColumn)
    };
    if others.iter().any(hides_columns) {
        return Vec::new();
    }
    let reshaped = others.iter().filter_map(|read| match &read.operation {
        Operation::CreateTable(table) => Some(&table.name),
        Operation::Alter(name, _) | Operation::RenameRelation { to: name, .. } => Some(name),
        _ => None,
    });
    let unsure: FxHashSet<_> = reshaped.map(|name| key(name.last())).collect();
    let (mut replay, mut hazards) = (Replay { graph, dialect, tables: FxHashMap::default() }, Vec::new());
    for read in in_turn.into_iter().take_while(|read| !hides_columns(read)) {
        match &read.operation {
            Operation::Needs(table, columns) if !unsure.contains(&key(table.last())) => {
                hazards.extend(columns.iter().find(|column| replay.lacks(table, column)).map(|column| Hazard {
                    kind: HazardKind::Refused(format!("It names {table}.{column}, which is not there when it runs.")),
                    table: Some(table.clone()),
                    location: read.location.clone(),
                }));
            }
            _ => replay.apply(read),
        }
    }
    hazards
}

impl Replay<'_> {
    fn table(&mut self, name: &RelationName) -> &mut Table {
        let (graph, dialect) = (self.graph, self.dialect);
        let namesakes = self.tables.entry(key(name.last())).or_default();
        let place = namesakes.iter().position(|(own, _)| own.is(name, dialect)).unwrap_or_else(|| {
            let asset = match graph.find_relation(name, dialect)[..] {
                // Two spellings may be one table, which has changed under the other.
                [index] if namesakes.iter().all(|(_, other)| other.asset != Some(index)) => Some(index),
                _ => None,
            };
            let whole = asset.map(|index| &graph[index]).filter(|asset| {
                matches!(asset.kind, AssetKind::Table | AssetKind::Source)
                    && asset.columns_known == ColumnsKnown::Exactly
                    && !asset.declared.is_doubtful
            });
            let columns = whole.map(|asset| asset.columns.iter().map(|column| key(&column.name)).collect());
            namesakes.push((name.clone(), Table { columns, asset, ..Table::default() }));
            namesakes.len() - 1
        });
        &mut namesakes[place].1
    }

    fn lacks(&mut self, name: &RelationName, column: &str) -> bool {
        let (graph, wanted) = (self.graph, key(column));
        let table = self.table(name);
        // The database made a view that names both, so the history may have missed the column.
        let may_be_unrecorded = |index: AssetIndex| {
            let views = graph.assets().iter().filter(|asset| asset.is_from_ddl && asset.kind == AssetKind::View);
            !graph[index].declared.removed.iter().any(|removed| key(removed) == wanted)
                && views.filter_map(|view| view.code.as_ref()).any(|code| {
                    [wanted, key(name.last())]
                        .iter()
                        .all(|word| names_in(&code.sql, code.dialect).any(|own| own == *word))
                })
        };
        table.lost.contains(&wanted)
            || (table.columns.as_ref().is_some_and(|columns| !columns.contains(&wanted))
                && !table.asset.is_some_and(may_be_unrecorded))
    }

    fn apply(&mut self, read: &Read) {
        let is_sure = !read.is_conditional;
        match &read.operation {
            Operation::CreateTable(made) => {
                let table = self.table(&made.name);
                let is_whole = is_sure && !made.is_open && made.like.is_empty() && table.asset.is_none();
                let columns = is_whole.then(|| made.columns.iter().map(|column| key(&column.name)).collect());
                *table = Table { columns, ..Table::default() };
            }
            Operation::DropRelation { name, .. } => *self.table(name) = Table::default(),
            Operation::RenameRelation { name, to } => {
                let moved = std::mem::take(self.table(name));
                *self.table(to) = if is_sure { moved } else { Table::default() };
            }
            Operation::Alter(name, Alteration::AddColumn(added)) => self.table(name).gain(&added.name),
            Operation::Alter(name, Alteration::DropColumn(column)) if is_sure => self.table(name).lose(column),
            Operation::Alter(name, Alteration::RenameColumn { column, to }) => {
                if is_sure {
                    self.table(name).lose(column);
                }
                self.table(name).gain(to);
            }
            _ => {}
        }
    }
}

impl Table {
    fn gain(&mut self, column: &str) {
        self.lost.remove(&key(column));
        if let Some(columns) = &mut self.columns {
            columns.insert(key(column));
        }
    }

    fn lose(&mut self, column: &str) {
        self.lost.insert(key(column));
    }
}
