//! Divides a script into plain statements, with the control flow around them taken away.

use super::{
    cursor::{Cursor, outside_brackets},
    lexer::{Kind, Token},
};
use crate::model::Dialect;

#[derive(Clone, Copy, Debug)]
pub struct Piece<'t, 's> {
    pub tokens: &'t [Token<'s>],
    /// A condition, a loop's head or a declaration. It may read tables but changes none.
    pub is_control: bool,
}

/// `is_block` says that the text is procedural code, where `BEGIN` and `END` are no transaction.
pub fn pieces<'t, 's>(tokens: &'t [Token<'s>], dialect: Option<Dialect>, is_block: bool) -> Vec<Piece<'t, 's>> {
    let mut pieces = Vec::new();
    for batch in tokens.split(|token| token.kind == Kind::Batch) {
        let mut splitter =
            Splitter { cursor: Cursor::new(batch, dialect), blocks: usize::from(is_block), declaring: false };
        while !splitter.cursor.is_done() {
            pieces.extend(splitter.next().filter(|piece| !piece.tokens.is_empty()));
        }
    }
    pieces
}

struct Splitter<'t, 's> {
    cursor: Cursor<'t, 's>,
    /// How many blocks have been opened.
    blocks: usize,
    /// Between a `DECLARE` that heads a list and its `BEGIN`.
    declaring: bool,
}

const TRANSACTION: &str = "begin ;|tran|transaction|work|isolation|distributed|read|name";

/// What starts a T-SQL statement, which needs no semicolon before it.
const TSQL_STARTERS: &str = "select insert update delete merge create alter drop truncate declare set if else while begin \
    end return print exec execute raiserror throw commit rollback open close fetch deallocate grant revoke deny use \
    goto break continue waitfor dbcc with";

impl<'t, 's> Splitter<'t, 's> {
    /// Always moves on by one token or more.
    fn next(&mut self) -> Option<Piece<'t, 's>> {
        let cursor = &mut self.cursor;
        let is_tsql = cursor.on(Dialect::MsSql);
        if matches!(cursor.rest.first()?.kind, Kind::Command | Kind::Unterminated) {
            return Some(self.take(1, false));
        }
        if cursor.eat(";") {
            return None;
        }
        let has_bare_blocks = !matches!(cursor.dialect, Some(Dialect::Postgres | Dialect::Redshift | Dialect::DuckDb));
        let in_block = self.blocks > 0;
        if cursor.sees("begin")
            && cursor.rest.len() > 1
            && (in_block || has_bare_blocks)
            && !(cursor.sees(TRANSACTION) && has_bare_blocks)
        {
            cursor.advance();
            cursor.skip(&["try", "catch", "atomic", "not atomic"]);
            (self.blocks, self.declaring) = (self.blocks + 1, false);
            return None;
        }
        if in_block || has_bare_blocks {
            if self.skip_marker() {
                return None;
            }
            let cursor = &mut self.cursor;
            let ends: &[&str] = match cursor.rest.first()? {
                first if is_tsql && first.is_any("if while") => {
                    cursor.advance();
                    return Some(self.take(tsql_length(self.cursor.rest, true), true));
                }
                first if first.is_any("if elsif elseif when case") => &["then", ";"],
                first if first.is_any("while for foreach") => &["loop", "do", ";"],
                first if first.is("until") => &["end", ";"],
                _ => &[],
            };
            if !ends.is_empty() {
                cursor.advance();
                let length = length_until(cursor.rest, |token| ends.iter().any(|end| token.is(end)));
                let head = self.take(length, true);
                self.cursor.eat("then|loop|do");
                return Some(head);
            }
        }
        let length = match () {
            () if defines_routine(self.cursor) => routine_length(self.cursor),
            () if is_tsql => tsql_length(self.cursor.rest, false),
            // A rule's actions stand in brackets, but a stray bracket must not hide the statements after it.
            () if self.cursor.sees("create rule") || self.cursor.sees("create or replace rule") => {
                length_until(self.cursor.rest, |token| token.is(";"))
            }
            () => self
                .cursor
                .rest
                .iter()
                .position(|token| token.is(";") || token.kind == Kind::Unterminated)
                .unwrap_or(self.cursor.rest.len()),
        };
        Some(self.take(length.max(1), self.declaring))
    }

    /// Passes a label, or a word that only opens or closes a block.
    fn skip_marker(&mut self) -> bool {
        let cursor = &mut self.cursor;
        if cursor.eat("end") {
            if cursor.on(Dialect::MsSql) {
                cursor.eat("try|catch");
            } else {
                cursor.eat("if|loop|while|repeat|case|for");
                if matches!(cursor.rest, [label, next, ..] if label.is_name() && next.is(";")) || cursor.rest.len() == 1
                {
                    cursor.advance();
                }
            }
            return true;
        }
        let heads_list = matches!(cursor.dialect, Some(Dialect::Postgres | Dialect::Redshift | Dialect::Snowflake));
        if heads_list && cursor.eat("declare") {
            self.declaring = true;
            return true;
        }
        let label = match cursor.rest {
            [a, b, _, c, d, ..] if a.is("<") && b.is("<") && c.is(">") && d.is(">") => 5,
            [name, colon, next, ..] if name.is_name() && colon.is(":") && !next.is_any("= :") => 2,
            _ => 0,
        };
        cursor.rest = &cursor.rest[label..];
        label > 0 || cursor.eat("else|loop|repeat|exception")
    }

    fn take(&mut self, length: usize, is_control: bool) -> Piece<'t, 's> {
        let (tokens, rest) = self.cursor.rest.split_at(length.min(self.cursor.rest.len()));
        self.cursor.rest = rest;
        Piece { tokens, is_control }
    }
}

/// How many tokens come before the first that stops, not counting any within brackets or `CASE ... END`.
fn length_until(tokens: &[Token<'_>], mut stops: impl FnMut(&Token<'_>) -> bool) -> usize {
    let mut cases = 0;
    let found = outside_brackets(tokens).find(|&index| {
        let token = &tokens[index];
        if token.is("case") {
            cases += 1;
        } else if cases > 0 && !token.is(";") {
            cases -= usize::from(token.is("end"));
        } else {
            return stops(token);
        }
        false
    });
    found.unwrap_or(tokens.len())
}

/// Where a T-SQL statement ends: at a semicolon, or at a word that can only start the next.
fn tsql_length(tokens: &[Token<'_>], is_condition: bool) -> usize {
    let Some(first) = tokens.first() else { return 0 };
    let is_verb = |token: &Token<'_>| token.is_any("select insert update delete merge");
    // Words that may still continue this statement, each once.
    let mut awaits_verb = first.is("with");
    let mut verb = Some(first).filter(|first| is_verb(first));
    let (mut has_source, mut has_set, mut has_action) = (false, false, false);
    let alters_table = first.is("alter") && tokens.get(1).is_some_and(|next| next.is_any("table database role"));
    length_until(tokens, |token| {
        let index = tokens.partition_point(|other| other.start < token.start);
        let (previous, next) = (index.checked_sub(1).map(|index| &tokens[index]), tokens.get(index + 1));
        let follows = |words| previous.is_some_and(|previous| previous.is_any(words));
        let precedes = |words| next.is_some_and(|next| next.is_any(words));
        let is_in = |words| verb.is_some_and(|verb| verb.is_any(words));
        has_source |= token.is("values");
        has_action |= token.is("add");
        if token.is(";") || token.kind == Kind::Unterminated {
            return true;
        }
        if index == 0 || token.kind != Kind::Word || !token.is_any(TSQL_STARTERS) || follows(".") {
            return false;
        }
        let continues = match () {
            () if token.is_any("update delete") && precedes("(") && is_condition => true,
            // A hint or an option; a CTE has a name and then AS or a bracket.
            () if token.is("with") => !tokens.get(index + 2).is_some_and(|third| third.is("as")) || follows("as"),
            () if is_condition => false,
            () if first.is_any("grant revoke deny") => follows("grant revoke deny ,"),
            () if is_in("merge") => token.is_any("insert update delete set"),
            () if is_verb(token) && (awaits_verb || follows("as for")) => {
                (awaits_verb, verb) = (false, Some(&tokens[index]));
                true
            }
            () if token.is("select") && follows("union all except intersect") => true,
            () if token.is_any("select exec execute") && is_in("insert") => !std::mem::replace(&mut has_source, true),
            () if token.is("set") && is_in("update") => !std::mem::replace(&mut has_set, true),
            () if token.is("fetch") => follows("rows row"),
            () if token.is("if") => {
                precedes("exists")
                    && follows(
                        "table column view index constraint procedure proc function trigger type schema sequence synonym",
                    )
            }
            () if token.is_any("update delete") => follows("on"),
            () if token.is("set") && follows("update delete") => true,
            () if token.is("alter") && follows("or") => true,
            () if token.is_any("alter drop set") && alters_table => {
                follows(",")
                    || !std::mem::replace(&mut has_action, true)
                    || (token.is("drop") && precedes("rowguidcol persisted masked sparse not"))
            }
            () => false,
        };
        !continues
    })
}

/// Passes `CREATE` and its modifiers, and gives the kind of routine that follows, if one does.
pub fn routine_kind<'t, 's>(cursor: &mut Cursor<'t, 's>) -> Option<&'t Token<'s>> {
    if !(cursor.eat("create") || (cursor.on(Dialect::MsSql) && cursor.eat("alter"))) {
        return None;
    }
    skip_modifiers(cursor);
    let has_jobs = cursor.on(Dialect::Snowflake);
    cursor.advance().filter(|kind| {
        kind.is_any("function procedure proc trigger event macro") || (has_jobs && kind.is_any("task pipe"))
    })
}

/// Passes the words between `CREATE` and the kind of object.
pub fn skip_modifiers(cursor: &mut Cursor<'_, '_>) {
    loop {
        cursor.skip(&[
            "or replace|alter|refresh",
            "global|local|temp|temporary|unlogged|transient|volatile|secure|recursive|external|foreign|dynamic|iceberg|hybrid|streaming|snapshot|aggregate|constraint",
            "algorithm = undefined|merge|temptable",
            "sql security definer|invoker",
        ]);
        if cursor.sees("table function") && cursor.on(Dialect::BigQuery) {
            cursor.advance();
        }
        if !cursor.eat("definer =") {
            return;
        }
        cursor.until(&["sql security", "view|function|procedure|trigger|event"]);
    }
}

fn defines_routine(mut cursor: Cursor<'_, '_>) -> bool {
    routine_kind(&mut cursor).is_some()
}

/// A routine whose body is not quoted holds semicolons of its own.
fn routine_length(cursor: Cursor<'_, '_>) -> usize {
    let tokens = cursor.rest;
    if cursor.on(Dialect::MsSql) {
        return tokens.len();
    }
    let mut depth = 0_usize;
    let mut declaring = false;
    let end = tokens.iter().enumerate().position(|(index, token)| {
        let (previous, next) = (index.checked_sub(1).map(|index| &tokens[index]), tokens.get(index + 1));
        if token.kind == Kind::Word && previous.is_some_and(|previous| previous.is(".")) {
            return false;
        }
        if token.is("declare") && depth == 0 {
            declaring = true;
        } else if token.is("begin") && !cursor.over(&tokens[index..]).sees(TRANSACTION) {
            (depth, declaring) = (depth + 1, false);
        } else if token.is("case") && !previous.is_some_and(|previous| previous.is("end")) {
            depth += 1;
        } else if token.is("end") && !next.is_some_and(|next| next.is_any("if loop while repeat for")) {
            depth = depth.saturating_sub(1);
        }
        token.is(";") && depth == 0 && !declaring
    });
    end.unwrap_or(tokens.len())
}
