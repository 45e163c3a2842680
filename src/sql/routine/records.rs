//! The fields that procedural code reads from a record, which are columns of the query or table that shaped it.

use super::Reader;
use crate::{
    model::Dialect,
    sql::{
        cursor::Cursor,
        lexer::Token,
        name::{Name, key},
        program::*,
    },
};

/// A `SELECT` of the program, by its index, with the key of the variable that its rows go into. A cursor's go into any.
pub struct Filling(usize, Option<u64>);

impl Reader<'_> {
    /// Notes where the rows of the statement that was added last go. `before` is what precedes it in its piece.
    pub(super) fn note_filling(&mut self, before: &[Token<'_>], statement: &[Token<'_>]) {
        let (head, query) = (Cursor::new(before, self.code.dialect), Cursor::new(statement, self.code.dialect));
        // A loop's piece starts after its FOR.
        let looped = Some(head).filter(|_| before.get(1).is_some_and(|next| next.is_any("in as")));
        let into = query.after("into").filter(|_| query.sees("select|with") && !query.has("insert|merge"));
        let variable = looped.or(into).and_then(|mut named| {
            named.eat("strict");
            named.name()
        });
        if variable.is_some() || head.has("cursor|open") {
            self.fillings.push(Filling(self.program.statements.len() - 1, variable.map(|name| key(&name))));
        }
    }

    pub(super) fn record_fields(&mut self, tokens: &[Token<'_>]) {
        let dialect = self.code.dialect;
        if matches!(dialect, Some(Dialect::MsSql | Dialect::MySql)) {
            return;
        }
        let is_at = |index: usize| index == 0 || !tokens[index - 1].is(".");
        let fields = tokens.windows(3).enumerate().filter_map(|(index, run)| {
            (is_at(index) && run[0].is_name() && run[1].is(".") && !run[0].is_any("new old")).then_some(())?;
            Some((key(&run[0].value()), Cursor::new(&run[2..], dialect).name()?, run[2].start))
        });
        let fields: Vec<_> = fields.filter(|(variable, ..)| self.program.variables.contains(variable)).collect();
        self.program.record_fields = fields.iter().map(|(.., offset)| self.lines.position(*offset)).collect();

        let fillings = std::mem::take(&mut self.fillings);
        let mut shaped: Vec<_> = fillings.iter().filter_map(|Filling(_, variable)| *variable).collect();
        for (index, variable) in tokens.iter().enumerate().filter(|(index, token)| token.is_name() && is_at(*index)) {
            let mut declared = Cursor::new(&tokens[index + 1..], dialect);
            if let Some(table) = declared.path().filter(|_| declared.sees("% rowtype")) {
                shaped.push(key(&variable.value()));
                for (_, field, offset) in fields.iter().filter(|(own, ..)| shaped.last() == Some(own)) {
                    self.select(table.clone(), Some(field), *offset, false);
                }
            }
        }
        for Filling(statement, variable) in fillings {
            let read =
                fields.iter().filter(|(own, ..)| variable.map_or(!shaped.contains(own), |variable| variable == *own));
            let items = read.map(|(_, field, offset)| {
                let name = Name::new(field);
                let column = ColumnRef { parts: [name.clone()].into(), at: self.lines.position(*offset) };
                Item::Expr { expr: Expr::Column(column), name, aliased: true }
            });
            read_from(&mut self.program.statements[statement], items.collect());
        }
    }
}

/// Wraps a query in one that names these of its columns, and passes all of them on.
fn read_from(statement: &mut Query, mut items: Vec<Item>) {
    let Some(Item::Expr { expr: Expr::Column(ColumnRef { at, .. }), .. }) = items.first() else { return };
    let at = *at;
    let query = Box::new(std::mem::replace(statement, Body::Values(Vec::new()).into()));
    let source = Source::Subquery { query, lateral: false };
    let from = vec![Table { source, qualifier: Vec::new(), column_aliases: Vec::new(), at }];
    items.push(Item::Star(Box::new(Star { at, ..Star::default() })));
    *statement = Body::Select(Box::new(Select { from, items, ..Select::default() })).into();
}
