//! Which column a name means.

use std::sync::Arc;

use super::{Binder, Fault};
use crate::{
    model::{Clause, Dialect},
    sql::{
        functions::is_pseudo_column,
        name::{Name, mix},
        program::{ColumnRef, Item, Position},
        relation::{Field, Open, Relation, Tombstone},
        types::Type,
    },
};

/// The tables of one `FROM`.
#[derive(Clone, Default)]
pub struct Scope<'p> {
    pub tables: Vec<(&'p [Name], Arc<Relation>)>,
    /// What an unqualified name or a bare star sees: `USING` merges columns, and a semi join hides some.
    pub visible: Vec<Arc<Relation>>,
    pub rows: u64,
}

/// A scope, with the queries around it.
#[derive(Clone, Copy)]
pub struct Env<'e> {
    pub scope: &'e Scope<'e>,
    /// Outputs that a name falls back on.
    pub aliases: &'e [Field],
    pub outer: Option<&'e Env<'e>>,
}

impl<'p> Scope<'p> {
    pub fn of(qualifier: &'p [Name], relation: Arc<Relation>) -> Self {
        Self { rows: relation.rows, tables: vec![(qualifier, relation.clone())], visible: vec![relation] }
    }

    pub fn env<'e>(&'e self, outer: Option<&'e Env<'e>>) -> Env<'e> {
        Env { scope: self, aliases: &[], outer }
    }

    pub fn add(&mut self, other: Self) {
        self.rows = if self.visible.is_empty() { other.rows } else { mix(self.rows, other.rows) };
        self.tables.extend(other.tables);
        self.visible.extend(other.visible);
    }

    pub fn table(&self, qualifier: &[Name]) -> Option<&Arc<Relation>> {
        let agrees =
            |own: &[Name]| !own.is_empty() && own.iter().rev().zip(qualifier.iter().rev()).all(|(a, b)| a.key == b.key);
        // `t.a.b` must not take `a` for a table called `a` in a schema `t` that was never named.
        let fits = |own: &[Name]| {
            qualifier.len() <= own.len()
                || !self.tables.iter().any(|(other, _)| other.last().map(|n| n.key) == Some(qualifier[0].key))
        };
        self.tables.iter().find(|(own, _)| agrees(own) && fits(own)).map(|(_, relation)| relation)
    }

    /// Every visible column, as `*` gives them.
    pub fn flattened(&self) -> Relation {
        let mut all = Relation { rows: self.rows, ..Relation::default() };
        for relation in &self.visible {
            all.fields.extend_from_slice(&relation.fields);
            all.absorb(relation);
        }
        all
    }
}

/// What a search has passed on its way outwards.
#[derive(Default)]
struct Passed<'r> {
    open: Option<&'r Open>,
    open_count: usize,
    tombstone: Option<&'r Tombstone>,
    /// An open table stood nearer than the tombstone.
    shadowed: bool,
}

impl Binder<'_> {
    pub(super) fn same_column(&self, field: &Field, name: &Name) -> bool {
        field.name.key == name.key
            && (field.any_case
                || field.name.text == name.text
                || !self.program.dialect.is_some_and(Dialect::is_case_sensitive))
    }

    /// The column that a reference means, and the struct fields that follow it. A failure is recorded, and gives a
    /// column of unknown type so that it causes no others.
    pub(super) fn resolve<'c>(&mut self, reference: &'c ColumnRef, env: &Env<'_>) -> (Field, &'c [Name]) {
        let parts = &reference.parts[..];
        let mut passed = Passed::default();
        let mut depth = 0;
        'outwards: for env in std::iter::successors(Some(env), |env| env.outer) {
            let mut names_table = false;
            for qualifier in (0..parts.len()).rev() {
                let relations = match qualifier {
                    0 => self
                        .element_named(&parts[0], env.scope)
                        .map_or(env.scope.visible.as_slice(), std::slice::from_ref),
                    _ => match env.scope.table(&parts[..qualifier]) {
                        Some(relation) => std::slice::from_ref(relation),
                        None => continue,
                    },
                };
                let name = &parts[qualifier];
                let aliases = if qualifier == 0 { env.aliases } else { &[] };
                let own = self.among(relations, name, passed.open.is_none().then_some(reference.at));
                if own.is_none() && !names_table {
                    depth = qualifier;
                    passed.note(relations, name);
                }
                if let Some(field) = own.or_else(|| aliases.iter().rfind(|field| self.same_column(field, name))) {
                    if let Some(tombstone) = passed.tombstone {
                        self.rebind(tombstone, field, own.is_none(), reference);
                    }
                    self.note_column(field, reference.at);
                    return (field.clone(), &parts[qualifier + 1..]);
                }
                if qualifier > 0 && (passed.open.is_some() || passed.tombstone.is_some()) {
                    break 'outwards;
                }
                names_table |= qualifier > 0;
            }
            if names_table {
                break;
            }
        }
        (self.fall_back(reference, &parts[depth], &passed, env), &parts[depth + 1..])
    }

    /// On BigQuery the alias of an `UNNEST` hides every column of its name.
    fn element_named<'s>(&self, name: &Name, scope: &'s Scope<'_>) -> Option<&'s Arc<Relation>> {
        let table = self.on(&[Dialect::BigQuery]).then(|| scope.table(std::slice::from_ref(name))).flatten();
        table.filter(|table| table.fields.iter().any(|field| field.name.key == name.key))
    }

    /// A name whose column is gone has found an outer table's column, or an alias.
    fn rebind(&mut self, tombstone: &Tombstone, found: &Field, is_alias: bool, reference: &ColumnRef) {
        let is_own_alias =
            |item: &Item| matches!(item, Item::Expr { name, aliased: true, .. } if name.key == tombstone.name.key);
        let is_refused = match is_alias {
            true => found.aggregates && !matches!(self.clause, Clause::Having | Clause::Qualify | Clause::OrderBy),
            // An aggregate of an outer column belongs to the outer query. DuckDB tries its own aliases first.
            false => self.is_in_aggregate || (self.on(&[Dialect::DuckDb]) && self.items.iter().any(is_own_alias)),
        };
        let (fault, message) = match (tombstone.was_known, is_refused) {
            (false, _) => (Fault::MaybeGone, tombstone.fate.to_string()),
            (true, true) => (Fault::Gone, tombstone.fate.to_string()),
            (true, false) => (Fault::Rebound, format!("{}, so the name silently means another column", tombstone.fate)),
        };
        self.fail(fault, message, Some(&tombstone.name), reference.at);
    }

    /// Two matches are an error `at` a place, unless a nearer table whose columns are not known may be meant.
    fn among<'r>(&mut self, relations: &'r [Arc<Relation>], name: &Name, at: Option<Position>) -> Option<&'r Field> {
        let (mut first, mut second) = (None, None);
        for relation in relations {
            let places = self.columns.places(relation, name.key);
            for field in relation.fields[places].iter().filter(|field| self.same_column(field, name)) {
                second = first;
                first.get_or_insert(field);
            }
        }
        if let (Some(_), Some(at)) = (second, at) {
            self.fail(Fault::Ambiguous, format!("`{name}` is ambiguous: two of its inputs have it"), Some(name), at);
        }
        first
    }

    fn fall_back(&mut self, reference: &ColumnRef, name: &Name, passed: &Passed<'_>, env: &Env<'_>) -> Field {
        let is_bare = reference.parts.len() == 1;
        let has_rows = self.on(&[Dialect::Postgres, Dialect::BigQuery, Dialect::DuckDb]);
        let table = std::iter::successors(Some(env), |env| env.outer).find_map(|env| env.scope.table(&reference.parts));
        if let Some(table) = table.filter(|_| is_bare && has_rows) {
            self.note_star(table, reference.at);
            return whole_row(name.clone(), table);
        }
        if let Some(tombstone) = passed.tombstone {
            let is_sure = !passed.shadowed && (tombstone.was_known || passed.open_count <= 1);
            let fault = if is_sure { Fault::Gone } else { Fault::MaybeGone };
            self.fail(fault, tombstone.fate.to_string(), Some(name), reference.at);
        } else if let Some(open) = passed.open {
            let field = open.field(name);
            self.note_column(&field, reference.at);
            return field;
        } else if !is_pseudo_column(&name.text) {
            let written = reference.parts.iter().map(|part| &*part.text).collect::<Vec<_>>().join(".");
            self.fail(
                Fault::Unresolved,
                format!("none of its inputs has a column `{written}`"),
                Some(name),
                reference.at,
            );
        }
        Field::new(name.clone(), Type::Unknown, name.key)
    }
}

impl<'r> Passed<'r> {
    fn note(&mut self, relations: &'r [Arc<Relation>], name: &Name) {
        if self.tombstone.is_none() {
            self.tombstone =
                relations.iter().flat_map(|relation| &relation.gone).find(|gone| gone.name.key == name.key);
            self.shadowed = self.open.is_some();
        }
        for open in relations.iter().flat_map(|relation| &relation.open) {
            self.open.get_or_insert(open);
            self.open_count += 1;
        }
    }
}

/// A row as one value.
pub fn whole_row(name: Name, relation: &Relation) -> Field {
    let fields = relation.fields.iter().map(|field| (field.name.clone(), field.data_type.clone()));
    let data_type = if relation.open.is_empty() { Type::struct_of(fields) } else { Type::Unknown };
    let names = relation.fields.iter().map(|field| field.name.key);
    Field::new(name, data_type, names.fold(relation.values(), mix))
}
