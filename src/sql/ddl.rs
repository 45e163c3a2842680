//! Reads a migration as the operations that it performs.
//!
//! It works on tokens, because the parser refuses half of the destructive forms and silently misreads some others.
//! A statement is harmless only if it is on the list in `harmless`; anything else that is not understood is `Unread`.

mod alter;
mod column;
mod create;
mod drop;
mod dynamic;
mod harmless;
mod limits;
mod needs;
mod object;
mod sections;
mod stand_in;

use std::{ops::RangeInclusive, sync::Arc};

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::{harmless::DROPS_KEY, sections::up_half};
use super::{
    cursor::Cursor,
    lexer::{self, Kind, Token},
    locate::Lines,
    split::pieces,
};
use crate::model::{AssetKind, Code, Dialect, HazardKind, Index, IndexKind, Location, ObjectKind, RelationName};

#[derive(Clone, Debug)]
pub enum Operation {
    Harmless,
    /// Reads or writes rows.
    Data,
    Begin,
    End,
    CreateTable(Box<TableDefinition>),
    /// A view, a routine or a trigger.
    Define(Box<Definition>),
    DropRelation {
        name: RelationName,
        is_view: bool,
        cascades: bool,
    },
    DropRoutine {
        name: RelationName,
        kind: AssetKind,
        parameters: Option<usize>,
        cascades: bool,
        /// A trigger's table, where the statement names it.
        table: Option<RelationName>,
    },
    /// Drops an index, or with `to` renames it. Its table is not always named.
    MoveIndex {
        name: RelationName,
        table: Option<RelationName>,
        to: Option<String>,
    },
    /// Makes, renames or drops a sequence or a type.
    Object {
        kind: ObjectKind,
        from: Option<RelationName>,
        to: Option<RelationName>,
    },
    RenameRelation {
        name: RelationName,
        to: RelationName,
    },
    Alter(RelationName, Alteration),
    /// The statement fails unless the table has these columns.
    Needs(RelationName, Vec<String>),
    /// Adds a column whose name or table is worked out at run time.
    AddUnknownColumn,
    Hazard(HazardKind, Option<RelationName>),
    /// Calls a routine that neither the script nor the sources define.
    UnknownCall(String),
    /// Says why.
    Unread(String),
}

#[derive(Clone, Debug)]
pub enum Alteration {
    AddColumn(ColumnDefinition),
    DropColumn(String),
    RenameColumn { column: String, to: String },
    Retype { column: String, to: String, using: Option<String> },
    SetNotNull(String),
    AddForeignKey(ForeignKey),
    AddPrimaryKey(Vec<String>),
    DropConstraint(String),
    Declare(Declaration),
}

/// What leaves a table's columns as they are, and changes what may be written to it.
#[derive(Clone, Debug)]
pub enum Declaration {
    AddIndex(Index),
    RenameIndex {
        name: String,
        to: String,
    },
    /// Makes a constraint called `to` of an index that is there.
    AdoptIndex {
        name: String,
        to: String,
        kind: IndexKind,
    },
    NotNull(String, bool),
    /// Whether the column has a default, an identity or an expression.
    Filled(String, bool),
}

#[derive(Clone, Debug, Default)]
pub struct TableDefinition {
    pub name: RelationName,
    pub columns: Vec<ColumnDefinition>,
    pub constraints: Vec<Alteration>,
    /// Tables whose columns it takes as well.
    pub like: Vec<RelationName>,
    /// It gains each column that is later added to those.
    pub inherits: bool,
    /// It has columns that the statement does not list.
    pub is_open: bool,
    pub is_temporary: bool,
}

#[derive(Clone, Debug, Default)]
pub struct ColumnDefinition {
    pub name: String,
    pub data_type: String,
    pub is_not_null: bool,
    /// It has a default, an identity or an expression.
    pub is_filled: bool,
}

#[derive(Clone, Debug, Default)]
pub struct ForeignKey {
    pub name: Option<String>,
    pub columns: Vec<String>,
    pub table: RelationName,
    /// Empty for the primary key.
    pub referenced: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Definition {
    pub kind: AssetKind,
    pub name: RelationName,
    pub body: String,
    pub lines_before: u32,
    pub output_names: Vec<String>,
    /// Outputs that were renamed after it was made.
    pub renamed_outputs: Vec<(String, String)>,
    /// A view that is bound afresh at each read.
    pub binds_late: bool,
    /// It was written with `OR REPLACE`.
    pub replaces: bool,
    pub parameters: usize,
    pub arguments: Option<RangeInclusive<usize>>,
    /// The words before a routine's body, among which are the names of its parameters.
    pub heading: Vec<String>,
    pub returns: Vec<String>,
    pub trigger: Option<Trigger>,
    /// The language of a routine that is not SQL.
    pub foreign_language: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Trigger {
    pub table: RelationName,
    pub function: Option<RelationName>,
    pub is_on_insert: bool,
    /// The columns that its `UPDATE OF` and `WHEN` name.
    pub columns: Vec<String>,
}

/// An operation, with where it came from.
#[derive(Clone, Debug)]
pub struct Read {
    pub operation: Operation,
    pub location: Location,
    /// `IF EXISTS`, `IF NOT EXISTS` or a condition around it may make it do nothing.
    pub is_conditional: bool,
    /// An index into `Migration::statements`.
    pub statement: usize,
}

#[derive(Debug, Default)]
pub struct Migration {
    pub operations: Vec<Read>,
    /// SQL that can be run alone: a statement, or one action of an `ALTER TABLE`. A script with control flow at its
    /// top level is a single entry.
    pub statements: Vec<String>,
}

/// How deep strings and calls are followed.
const DEEPEST: usize = 8;

/// Gives the code of the routines of a lower-case name that exist already.
pub type Routines<'r> = &'r dyn Fn(&str) -> Vec<Arc<Code>>;

pub fn read(sql: &str, dialect: Option<Dialect>, file: Option<&str>, existing: Option<Routines<'_>>) -> Migration {
    let sql = sections::up_half(sql);
    let mut reader = Reader { dialect, file, existing, ..Reader::default() };
    let is_flat = reader.script(&sql, 0, false);
    if !is_flat {
        reader.migration.statements = vec![sql.trim().to_owned()];
        reader.migration.operations.iter_mut().for_each(|read| read.statement = 0);
    }
    reader.migration
}

#[derive(Default)]
struct Reader<'f> {
    dialect: Option<Dialect>,
    file: Option<&'f str>,
    existing: Option<Routines<'f>>,
    migration: Migration,
    location: Location,
    depth: usize,
    is_conditional: bool,
    /// The schema that `USE` or `SET search_path` chose.
    namespace: Vec<String>,
    /// The routines that this script defines, by lower-case name, and those already followed.
    routines: FxHashMap<String, Definition>,
    followed: FxHashSet<String>,
    /// The strings that each variable may hold.
    variables: FxHashMap<String, Vec<String>>,
    /// A string has been read as SQL, so a bare `EXECUTE name` runs that.
    prepared: bool,
}

/// The text that a statement's tokens point into.
#[derive(Clone, Copy)]
struct Text<'a> {
    sql: &'a str,
    lines: &'a Lines<'a>,
    lines_before: u32,
}

impl<'a> Text<'a> {
    fn of(&self, tokens: &[Token<'_>]) -> &'a str {
        lexer::source(self.sql, tokens)
    }

    fn lines_before(&self, offset: usize) -> u32 {
        self.lines_before + self.lines.position(offset).line - 1
    }
}

impl Reader<'_> {
    /// Returns whether the script was a plain list of statements.
    fn script(&mut self, sql: &str, lines_before: u32, is_block: bool) -> bool {
        let tokens = lexer::tokens(sql, self.dialect);
        let text = Text { sql, lines: &Lines::new(sql), lines_before };
        let pieces = pieces(&tokens, self.dialect, is_block);
        let has_conditions = pieces.iter().any(|piece| piece.is_control);
        let outer_conditional = self.is_conditional;
        for piece in &pieces {
            self.location = text.lines.location(self.file, lines_before, text.lines.position(piece.tokens[0].start));
            self.is_conditional = outer_conditional || has_conditions;
            if self.depth == 0 {
                self.migration.statements.push(text.of(piece.tokens).to_owned());
            }
            let cursor = Cursor::new(piece.tokens, self.dialect);
            let before = self.migration.operations.len();
            if piece.is_control {
                self.assignment(cursor);
                if let Some(dynamic) = cursor.after("execute") {
                    self.execute(dynamic);
                }
            } else if self.statement(cursor, text).is_none() {
                self.migration.operations.truncate(before);
                self.unread(match text.of(piece.tokens).contains("${") {
                    true => "a `${placeholder}` stands in this statement, and its value is not known",
                    false => "this statement is not one that Shearpin knows",
                });
            } else if self.migration.operations.len() == before {
                self.emit(Operation::Harmless);
            }
        }
        self.is_conditional = outer_conditional;
        let in_pieces: usize = pieces.iter().map(|piece| piece.tokens.len()).sum();
        let dividers =
            tokens.iter().filter(|token| token.is(";") || (token.kind == Kind::Batch && token.text.len() < 8)).count();
        // There a variable ends with its block, and `SET` outside one is a setting.
        let shares_variables =
            !self.variables.is_empty() && !matches!(self.dialect, Some(Dialect::Postgres | Dialect::Redshift));
        !has_conditions && in_pieces + dividers >= tokens.len() && !shares_variables
    }

    /// Reads SQL that a statement holds or calls.
    fn nested(&mut self, sql: &str, lines_before: u32) {
        if self.depth == DEEPEST {
            return self.unread(&format!("it runs SQL within SQL more than {DEEPEST} levels deep"));
        }
        let location = self.location.clone();
        self.depth += 1;
        self.script(sql, lines_before, true);
        self.depth -= 1;
        self.location = location;
    }

    /// `None` where the statement is not understood.
    fn statement(&mut self, mut cursor: Cursor<'_, '_>, text: Text<'_>) -> Option<()> {
        let first = cursor.rest.first()?;
        match first.kind {
            Kind::Unterminated => self.unread("a quote, a comment or COPY data starts here and never ends"),
            _ if cursor
                .rest
                .windows(2)
                .any(|pair| pair[0].is("{") && pair[1].is_any("{ %") && pair[0].end() == pair[1].start) =>
            {
                self.unread("it holds Jinja; check a migration as it is rendered, and an edited dbt model with `base`");
            }
            Kind::Command => harmless::is_client_command(first.text).then_some(())?,
            _ if cursor.sees("create")
                || (cursor.sees("alter function|procedure|proc|trigger") && cursor.on(Dialect::MsSql)) =>
            {
                self.create(cursor, text)?;
            }
            _ if cursor.eat("alter") => self.alter(cursor, text)?,
            _ if cursor.eat("drop") => self.drop(cursor)?,
            _ if cursor.eat("rename table|tables") => {
                for mut pair in cursor.list() {
                    let name = self.relation(&mut pair)?;
                    pair.eat("to").then_some(())?;
                    let to = name.renamed(&pair.path()?);
                    self.emit(Operation::RenameRelation { name, to });
                }
            }
            _ if cursor.eat("truncate") => self.truncate(cursor)?,
            _ if cursor.eat("do") && !cursor.on(Dialect::MySql) => self.anonymous_block(cursor, text)?,
            _ if cursor.eat("call|exec|execute") => self.call(cursor)?,
            _ if cursor.eat("prepare") => self.execute(cursor.after("from")?),
            _ => self.other(cursor)?,
        }
        Some(())
    }

    fn anonymous_block(&mut self, cursor: Cursor<'_, '_>, text: Text<'_>) -> Option<()> {
        if cursor.after("language").is_some_and(|language| {
            !language.rest.first().is_some_and(|name| name.value().eq_ignore_ascii_case("plpgsql"))
        }) {
            return None;
        }
        let body =
            cursor.rest.iter().filter(|token| token.kind == Kind::String).max_by_key(|token| token.text.len())?;
        self.nested(&body.value(), text.lines_before(body.start));
        Some(())
    }

    fn emit(&mut self, operation: Operation) {
        self.emit_if(false, operation);
    }

    fn emit_if(&mut self, is_conditional: bool, operation: Operation) {
        let statement = self.migration.statements.len().saturating_sub(1);
        let (location, is_conditional) = (self.location.clone(), is_conditional || self.is_conditional);
        self.migration.operations.push(Read { operation, location, is_conditional, statement });
    }

    fn hazard(&mut self, kind: HazardKind, table: &RelationName) {
        self.emit(Operation::Hazard(kind, Some(table.clone())));
    }

    fn unread(&mut self, reason: &str) {
        self.emit(Operation::Unread(reason.to_owned()));
    }

    /// A table's name, in the schema that the script has chosen.
    fn relation(&self, cursor: &mut Cursor<'_, '_>) -> Option<RelationName> {
        let name = cursor.path()?;
        Some(if name.0.len() == 1 {
            RelationName(self.namespace.iter().cloned().chain(name.0).collect())
        } else {
            name
        })
    }
}
