//! Finds the queries and writes inside procedural code, and notes what it builds at run time.

mod records;

use rustc_hash::FxHashSet;

use super::{
    cursor::Cursor,
    execution,
    lexer::{self, Kind, Token},
    locate::Lines,
    name::{Name, key},
    parse::add_statements,
    program::*,
    split::pieces,
    words,
};
use crate::model::{Code, Dialect, RelationName};

pub fn read(program: &mut Program, code: &Code) {
    let tokens = lexer::tokens(&code.sql, code.dialect);
    let mut reader =
        Reader { program, code, lines: Lines::new(&code.sql), in_queries: FxHashSet::default(), fillings: Vec::new() };
    if code.is_foreign {
        return reader.dynamic(&tokens, 0);
    }
    let mut dynamic_at = None;
    for piece in pieces(&tokens, code.dialect, true) {
        let mut cursor = Cursor::new(piece.tokens, code.dialect);
        if runs_dynamic_sql(cursor) {
            dynamic_at.get_or_insert(piece.tokens[0].start);
        } else if let Some(mut called) = execution::procedure(cursor) {
            reader.program.calls.extend(called.path().map(|name| name.last().to_lowercase()));
        } else if cursor.eat("call|exec|execute") {
            reader.program.calls.extend(cursor.path().map(|name| name.last().to_lowercase()));
        }
        reader.piece(Cursor::new(piece.tokens, code.dialect));
    }
    reader.row_columns(&tokens);
    reader.variables(&tokens);
    reader.record_fields(&tokens);
    if let Some(offset) = dynamic_at {
        reader.dynamic(&tokens, offset);
    }
}

fn runs_dynamic_sql(mut cursor: Cursor<'_, '_>) -> bool {
    if cursor.on(Dialect::MsSql) {
        let exec = cursor.after("exec|execute");
        return exec.is_some_and(|mut exec| {
            exec.sees("(") || exec.path().is_some_and(|name| name.last().eq_ignore_ascii_case("sp_executesql"))
        });
    }
    cursor.eat("prepare") || cursor.after("execute").is_some_and(|execute| !execute.sees("function|procedure|on"))
}

struct Reader<'a> {
    program: &'a mut Program,
    code: &'a Code,
    lines: Lines<'a>,
    /// Where each token of its queries starts.
    in_queries: FxHashSet<usize>,
    fillings: Vec<records::Filling>,
}

impl Reader<'_> {
    /// Reads each query or write in a statement, wherever it starts: `RETURN (SELECT ...)`, `FOR r IN SELECT ...`.
    fn piece(&mut self, mut cursor: Cursor<'_, '_>) {
        if cursor.sees("grant|revoke|deny|comment") {
            return;
        }
        if cursor.eat("truncate") {
            cursor.skip(&["table", "only"]);
            return cursor.list().into_iter().for_each(|mut table| self.touch(&mut table));
        }
        if self.load(cursor).is_some() {
            return;
        }
        let whole = cursor.rest;
        while let Some(first) = cursor.rest.first() {
            let is_first = cursor.rest.len() == whole.len();
            let starts = first.is("select")
                || (first.is_any("insert update delete merge perform") && is_first)
                || (first.is("with") && is_cte(cursor));
            if starts {
                let (before, count) = (&whole[..whole.len() - cursor.rest.len()], self.program.statements.len());
                let statement = cursor.until(&[")"]);
                self.statement(statement);
                // A subquery's rows go no further than the statement around it.
                if self.program.statements.len() > count && cursor.rest.len() <= 1 {
                    self.note_filling(before, statement);
                }
            } else if first.kind == Kind::Unterminated {
                self.leave_unread(std::slice::from_ref(first), "a quote or comment in it never ends".into());
                cursor.advance();
            } else {
                if let [name, open, ..] = cursor.rest
                    && name.is_name()
                    && open.is("(")
                {
                    self.program.calls.push(name.value().to_lowercase());
                }
                cursor.advance();
            }
        }
    }

    fn statement(&mut self, tokens: &[Token<'_>]) {
        let start = tokens[0].start;
        let mut sql = lexer::source(&self.code.sql, tokens).to_owned();
        let mut overwrite = |tokens: &[Token<'_>], with: &str| {
            let range = tokens[0].start - start..tokens[tokens.len() - 1].end() - start;
            // The same bytes and lines, so that what follows keeps its place.
            let blank = sql[range.clone()].bytes().skip(with.len()).map(|byte| if byte == b'\n' { '\n' } else { ' ' });
            sql.replace_range(range, &with.chars().chain(blank).collect::<String>());
        };
        if tokens[0].is("perform") {
            overwrite(&tokens[..1], "SELECT");
        }
        self.in_queries.extend(tokens.iter().map(|token| token.start));
        for clause in procedural_clauses(Cursor::new(tokens, self.code.dialect)) {
            for token in clause {
                self.in_queries.remove(&token.start);
            }
            overwrite(clause, "");
        }
        if let Err(reason) =
            add_statements(self.program, &sql, self.lines.position(start), self.code.trigger_tables.first())
        {
            self.leave_unread(tokens, reason);
        }
    }

    fn variables(&mut self, tokens: &[Token<'_>]) {
        const BUILT_IN: &str = "new old found sqlstate sqlerrm sqlcode sqlrowcount inserted deleted";
        for (index, token) in tokens.iter().enumerate().filter(|(_, token)| token.is_name()) {
            let (name, from) = (token.value(), |start: usize| Cursor::new(&tokens[start..], self.code.dialect));
            let is_given = token.is_any(BUILT_IN)
                || name.to_ascii_lowercase().starts_with("tg_")
                || from(index + 1).sees(". nextval|currval")
                // The fields of these are checked apart from the queries that use them.
                || from(index.saturating_sub(2)).sees("new|old .");
            if is_given || !self.in_queries.contains(&token.start) {
                self.program.variables.insert(key(&name));
            }
        }
    }

    fn leave_unread(&mut self, tokens: &[Token<'_>], reason: String) {
        let named = words::tables(tokens, self.code.dialect);
        let tables =
            named.into_iter().map(|(name, offset)| self.program.table_index(name, self.lines.position(offset), false));
        let unread = Unread {
            reason: format!("one of its statements is not read ({reason})"),
            at: self.lines.position(tokens[0].start),
            tables: Some(tables.collect()),
            words: words::of(lexer::source(&self.code.sql, tokens), self.code.dialect),
            is_dynamic: false,
        };
        self.program.unread.push(unread);
    }

    /// SQL that is put together at run time may use any column of a table that one of its strings names.
    fn dynamic(&mut self, tokens: &[Token<'_>], offset: usize) {
        let mut tables = Vec::new();
        for string in tokens.iter().filter(|token| token.kind == Kind::String) {
            let text = string.value();
            let inner = lexer::tokens(&text, self.code.dialect);
            let mut whole = Cursor::new(&inner, self.code.dialect);
            let alone = whole.path().filter(|_| whole.is_done());
            for name in words::tables(&inner, self.code.dialect).into_iter().map(|(name, _)| name).chain(alone) {
                tables.push(self.program.table_index(name, self.lines.position(string.start), false));
            }
        }
        // `TG_TABLE_NAME` and `NEW` reach a trigger's own tables without a string.
        for table in &self.code.trigger_tables {
            tables.push(self.program.table_index(table.clone(), self.lines.position(offset), true));
        }
        let reason = "it builds SQL at run time".into();
        self.program.unread.push(Unread {
            reason,
            at: self.lines.position(offset),
            tables: Some(tables),
            words: None,
            is_dynamic: true,
        });
    }

    /// `NEW.a` and `OLD.a` in a trigger, and `t.a%TYPE` in a declaration.
    fn row_columns(&mut self, tokens: &[Token<'_>]) {
        // A function that serves several tables may ask which it is on, and read a column that only one has.
        let asks = |token: &Token<'_>| {
            token.is_any("tg_table_name tg_relname tg_relid tg_table_schema tg_name tg_argv to_jsonb row_to_json undefined_column others")
        };
        let is_alike = !tokens.iter().any(asks);
        for (index, token) in tokens.iter().enumerate() {
            let mut cursor = Cursor::new(&tokens[index..], self.code.dialect);
            if cursor.eat("new|old .") {
                if let (Some(column), Some(name)) = (cursor.rest.first(), cursor.name()) {
                    for table in &self.code.trigger_tables {
                        self.program.row_fields.extend(is_alike.then_some(self.program.statements.len()));
                        self.select(table.clone(), Some(&name), column.start, true);
                    }
                }
            } else if token.is_name() && !tokens[..index].last().is_some_and(|previous| previous.is(".")) {
                let (mut ahead, start) = (cursor, cursor);
                if let Some(mut path) = ahead.path().filter(|path| path.0.len() > 1 && ahead.sees("% type")) {
                    let column = path.0.pop();
                    self.select(
                        path,
                        column.as_deref(),
                        start.rest[start.rest.len() - ahead.rest.len() - 1].start,
                        false,
                    );
                }
            }
        }
    }

    /// `COPY INTO` a table, with the columns that it lists.
    fn load(&mut self, mut cursor: Cursor<'_, '_>) -> Option<()> {
        cursor.eat("copy into").then_some(())?;
        let (start, table) = (cursor.rest.first()?.start, cursor.path()?);
        self.select(table.clone(), None, start, false);
        for mut item in cursor.group().iter().flat_map(Cursor::list) {
            let (start, column) = (item.rest.first()?.start, item.name()?);
            self.select(table.clone(), Some(&column), start, false);
        }
        Some(())
    }

    fn touch(&mut self, cursor: &mut Cursor<'_, '_>) {
        if let (Some(first), Some(table)) = (cursor.rest.first(), cursor.path()) {
            self.select(table, None, first.start, false);
        }
    }

    /// Adds a statement that reads one column of a table, or none.
    fn select(&mut self, table: RelationName, column: Option<&str>, offset: usize, is_attached: bool) {
        let at = self.lines.position(offset);
        let source = Source::Named(self.program.table_index(table, at, is_attached));
        let items = column.map(Name::new).map(|name| Item::Expr {
            expr: Expr::Column(ColumnRef { parts: [name.clone()].into(), at }),
            name,
            // It stands for a field in the code, where a fix must write no alias.
            aliased: true,
        });
        let from = vec![Table { source, qualifier: Vec::new(), column_aliases: Vec::new(), at }];
        self.program.statements.push(
            Body::Select(Box::new(Select { from, items: items.into_iter().collect(), ..Select::default() })).into(),
        );
    }
}

fn is_cte(mut cursor: Cursor<'_, '_>) -> bool {
    cursor.eat("with");
    cursor.eat("recursive");
    let is_named = cursor.name().is_some();
    cursor.group();
    is_named && cursor.sees("as")
}

/// The clauses that only procedural code has, and that name no table's column: `INTO` variables, and query hints.
fn procedural_clauses<'t, 's>(mut cursor: Cursor<'t, 's>) -> Vec<&'t [Token<'s>]> {
    let mut clauses = Vec::new();
    loop {
        let before = cursor.until(&["into", "option ("]);
        let start = cursor.rest;
        if cursor.eat("option") {
            cursor.group();
        } else if !cursor.eat("into") {
            return clauses;
        } else if before.last().is_some_and(|verb| verb.is_any("insert merge ignore replace")) {
            continue;
        } else {
            cursor.skip(&["strict", "temp|temporary|unlogged", "table"]);
            loop {
                cursor.eat(":");
                cursor.advance();
                if !cursor.eat(",|.") {
                    break;
                }
            }
            // SQL Server's `OUTPUT ... INTO @t (a, b)`.
            cursor.group();
        }
        clauses.push(&start[..start.len() - cursor.rest.len()]);
    }
}
