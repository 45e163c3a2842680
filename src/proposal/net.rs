//! Folds a run of operations into its net effect on what existed before, under the names that held then.

use rustc_hash::FxHashMap;

use crate::{
    model::*,
    sql::ddl::{Alteration, Operation, Read},
};

pub struct NetEffect {
    dialect: Option<Dialect>,
    tables: Vec<Table>,
    /// The tables that are still there, by the last part of the name that each has now.
    live: FxHashMap<String, Vec<usize>>,
    hazards: Vec<Hazard>,
    retired: Vec<(AssetKind, RelationName)>,
    /// Counts operations, to keep the changes in the order that they were made.
    clock: usize,
}

/// When and where something was done.
#[derive(Clone)]
struct Mark {
    clock: usize,
    location: Location,
    is_conditional: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Age {
    Old,
    /// Made here with `IF NOT EXISTS`, so it may have been there.
    MaybeNew,
    New,
}

struct Table {
    age: Age,
    was: RelationName,
    now: RelationName,
    renamed: Option<Mark>,
    /// With whether it was dropped as a view.
    dropped: Option<(Mark, bool)>,
    columns: Vec<ColumnFate>,
}

#[derive(Default)]
struct ColumnFate {
    was: String,
    now: String,
    added: Option<(Mark, String)>,
    must_be_written: bool,
    renamed: Option<Mark>,
    retyped: Option<(Mark, String, Option<String>)>,
    made_not_null: Option<Mark>,
    dropped: Option<Mark>,
}

impl NetEffect {
    pub fn new(dialect: Option<Dialect>) -> Self {
        Self {
            dialect,
            tables: Vec::new(),
            live: FxHashMap::default(),
            hazards: Vec::new(),
            retired: Vec::new(),
            clock: 0,
        }
    }

    fn holders(&mut self, name: &RelationName) -> &mut Vec<usize> {
        self.live.entry(name.last().to_lowercase()).or_default()
    }

    fn find(&self, name: &RelationName) -> Option<usize> {
        let is_exact = self.dialect.is_some_and(Dialect::is_case_sensitive);
        let is_it = |&index: &usize| {
            self.tables[index].now.is(name, self.dialect) && (!is_exact || self.tables[index].now.last() == name.last())
        };
        self.live.get(&name.last().to_lowercase())?.iter().copied().rfind(is_it)
    }

    fn add(&mut self, name: &RelationName, age: Age) -> usize {
        let index = self.tables.len();
        self.tables.push(Table {
            age,
            was: name.clone(),
            now: name.clone(),
            renamed: None,
            dropped: None,
            columns: Vec::new(),
        });
        self.holders(name).push(index);
        index
    }

    fn table(&mut self, name: &RelationName) -> usize {
        self.find(name).unwrap_or_else(|| self.add(name, Age::Old))
    }

    fn unlist(&mut self, name: &RelationName) -> usize {
        let index = self.table(name);
        self.holders(name).retain(|&other| other != index);
        index
    }

    pub fn apply(&mut self, read: &Read) {
        self.clock += 1;
        let mark = Mark { clock: self.clock, location: read.location.clone(), is_conditional: read.is_conditional };
        match &read.operation {
            Operation::CreateTable(table) if read.is_conditional && self.find(&table.name).is_some() => {}
            Operation::CreateTable(table) => {
                let was_vacated = self.tables.iter().any(|other| other.was.is(&table.name, self.dialect));
                self.add(
                    &table.name,
                    if read.is_conditional && !table.is_temporary && !was_vacated { Age::MaybeNew } else { Age::New },
                );
            }
            Operation::Define(view) if view.kind == AssetKind::View && self.find(&view.name).is_none() => {
                // A view that is dropped and made again has only been redefined.
                let is_same_view = |table: &Table| {
                    table.dropped.as_ref().is_some_and(|(_, as_view)| *as_view)
                        && table.was.is(&view.name, self.dialect)
                };
                match self.tables.iter().rposition(is_same_view) {
                    Some(index) => {
                        self.tables[index].dropped = None;
                        self.holders(&view.name).push(index);
                    }
                    None => drop(self.add(&view.name, Age::MaybeNew)),
                }
            }
            Operation::DropRelation { name, is_view, .. } => {
                let index = self.unlist(name);
                self.tables[index].dropped = Some((mark, *is_view));
            }
            Operation::RenameRelation { name, to } => {
                let index = self.unlist(name);
                (self.tables[index].now, self.tables[index].renamed) = (to.clone(), Some(mark));
                self.holders(to).push(index);
            }
            Operation::DropRoutine { name, kind, .. } => self.retired.push((*kind, name.clone())),
            Operation::Alter(name, Alteration::DropConstraint(constraint)) => {
                let index = self.table(name);
                let path = self.tables[index].was.0.iter().chain([constraint]).cloned().collect();
                self.retired.push((AssetKind::ForeignKey, RelationName(path)));
            }
            Operation::Alter(_, Alteration::Declare(_)) => {}
            Operation::Alter(name, alteration) => {
                let index = self.table(name);
                let is_required = |hazard: &Hazard| matches!((&hazard.kind, alteration), (HazardKind::NotNullWithoutDefault(column), Alteration::AddColumn(added)) if *column == added.name);
                let must_be_written = self.hazards.last().is_some_and(is_required);
                self.tables[index].alter(alteration, mark, must_be_written, self.dialect);
            }
            Operation::Hazard(kind, name) => {
                let table = name.as_ref().and_then(|name| self.find(name)).map(|index| &self.tables[index]);
                let destroys = matches!(kind, HazardKind::EmptiesTable | HazardKind::DeletesRows);
                // A table that the script has just made has no rows to lose and no users to block.
                if table.is_none_or(|table| table.age == Age::Old || (table.age == Age::MaybeNew && destroys)) {
                    let table = table.map(|table| table.was.clone()).or_else(|| name.clone());
                    self.hazards.push(Hazard { kind: kind.clone(), table, location: read.location.clone() });
                }
            }
            _ => {}
        }
    }

    pub fn finish(self, proposal: &mut Proposal) {
        let mut changes: Vec<_> =
            self.tables.iter().filter(|table| table.age != Age::New).flat_map(Table::changes).collect();
        changes.sort_by_key(|(clock, _)| *clock);
        let mut seen = rustc_hash::FxHashSet::default();
        proposal.changes = changes
            .into_iter()
            .map(|(_, proposed)| proposed)
            .filter(|proposed| seen.insert(proposed.change.clone()))
            .collect();
        proposal.hazards.extend(self.hazards);
        proposal.retired = self.retired;
    }
}

impl Table {
    fn alter(&mut self, alteration: &Alteration, mark: Mark, must_be_written: bool, dialect: Option<Dialect>) {
        let name = match alteration {
            Alteration::AddColumn(added) => &added.name,
            Alteration::DropColumn(column)
            | Alteration::RenameColumn { column, .. }
            | Alteration::Retype { column, .. }
            | Alteration::SetNotNull(column) => column,
            _ => return,
        };
        let is_it = |column: &ColumnFate| {
            if dialect.is_some_and(Dialect::is_case_sensitive) {
                column.now == *name
            } else {
                same_name(&column.now, name)
            }
        };
        let known = self.columns.iter().position(|column| column.dropped.is_none() && is_it(column));
        let index = known.unwrap_or_else(|| {
            self.columns.push(ColumnFate { was: name.clone(), now: name.clone(), ..ColumnFate::default() });
            self.columns.len() - 1
        });
        let column = &mut self.columns[index];
        match alteration {
            Alteration::AddColumn(added) if known.is_none() => {
                (column.added, column.must_be_written) = (Some((mark, added.data_type.clone())), must_be_written)
            }
            Alteration::DropColumn(_) => column.dropped = Some(mark),
            Alteration::RenameColumn { to, .. } => (column.now, column.renamed) = (to.clone(), Some(mark)),
            Alteration::Retype { to, using, .. } => column.retyped = Some((mark, to.clone(), using.clone())),
            Alteration::SetNotNull(_) => column.made_not_null = Some(mark),
            _ => {}
        }
    }

    fn changes(&self) -> Vec<(usize, Proposed)> {
        use ChangeKind::*;
        let change = |mark: &Mark, kind, column: Option<&str>, to: Option<&str>| {
            let change = Change::new(kind, self.was.to_string(), column, to.filter(|to| !to.is_empty()));
            let (relation, location) = (Some(self.was.clone()), Some(mark.location.clone()));
            (
                mark.clock,
                Proposed {
                    relation,
                    location,
                    if_exists: mark.is_conditional || self.age == Age::MaybeNew,
                    ..change.into()
                },
            )
        };
        if let Some((mark, _)) = &self.dropped {
            return vec![change(mark, DropTable, None, None)];
        }
        let mut changes = Vec::new();
        changes.extend(
            self.renamed
                .as_ref()
                .filter(|_| self.now != self.was)
                .map(|mark| change(mark, RenameTable, None, Some(&self.now.to_string()))),
        );
        for column in &self.columns {
            let was = Some(column.was.as_str());
            match (&column.added, &column.dropped) {
                // `ADD COLUMN IF NOT EXISTS` may have found it there.
                (Some((added, _)), Some(mark)) if added.is_conditional => {
                    changes.push(change(&Mark { is_conditional: true, ..mark.clone() }, DropColumn, was, None))
                }
                (Some(_), Some(_)) => {}
                (None, Some(mark)) => changes.push(change(mark, DropColumn, was, None)),
                (Some((mark, data_type)), None) => {
                    let data_type = column.retyped.as_ref().map_or(data_type, |(_, to, _)| to);
                    let (clock, added) = change(mark, AddColumn, Some(&column.now), Some(data_type));
                    changes.push((clock, Proposed { must_be_written: column.must_be_written, ..added }));
                }
                (None, None) => {
                    changes.extend(column.retyped.as_ref().map(|(mark, to, using)| {
                        let (clock, retyped) = change(mark, ChangeType, was, Some(to));
                        (clock, Proposed { conversion: using.clone(), ..retyped })
                    }));
                    changes.extend(
                        column
                            .renamed
                            .as_ref()
                            .filter(|_| column.now != column.was)
                            .map(|mark| change(mark, RenameColumn, was, Some(&column.now))),
                    );
                    changes.extend(column.made_not_null.as_ref().map(|mark| change(mark, SetNotNull, was, None)));
                }
            }
        }
        changes
    }
}
