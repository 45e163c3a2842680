//! The places where T-SQL runs a procedure, and what each passes.

use super::{cursor::Cursor, lexer, locate::Lines, program::Position, split::pieces};
use crate::model::{Dialect, RelationName};

pub struct Execution {
    pub procedure: RelationName,
    pub count: usize,
    /// The parameters that it passes by name.
    pub named: Vec<String>,
    pub at: Position,
}

/// A statement from the procedure's name on, in `INSERT t EXEC p` and `EXEC @status = p` too.
pub(super) fn procedure<'t, 's>(statement: Cursor<'t, 's>) -> Option<Cursor<'t, 's>> {
    let cursor = statement.after("exec|execute").filter(|_| statement.on(Dialect::MsSql))?;
    Some(match cursor.rest {
        [_, sign, rest @ ..] if sign.is("=") => cursor.over(rest),
        _ => cursor,
    })
}

pub fn executions(sql: &str) -> Vec<Execution> {
    let dialect = Some(Dialect::MsSql);
    let (tokens, lines) = (lexer::tokens(sql, dialect), Lines::new(sql));
    let found = pieces(&tokens, dialect, true).into_iter().filter_map(|piece| {
        let mut cursor = procedure(Cursor::new(piece.tokens, dialect))?;
        let (at, procedure) = (lines.position(cursor.rest.first()?.start), cursor.path()?);
        let arguments = cursor.part(&["with"]).list();
        let named = arguments.iter().filter_map(|argument| match argument.rest {
            [name, sign, ..] if sign.is("=") => Some(name.text.to_owned()),
            _ => None,
        });
        Some(Execution { procedure, count: arguments.len(), named: named.collect(), at })
    });
    found.collect()
}
