//! The indexes that a query names in hints, and without which MySQL and SQL Server refuse it.

use super::{cursor::Cursor, lexer, locate::Lines, program::Position};
use crate::model::{Code, same_name};

/// Each index that is hinted for a table of this last name.
pub fn hinted_indexes(code: &Code, table: &str) -> Vec<(String, Position)> {
    let (tokens, lines) = (lexer::tokens(&code.sql, code.dialect), Lines::new(&code.sql));
    let mut lists = Vec::new();
    for (place, _) in tokens.iter().enumerate().filter(|(_, token)| token.is_name() && same_name(&token.value(), table))
    {
        let mut cursor = Cursor::new(&tokens[place + 1..], code.dialect);
        if !cursor.sees("force|use|ignore|with") {
            cursor.eat("as");
            cursor.name();
        }
        while cursor.eat("force|use|ignore index|key") {
            cursor.skip(&["for|join|order|group|by"]);
            lists.extend(cursor.group());
        }
        let options = cursor.eat("with").then(|| cursor.group()).flatten();
        if let Some(mut index) = options.and_then(|options| options.after("index")) {
            index.eat("=");
            lists.push(index.group().unwrap_or_else(|| index.part(&[","])));
        }
    }
    let names = lists.iter().flat_map(Cursor::list).filter_map(|item| item.rest.first());
    names.map(|name| (name.value().into_owned(), lines.position(name.start))).collect()
}
