//! What can still be told about SQL that cannot be bound: the words in it, and the tables that it seems to name.

use rustc_hash::FxHashSet;

use super::{
    cursor::Cursor,
    lexer::{self, Token},
    locate::Lines,
    name::key,
    program::Position,
};
use crate::model::{Dialect, ObjectKind, RelationName};

/// The keys of its words, or `None` if it may use a column without naming it.
pub fn of(text: &str, dialect: Option<Dialect>) -> Option<FxHashSet<u64>> {
    let tokens = lexer::tokens(text, dialect);
    let is_star = |pair: &[Token<'_>]| pair[1].is("*") && pair[0].is_any("select distinct all returning , .");
    let reads_all = tokens.windows(2).any(is_star) || tokens.iter().any(|token| token.is("natural"));
    let names = tokens.iter().filter(|token| token.is_name()).map(|token| key(&token.value()));
    (!reads_all).then(|| names.collect())
}

/// The names that follow `FROM`, `JOIN` and the like, each with the offset where it starts.
pub fn tables(tokens: &[Token<'_>], dialect: Option<Dialect>) -> Vec<(RelationName, usize)> {
    let mut found = Vec::new();
    let mut cursor = Cursor::new(tokens, dialect);
    while let Some(token) = cursor.advance() {
        if !token.is_any("from join into update table using") {
            continue;
        }
        cursor.skip(&["only", "if exists"]);
        while let (Some(first), Some(name)) = (cursor.rest.first(), cursor.path()) {
            found.push((name, first.start));
            // Past an alias, a comma brings another table.
            let Some(comma) = cursor.rest.iter().take(3).position(|token| token.is(",")) else { break };
            cursor.rest = &cursor.rest[comma + 1..];
        }
    }
    found
}

/// Whether a name stands in the text as a word of SQL.
pub fn mentions(text: &str, name: &str, dialect: Option<Dialect>) -> bool {
    let wanted = key(name);
    names_in(text, dialect).any(|own| own == wanted)
}

/// The key of each word that may be a name.
pub fn names_in(text: &str, dialect: Option<Dialect>) -> impl Iterator<Item = u64> {
    lexer::tokens(text, dialect).into_iter().filter(Token::is_name).map(|token| key(&token.value()))
}

/// Each call of a routine of this name, with how many arguments it passes.
pub fn calls(text: &str, name: &str, dialect: Option<Dialect>) -> Vec<(usize, Position)> {
    let (tokens, lines) = (lexer::tokens(text, dialect), Lines::new(text));
    let named = tokens.iter().enumerate().filter(|(_, token)| token.is_name() && key(&token.value()) == key(name));
    let calls = named.filter(|(index, _)| !tokens[..*index].last().is_some_and(|before| before.is_any("into as")));
    let calls = calls.filter_map(|(index, token)| {
        Some((Cursor::new(&tokens[index + 1..], dialect).group()?.list().len(), lines.position(token.start)))
    });
    calls.collect()
}

/// The first place that names a sequence or a type as one.
pub fn names_object(text: &str, kind: ObjectKind, name: &RelationName, dialect: Option<Dialect>) -> Option<Position> {
    let tokens = lexer::tokens(text, dialect);
    let named_at = |index: usize| {
        let mut cursor = Cursor::new(&tokens[index..], dialect);
        if kind == ObjectKind::Type {
            let is_cast = cursor.eat("::") || cursor.eat(": :");
            let is_named = is_cast || cursor.eat("as");
            // With neither, this is the name of a variable that is being declared.
            let is_declared = !is_named
                && index > 0
                && tokens[index - 1].is_any("declare ;")
                && !cursor.sees("return")
                && cursor.name().is_some();
            return cursor.path().filter(|_| {
                is_cast || (is_named && cursor.sees(")")) || (is_declared && cursor.sees(";|:|:=|default|["))
            });
        }
        if cursor.eat("nextval|currval|setval (") {
            return cursor.rest.first().map(|given| RelationName::parse(&given.value()));
        }
        let is_marked = cursor.eat("next value for");
        let mut path = cursor.path()?;
        (is_marked || (path.0.len() > 1 && path.0.pop().is_some_and(|last| key(&last) == key("nextval"))))
            .then_some(path)
    };
    let index = (0..tokens.len()).find(|&index| named_at(index).is_some_and(|own| own.is(name, dialect)))?;
    Some(Lines::new(text).position(tokens[index].start))
}

/// A token in a form that formatting does not change.
pub struct Lexeme {
    /// In lower case unless it is a string, and without quotes.
    pub text: String,
    pub is_string: bool,
    pub span: std::ops::Range<usize>,
}

/// The tokens of some SQL, without the CTEs that dbt pastes in for ephemeral models.
pub fn lexemes(text: &str, dialect: Option<Dialect>) -> Vec<Lexeme> {
    let tokens = lexer::tokens(text, dialect);
    let (mut cursor, mut kept) = (Cursor::new(&tokens, dialect), Vec::<&Token<'_>>::new());
    while let Some(token) = cursor.advance() {
        if !token.text.starts_with(super::EPHEMERAL_PREFIX) || !cursor.sees("as (") {
            kept.push(token);
            continue;
        }
        cursor.advance();
        cursor.group();
        if !cursor.eat(",") {
            kept.pop_if(|with| with.is("with"));
        }
    }
    let lexeme = |token: &Token<'_>| {
        let is_string = token.kind == lexer::Kind::String;
        let is_exact = is_string || (token.kind == lexer::Kind::QuotedName && dialect == Some(Dialect::Postgres));
        let text = if is_exact { token.value().replace('\r', "") } else { token.value().to_lowercase() };
        Lexeme { text, is_string, span: token.start..token.end() }
    };
    kept.into_iter().map(lexeme).collect()
}
