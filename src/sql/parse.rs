//! From a consumer's text to a [`Program`]. It never fails: what cannot be read is recorded in the program.

use std::sync::LazyLock;

use sqlparser::{
    ast,
    dialect::{self as grammar},
    keywords::Keyword,
    parser::{Parser, ParserError},
    tokenizer::{Token, TokenWithSpan, Tokenizer},
};

use super::{
    lexer,
    locate::Lines,
    lower::Lowering,
    program::{Position, Program, Unread},
    routine, words,
};
use crate::model::{Code, CodeKind, Dialect, LONGEST_NAME, RelationName};

/// The most tokens in one statement. The largest generated models have a tenth of this.
const MOST_TOKENS: usize = 500_000;
/// The parser does not count the depth of joins that nest with no brackets.
const MOST_JOINS: usize = 2_000;
const DEEPEST_NESTING: usize = 500;
pub(super) const START: Position = Position { line: 1, column: 1 };

/// Runs work on threads whose stacks hold the deepest SQL that the limits let through. Parallel iterators within it
/// use the same threads.
pub fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static POOL: LazyLock<Option<rayon::ThreadPool>> =
        LazyLock::new(|| rayon::ThreadPoolBuilder::new().stack_size(256 << 20).build().ok());
    match &*POOL {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

pub fn parse(code: &Code) -> Program {
    let mut program =
        Program { dialect: code.dialect, has_variables: code.kind == CodeKind::Script, ..Program::default() };
    if code.kind == CodeKind::Script {
        routine::read(&mut program, code);
    } else if let Err(failure) = add_statements(&mut program, &code.sql, START, None) {
        program = Program { dialect: code.dialect, failure: Some(failure), ..Program::default() };
        let lines = Lines::new(&code.sql);
        for (name, offset) in words::tables(&lexer::tokens(&code.sql, code.dialect), code.dialect) {
            program.table_index(name, lines.position(offset), false);
        }
    }
    if let Some(template) = code.template.as_ref().filter(|template| !template.unrendered.is_empty()) {
        program.unread.push(Unread {
            reason: "its is_incremental() branch is not in the compiled SQL".into(),
            at: START,
            tables: None,
            words: words::of(&template.unrendered, code.dialect),
            is_dynamic: false,
        });
    }
    program
}

/// Parses `sql`, which starts at `origin`, and adds it to the program.
pub(super) fn add_statements(
    program: &mut Program,
    sql: &str,
    origin: Position,
    trigger_table: Option<&RelationName>,
) -> Result<(), String> {
    let statements = parse_statements(sql, program.dialect)?;
    if statements.is_empty() {
        return Err("it holds no SQL".into());
    }
    let mut lowering = Lowering::new(program, origin, trigger_table);
    let lowered: Vec<_> = statements.iter().map(|statement| lowering.statement(statement)).collect::<Result<_, _>>()?;
    program.statements.extend(lowered);
    Ok(())
}

fn parser_for<'g>(sql: &str, grammar: &'g dyn grammar::Dialect) -> Result<Parser<'g>, ParserError> {
    let mut tokens = Tokenizer::new(grammar, sql.trim_start_matches('\u{feff}')).tokenize_with_location()?;
    // Generated SQL is mostly white space, which the parser would otherwise step over again at every look ahead.
    // BigQuery's dashed names and Snowflake's stage paths are the only things that depend on it.
    if !grammar.is::<grammar::BigQueryDialect>() && !grammar.is::<grammar::SnowflakeDialect>() {
        tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    }
    check_size(&tokens).map_err(ParserError::TokenizerError)?;
    end_list_before_upsert(&mut tokens);
    Ok(Parser::new(grammar).with_recursion_limit(DEEPEST_NESTING).with_tokens_with_locations(tokens))
}

/// In `INSERT ... SELECT a ON CONFLICT`, the parser would take `ON` for the alias of `a`.
fn end_list_before_upsert(tokens: &mut Vec<TokenWithSpan>) {
    let keyword =
        |token: &TokenWithSpan| if let Token::Word(word) = &token.token { word.keyword } else { Keyword::NoKeyword };
    let Some(on) =
        tokens.windows(2).position(|pair| keyword(&pair[0]) == Keyword::ON && keyword(&pair[1]) == Keyword::CONFLICT)
    else {
        return;
    };
    let mut depth = 0;
    let outermost = tokens[..on].iter().rev().filter(|token| {
        depth += i32::from(token.token == Token::RParen) - i32::from(token.token == Token::LParen);
        depth == 0
    });
    let clauses =
        [Keyword::SELECT, Keyword::FROM, Keyword::WHERE, Keyword::VALUES, Keyword::INSERT, Keyword::LIMIT, Keyword::BY];
    if outermost.map(keyword).find(|word| clauses.contains(word)) == Some(Keyword::SELECT) {
        let span = tokens[on].span;
        tokens.splice(on..on, ["WHERE", "TRUE"].map(|word| TokenWithSpan::new(Token::make_keyword(word), span)));
    }
}

fn check_size(tokens: &[TokenWithSpan]) -> Result<(), String> {
    let (mut count, mut joins) = (0, 0);
    for token in tokens {
        count += usize::from(!matches!(token.token, Token::Whitespace(_)));
        let Token::Word(word) = &token.token else { continue };
        joins += usize::from(matches!(word.keyword, Keyword::JOIN | Keyword::STRAIGHT_JOIN));
        if word.value.len() > LONGEST_NAME {
            return Err(format!("a name is longer than the limit of {LONGEST_NAME} bytes"));
        }
    }
    match () {
        () if count > MOST_TOKENS => Err(format!("it is longer than the limit of {MOST_TOKENS} tokens")),
        () if joins > MOST_JOINS => Err(format!("it has more than the limit of {MOST_JOINS} joins")),
        () => Ok(()),
    }
}

fn parse_statements(sql: &str, dialect: Option<Dialect>) -> Result<Vec<ast::Statement>, String> {
    let with = |grammar| {
        let mut parser = parser_for(sql, grammar)?;
        let statements = parser.parse_statements()?;
        // A stray END makes the parser stop early, and say nothing.
        parser.expect_token(&Token::EOF).map(|_| statements)
    };
    // A dialect's own grammar lacks a few forms that the general one has, and the general one many of theirs.
    let others: &[_] = match dialect {
        Some(Dialect::Postgres | Dialect::Redshift | Dialect::DuckDb | Dialect::Snowflake) => &[None],
        Some(_) => &[],
        None => &[Some(Dialect::Snowflake), Some(Dialect::Postgres), Some(Dialect::BigQuery)],
    };
    let parsed = with(grammar_of(dialect)).or_else(|error| match error {
        ParserError::ParserError(_) => others.iter().find_map(|other| with(grammar_of(*other)).ok()).ok_or(error),
        _ => Err(error),
    });
    parsed.map_err(|error| match error {
        ParserError::RecursionLimitExceeded => format!("it nests deeper than the limit of {DEEPEST_NESTING} levels"),
        ParserError::ParserError(problem) | ParserError::TokenizerError(problem) => {
            format!("its SQL does not parse: {}", problem.chars().take(200).collect::<String>())
        }
    })
}

/// Checks that text is one SQL type and nothing else, so that it can be written into a migration.
pub fn check_type(text: &str, dialect: Option<Dialect>) -> Result<(), String> {
    const LONGEST: usize = 10_000;
    let is_plain = |c: char| c.is_alphanumeric() || " _(),.<>[]:\"'`".contains(c);
    let is_one_type = |dialect| {
        parser_for(text, grammar_of(dialect))
            .is_ok_and(|mut parser| parser.parse_data_type().is_ok() && parser.peek_token().token == Token::EOF)
    };
    let grammars = [dialect, Some(Dialect::Postgres), Some(Dialect::BigQuery), None];
    match text.len() <= LONGEST && text.chars().all(is_plain) && on_deep_stack(|| grammars.into_iter().any(is_one_type))
    {
        true => Ok(()),
        false => Err(format!(
            "`{}` is not a SQL type; give the type alone, such as `bigint` or `varchar(40)`",
            text.chars().take(80).collect::<String>()
        )),
    }
}

fn grammar_of(dialect: Option<Dialect>) -> &'static dyn grammar::Dialect {
    match dialect {
        Some(Dialect::Postgres) => &grammar::PostgreSqlDialect {},
        Some(Dialect::MySql) => &grammar::MySqlDialect {},
        Some(Dialect::Snowflake) => &grammar::SnowflakeDialect,
        Some(Dialect::BigQuery) => &grammar::BigQueryDialect,
        Some(Dialect::Redshift) => &grammar::RedshiftSqlDialect {},
        Some(Dialect::Databricks) => &grammar::DatabricksDialect,
        Some(Dialect::MsSql) => &grammar::MsSqlDialect {},
        Some(Dialect::DuckDb) => &grammar::DuckDbDialect,
        None => &grammar::GenericDialect,
    }
}
