//! SQL reduced to what binding needs. It is a small fraction of the parser's tree, so a whole project stays in memory.

use rustc_hash::FxHashSet;

use super::{functions::Signature, name::Name, types::Type};
use crate::model::{Dialect, RelationName};

/// A place in the SQL text: both count from 1, the column in characters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

#[derive(Debug, Default)]
pub struct Program {
    pub dialect: Option<Dialect>,
    pub statements: Vec<Query>,
    /// Each table that it names, once. Binding takes one input for each.
    pub tables: Vec<TableName>,
    /// Functions and procedures that it calls and that are not built in.
    pub calls: Vec<String>,
    /// Those of them that it reads as tables.
    pub table_calls: Vec<String>,
    pub unread: Vec<Unread>,
    /// Why nothing of it could be read.
    pub failure: Option<String>,
    /// Procedural code has variables, so a name that is no column is no error.
    pub has_variables: bool,
    /// Keys of the words that procedural code has outside its queries, where variables are declared and set.
    pub(super) variables: FxHashSet<u64>,
    /// The statements that stand for a field of `NEW` or `OLD` which their table must have.
    pub(super) row_fields: Vec<usize>,
    /// Where it names a field of a record, which any one of several queries may have filled.
    pub(super) record_fields: Vec<Position>,
    pub(super) cte_count: usize,
}

impl Program {
    pub fn may_be_variable(&self, name: &Name) -> bool {
        self.variables.contains(&name.key)
    }
}

#[derive(Debug)]
pub struct TableName {
    pub name: RelationName,
    pub at: Position,
    /// It is the table that a trigger is attached to, which the trigger follows under any name.
    pub is_attached: bool,
}

/// A stretch of code that could not be bound, and what it might touch.
#[derive(Debug)]
pub struct Unread {
    pub reason: String,
    pub at: Position,
    /// Indexes into `Program::tables`; `None` for all of them.
    pub tables: Option<Vec<usize>>,
    /// Keys of the words in it; `None` where it may use a column without naming it.
    pub words: Option<FxHashSet<u64>>,
    pub is_dynamic: bool,
}

#[derive(Debug)]
pub struct Query {
    pub ctes: Vec<Cte>,
    pub body: Body,
    pub order_by: Vec<Expr>,
    pub limit: Vec<Expr>,
}

impl From<Body> for Query {
    fn from(body: Body) -> Self {
        Self { ctes: Vec::new(), body, order_by: Vec::new(), limit: Vec::new() }
    }
}

#[derive(Debug)]
pub struct Cte {
    pub index: usize,
    pub columns: Vec<Name>,
    pub query: Query,
    pub at: Position,
}

#[derive(Debug)]
pub enum Body {
    Select(Box<Select>),
    Nested(Box<Query>),
    Set(Box<Body>, Vec<SetArm>),
    Values(Vec<Vec<Expr>>),
    Write(Box<Write>),
}

#[derive(Debug)]
pub struct SetArm {
    pub operator: &'static str,
    /// Rows are compared with one another, as they are in everything but `UNION ALL`.
    pub compares_rows: bool,
    pub by_name: bool,
    pub body: Body,
    pub at: Position,
}

#[derive(Debug, Default)]
pub struct Select {
    pub from: Vec<Table>,
    pub items: Vec<Item>,
    pub filters: Vec<Expr>,
    pub grouping: Grouping,
    pub having: Option<Expr>,
    pub qualify: Option<Expr>,
    pub windows: Vec<Expr>,
    pub distinct: bool,
    /// `DISTINCT ON`, and the clauses that arrange rows and may name outputs as `ORDER BY` does.
    pub arranged_by: Vec<Expr>,
    /// `TOP`, and `SELECT AS STRUCT` or `AS VALUE`.
    pub modifiers: u64,
    pub as_struct: bool,
}

#[derive(Debug, Default)]
pub enum Grouping {
    #[default]
    None,
    All,
    By(Vec<Expr>),
}

#[derive(Debug)]
pub enum Item {
    Expr { expr: Expr, name: Name, aliased: bool },
    Star(Box<Star>),
}

#[derive(Debug, Default)]
pub struct Star {
    pub of: StarOf,
    pub except: Vec<ColumnRef>,
    /// Those that are left out if they are there.
    pub except_if_there: Vec<Name>,
    pub replace: Vec<(ColumnRef, Expr)>,
    pub rename: Vec<(ColumnRef, Name)>,
    /// Snowflake's `* ILIKE`, with `*` and `?` as wildcards.
    pub like: Option<String>,
    pub at: Position,
}

#[derive(Debug, Default)]
pub enum StarOf {
    #[default]
    Everything,
    /// A table, or a column that holds a struct.
    Named(ColumnRef),
    Expr(Expr),
}

#[derive(Debug)]
pub struct Table {
    pub source: Source,
    /// The alias, or else the parts of the table's name.
    pub qualifier: Vec<Name>,
    pub column_aliases: Vec<Name>,
    pub at: Position,
}

#[derive(Debug)]
pub enum Source {
    /// An index into `Program::tables`.
    Named(usize),
    Cte(usize),
    Subquery {
        query: Box<Query>,
        lateral: bool,
    },
    Function(Box<TableFunction>),
    Joined(Box<Table>, Vec<Join>),
    Reshaped(Box<Reshape>),
}

#[derive(Debug)]
pub struct TableFunction {
    pub label: u64,
    pub args: Vec<Expr>,
    pub columns: Vec<(Name, Type)>,
    /// Its first columns are the elements of its arguments.
    pub unnests: bool,
    /// It may have columns besides those listed.
    pub open: bool,
}

/// `PIVOT`, `UNPIVOT` and `MATCH_RECOGNIZE`: some columns go in and others come out.
#[derive(Debug)]
pub struct Reshape {
    pub input: Table,
    pub consumed: Vec<Expr>,
    pub produced: Vec<Name>,
    /// The columns that are left over group the rows.
    pub groups: bool,
    pub open: bool,
}

#[derive(Debug)]
pub struct Join {
    pub table: Table,
    pub label: u64,
    pub condition: Condition,
    /// `ASOF`'s match condition.
    pub extra: Option<Expr>,
    /// A semi or anti join, whose right side only filters.
    pub filters_only: bool,
}

#[derive(Debug)]
pub enum Condition {
    None,
    On(Expr),
    Using(Vec<ColumnRef>),
    Natural,
}

/// `INSERT`, `UPDATE`, `DELETE` or `MERGE`.
#[derive(Debug)]
pub struct Write {
    pub target: Table,
    pub from: Vec<Table>,
    pub inserts: Vec<Insert>,
    pub assignments: Vec<(ColumnRef, Option<Expr>)>,
    pub filters: Vec<Expr>,
    pub returning: Vec<Item>,
    pub conflict: Option<Conflict>,
}

/// The key that an upsert names.
#[derive(Debug)]
pub enum Conflict {
    Columns { columns: Vec<ColumnRef>, has_predicate: bool },
    Constraint(ColumnRef),
}

#[derive(Debug)]
pub struct Insert {
    pub columns: Vec<ColumnRef>,
    pub rows: Query,
    pub by_name: bool,
    /// `MERGE` lets its values read the source.
    pub sees_from: bool,
}

#[derive(Debug)]
pub struct ColumnRef {
    /// Qualifiers, the column, and any struct fields; never empty.
    pub parts: Box<[Name]>,
    /// Where the last part starts.
    pub at: Position,
}

impl ColumnRef {
    pub fn last(&self) -> &Name {
        &self.parts[self.parts.len() - 1]
    }
}

#[derive(Debug)]
pub enum Expr {
    Column(ColumnRef),
    /// Its type and a hash of its text.
    Literal(Type, u64),
    /// A whole number, which in `GROUP BY` and `ORDER BY` is a position.
    Integer(u32, Position),
    /// `*` or `t.*` as an argument.
    Row(Box<Star>),
    Apply(Box<Apply>),
    Subquery(SubqueryUse, Box<Query>),
    Lambda(Vec<Name>, Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum SubqueryUse {
    Scalar,
    Exists,
    Array,
}

#[derive(Debug)]
pub struct Apply {
    pub op: Op,
    /// Tells operations of one kind apart.
    pub label: u64,
    pub args: Vec<Expr>,
    /// Filters, windows and orderings: they shape the value, but not its type.
    pub context: Vec<Expr>,
    pub aggregates: bool,
}

#[derive(Debug)]
pub enum Op {
    /// Checked and typed by a signature, and called this in messages.
    Call(&'static str, &'static Signature),
    Cast {
        to: Type,
        is_convert: bool,
    },
    /// The first argument against each of the others.
    Compare {
        by_order: bool,
    },
    Arithmetic(char),
    Concat,
    Field(Name),
    Index,
    Struct(Vec<Name>),
    /// `ROLLUP`, `CUBE`, grouping sets and row constructors.
    List,
}
