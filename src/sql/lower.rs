//! From the parser's tree to a [`Program`]. Every match is exhaustive, so new syntax cannot pass unnoticed.

mod call;
mod expr;
mod query;
mod table;
mod write;

pub use query::{EPHEMERAL_PREFIX, OPTIONAL_PREFIX};
use rustc_hash::FxHashMap;
use sqlparser::{ast, tokenizer::Span};

use super::{
    name::{Name, key},
    program::{ColumnRef, Position, Program, Query, TableName, Unread},
    words,
};
use crate::model::{Dialect, RelationName};

/// Why a statement cannot be lowered.
type Lowered<T> = Result<T, String>;

/// Deeper than any query that a person or a generator writes, and far less than the stack holds.
const DEEPEST: usize = 5_000;

pub struct Lowering<'a> {
    pub program: &'a mut Program,
    /// Where the statement's text starts in the whole code.
    origin: Position,
    /// What `inserted` and `deleted` stand for.
    trigger_table: Option<&'a RelationName>,
    /// The CTEs in scope, innermost last; `None` for one that stands for a model of its own.
    ctes: Vec<(u64, Option<usize>)>,
    /// The aliases of the tables to the left, whose columns can be unnested by path.
    aliases: Vec<u64>,
    names: FxHashMap<(String, bool), Name>,
    depth: usize,
}

impl<'a> Lowering<'a> {
    pub fn new(program: &'a mut Program, origin: Position, trigger_table: Option<&'a RelationName>) -> Self {
        Self {
            program,
            origin,
            trigger_table,
            ctes: Vec::new(),
            aliases: Vec::new(),
            names: FxHashMap::default(),
            depth: 0,
        }
    }

    pub fn statement(&mut self, statement: &ast::Statement) -> Lowered<Query> {
        match statement {
            ast::Statement::Query(query) => self.query(query),
            ast::Statement::CreateView(view) => self.query(&view.query),
            ast::Statement::CreateTable(ast::CreateTable { query: Some(query), .. }) => self.query(query),
            other => self.write(other).map(Query::from),
        }
    }

    fn on(&self, dialect: Dialect) -> bool {
        self.program.dialect == Some(dialect)
    }

    fn deeper<T>(&mut self, lower: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        if self.depth == DEEPEST {
            return Err(format!("it nests deeper than the limit of {DEEPEST} levels"));
        }
        self.depth += 1;
        let lowered = lower(self);
        self.depth -= 1;
        lowered
    }

    fn position(&self, span: Span) -> Position {
        let (line, column) = (span.start.line.max(1) as u32, span.start.column.max(1) as u32);
        let column = if line == 1 { column + self.origin.column - 1 } else { column };
        Position { line: line + self.origin.line - 1, column }
    }

    fn name(&mut self, ident: &ast::Ident) -> Name {
        self.folded(&ident.value, ident.quote_style.is_some())
    }

    /// Names repeat a great deal, so each is stored once.
    fn folded(&mut self, written: &str, quoted: bool) -> Name {
        let dialect = self.program.dialect;
        let entry = self.names.entry((written.to_owned(), quoted));
        entry
            .or_insert_with(|| dialect.map_or_else(|| Name::new(written), |d| Name::new(&d.fold(written, quoted))))
            .clone()
    }

    fn column_ref<'i>(&mut self, idents: impl IntoIterator<Item = &'i ast::Ident>) -> Lowered<ColumnRef> {
        let mut at = None;
        let parts = idents.into_iter().map(|ident| {
            at = Some(self.position(ident.span));
            self.name(ident)
        });
        let parts = parts.collect();
        Ok(ColumnRef { parts, at: at.ok_or("it has an empty name")? })
    }

    fn object_ref(&mut self, name: &ast::ObjectName) -> Lowered<ColumnRef> {
        self.column_ref(idents(name)?)
    }

    /// Notes a construct that is not bound, with the words that it holds.
    fn leave_unread(&mut self, what: &str, text: Option<String>, at: Position) {
        let words = text.and_then(|text| words::of(&text, self.program.dialect));
        let reason = format!("its {what} is not followed");
        self.program.unread.push(Unread { reason, at, tables: None, words, is_dynamic: false });
    }
}

fn idents(name: &ast::ObjectName) -> Lowered<Vec<&ast::Ident>> {
    let parts = name.0.iter().map(|part| part.as_ident().ok_or_else(|| format!("the name {name} is computed")));
    parts.filter(|ident| !ident.as_ref().is_ok_and(|ident| ident.value.is_empty())).collect()
}

fn label(text: &str) -> u64 {
    key(text)
}

impl Program {
    /// The index of this table among those that the program names.
    pub(super) fn table_index(&mut self, name: RelationName, at: Position, is_attached: bool) -> usize {
        self.tables.iter().position(|table| table.name == name && table.is_attached == is_attached).unwrap_or_else(
            || {
                self.tables.push(TableName { name, at, is_attached });
                self.tables.len() - 1
            },
        )
    }
}
