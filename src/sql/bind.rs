//! Does to a program what the database would: finds the column behind each name, and the type of each value.
//!
//! Binding never stops at an error, so the same program can be bound before and after a change and the two compared.

mod expr;
mod lookup;
mod query;
mod scope;
mod select;
mod table;
mod typing;
mod write;

use std::sync::Arc;

use super::{
    name::{Name, mix},
    program::{Expr, Item, Position, Program},
    relation::{Field, Relation},
};
use crate::model::{AssetIndex, Clause, Dialect, UseKind};

/// What stands behind one of a program's table names.
#[derive(Clone, Debug)]
pub enum TableInput {
    Present(Arc<Relation>),
    /// Says what became of it.
    Gone(Arc<str>),
}

#[derive(Debug, Default)]
pub struct Binding {
    /// What a script's last statement gives, which is what a function of one query returns.
    pub last_output: Relation,
    pub output: Relation,
    /// The fingerprint of the order of the rows.
    pub order: u64,
    /// The fingerprint of the columns that `DISTINCT` compares only because a star supplied them.
    pub deduplicated: u64,
    pub errors: Vec<BindError>,
    /// The names in procedural code that are neither a column nor one of its variables. They may be parameters.
    pub strays: Vec<BindError>,
    /// Each place that names or passes on an asset's column, if they were asked for.
    pub references: Vec<Reference>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It names a column or table that the change took away.
    Gone,
    /// It may do so: a table whose columns are not known could be the one that it reads.
    MaybeGone,
    /// It names a column that the change took away, and now finds another of that name.
    Rebound,
    /// It names a column that no input is known to have.
    Unresolved,
    Ambiguous,
    /// Its columns no longer line up, by count or position.
    Shape,
    Type,
}

#[derive(Clone, Debug)]
pub struct BindError {
    pub fault: Fault,
    pub message: String,
    pub site: Site,
}

impl BindError {
    /// Keys are not known here, and grouping by one covers all of its table's columns.
    pub fn may_be_excused_by_key(&self) -> bool {
        self.site.clause == Clause::GroupBy && self.site.column.is_none()
    }
}

#[derive(Clone, Debug)]
pub struct Site {
    /// `None` for a star or a table.
    pub column: Option<Name>,
    pub clause: Clause,
    pub kind: UseKind,
    pub at: Position,
    /// It is a whole item of a select list, with no alias.
    pub names_output: bool,
}

#[derive(Clone, Debug)]
pub struct Reference {
    pub asset: AssetIndex,
    /// The key of the asset's column; `None` for a star.
    pub column: Option<u64>,
    pub site: Site,
}

/// More columns than any platform allows a query, which stops CTEs that double at each level.
const WIDEST: usize = 20_000;

/// `inputs` has one entry for each of the program's tables.
pub fn bind(program: &Program, inputs: &[TableInput], keep_references: bool) -> Binding {
    let mut binder = Binder {
        program,
        inputs,
        keep_references,
        ctes: vec![None; program.cte_count],
        columns: lookup::Lookup::default(),
        clause: Clause::Select,
        kind: UseKind::Read,
        is_in_aggregate: false,
        items: &[],
        binding: Binding::default(),
    };
    for (index, statement) in program.statements.iter().enumerate() {
        let earlier = binder.binding.errors.len();
        let output = binder.query(statement, None, None);
        if program.row_fields.contains(&index) {
            let Binding { errors, strays, .. } = &mut binder.binding;
            strays.extend(errors.extract_if(earlier.., |error| error.fault == Fault::Unresolved));
        }
        // A script has no columns of its own, so all that it computes counts as its rows.
        if program.has_variables {
            let rows = [output.rows, output.values()].into_iter().fold(binder.binding.output.rows, mix);
            (binder.binding.output, binder.binding.last_output) = (Relation { rows, ..Relation::default() }, output);
        } else {
            binder.binding.output = output;
        }
    }
    let mut binding = binder.binding;
    if !program.record_fields.is_empty() {
        // A record's field is read from each table or query that shapes it, and is still one place in the code.
        let mut seen = std::collections::BTreeSet::new();
        binding.references.retain(|own| seen.insert((own.site.at, own.asset, own.column)));
    }
    binding.errors.retain(|error| {
        !matches!(error.fault, Fault::Unresolved | Fault::Ambiguous) || !program.record_fields.contains(&error.site.at)
    });
    let is_plain = |name: &Name| name.text.starts_with(char::is_alphabetic) && !program.variables.contains(&name.key);
    let strays = binding
        .errors
        .extract_if(.., |error| program.has_variables && error.fault == Fault::Unresolved)
        .filter(|error| error.site.column.as_ref().is_some_and(is_plain));
    binding.strays.extend(strays);
    binding
}

struct Binder<'a> {
    program: &'a Program,
    inputs: &'a [TableInput],
    keep_references: bool,
    ctes: Vec<Option<Arc<Relation>>>,
    columns: lookup::Lookup,
    clause: Clause,
    kind: UseKind,
    is_in_aggregate: bool,
    /// The list of the innermost `SELECT`.
    items: &'a [Item],
    binding: Binding,
}

impl Binder<'_> {
    fn on(&self, dialects: &[Dialect]) -> bool {
        self.program.dialect.is_some_and(|dialect| dialects.contains(&dialect))
    }

    fn in_clause<T>(&mut self, clause: Clause, bind: impl FnOnce(&mut Self) -> T) -> T {
        let kind = match clause {
            Clause::Join => UseKind::Join,
            Clause::Where | Clause::Having | Clause::Qualify => UseKind::Filter,
            Clause::Insert | Clause::Update => UseKind::Write,
            _ => UseKind::Read,
        };
        let outer = (std::mem::replace(&mut self.clause, clause), std::mem::replace(&mut self.kind, kind));
        let bound = bind(self);
        (self.clause, self.kind) = outer;
        bound
    }

    fn site(&self, column: Option<&Name>, at: Position) -> Site {
        let kind = if column.is_none() && self.clause == Clause::Select { UseKind::Star } else { self.kind };
        let is_bare =
            |item: &Item| matches!(item, Item::Expr { expr: Expr::Column(own), aliased: false, .. } if own.at == at);
        Site {
            column: column.cloned(),
            clause: self.clause,
            kind,
            at,
            names_output: self.clause == Clause::Select && self.items.iter().any(is_bare),
        }
    }

    fn fail(&mut self, fault: Fault, message: String, column: Option<&Name>, at: Position) {
        let site = self.site(column, at);
        self.binding.errors.push(BindError { fault, message, site });
    }

    fn note_column(&mut self, field: &Field, at: Position) {
        if let (true, Some((asset, column))) = (self.keep_references, field.origin) {
            let site = self.site(Some(&field.name), at);
            self.binding.references.push(Reference { asset, column: Some(column), site });
        }
    }

    fn note_star(&mut self, relation: &Relation, at: Position) {
        if !self.keep_references {
            return;
        }
        let known = relation.fields.iter().filter_map(|field| field.origin.map(|(asset, _)| asset));
        let mut assets: Vec<_> = known.chain(relation.open.iter().filter_map(|open| open.asset)).collect();
        assets.sort_unstable();
        assets.dedup();
        for asset in assets {
            let site = self.site(None, at);
            self.binding.references.push(Reference { asset, column: None, site });
        }
    }
}
