//! Column and constraint definitions, in `CREATE TABLE` and after `ADD`.

use super::{Alteration, ColumnDefinition, Declaration, ForeignKey, Text};
use crate::{
    model::{Dialect, Index, IndexKind},
    sql::cursor::Cursor,
};

/// What ends a type.
const OPTIONS: &[&str] = &[
    "not|null|default|primary|unique|references|check|constraint|collate|generated|comment|auto_increment|autoincrement",
    "identity|charset|after|first|encode|using|options|as|masking|mask|tag|sparse|rowguidcol|distkey|sortkey|invisible",
    "filestream|compression|storage|foreign|index|key",
    "character set",
    "on update",
    "with masking|tag|values|(",
];

/// Takes a type, leaving what follows it.
pub fn data_type<'a>(cursor: &mut Cursor<'_, '_>, text: Text<'a>) -> &'a str {
    text.of(cursor.until(OPTIONS))
}

/// Takes a column's name and type, leaving its options.
pub fn definition(cursor: &mut Cursor<'_, '_>, text: Text<'_>) -> Option<ColumnDefinition> {
    let name = cursor.path()?.to_string();
    let data_type = data_type(cursor, text).to_owned();
    let lower = data_type.to_ascii_lowercase();
    let is_counter =
        lower.contains("serial") || (cursor.on(Dialect::MsSql) && ["rowversion", "timestamp"].contains(&&*lower));
    let is_filled = is_counter || cursor.has("default|generated|identity|auto_increment|autoincrement|as");
    Some(ColumnDefinition { name, data_type, is_not_null: cursor.has("not null"), is_filled })
}

/// The keys that a column's options declare.
pub fn inline_constraints(column: &str, options: Cursor<'_, '_>) -> Vec<Alteration> {
    let columns = || vec![column.to_owned()];
    let name = options.after("constraint").and_then(|mut name| name.name());
    let foreign = foreign_key(name, columns(), options).map(Alteration::AddForeignKey);
    let kinds = [("primary key", IndexKind::PrimaryKey), ("unique", IndexKind::UniqueConstraint)];
    let keys = kinds.into_iter().filter(|(words, _)| options.has(words)).flat_map(|(words, kind)| {
        // A name belongs to the constraint that follows it.
        let before = { options }.until(&[words]);
        let mut named = options.over(&before[before.len().saturating_sub(2)..]);
        let name = named.eat("constraint").then(|| named.name()).flatten().unwrap_or_default();
        indexed(Index { name, columns: columns(), kind, is_partial: false })
    });
    keys.chain(foreign).collect()
}

fn indexed(index: Index) -> Vec<Alteration> {
    let primary = (index.kind == IndexKind::PrimaryKey).then(|| Alteration::AddPrimaryKey(index.columns.clone()));
    primary.into_iter().chain([Alteration::Declare(Declaration::AddIndex(index))]).collect()
}

/// Takes the bracketed parts of an index, wherever they start.
pub fn index_columns(cursor: &mut Cursor<'_, '_>) -> Option<Vec<String>> {
    cursor.until(&["("]);
    let part = |mut part: Cursor<'_, '_>| {
        let whole = part.rest.iter().map(|token| token.text).collect();
        // MySQL's `name(10)` is a prefix of a column.
        part.name().filter(|_| !part.sees("(|.") || part.on(Dialect::MySql)).unwrap_or(whole)
    };
    Some(cursor.group()?.list().into_iter().map(part).collect())
}

pub fn is_constraint(cursor: Cursor<'_, '_>) -> bool {
    // Elsewhere `key` and `index` are good column names.
    let is_index = (cursor.on(Dialect::MySql) && cursor.sees("key|index|fulltext|spatial"))
        || (cursor.on(Dialect::MsSql) && cursor.sees("index|default"));
    is_index
        || ["constraint|unique|check", "primary|foreign key", "exclude using|(", "period for", "like"]
            .iter()
            .any(|start| cursor.sees(start))
}

/// A table constraint, if it is a key, an index or a default.
pub fn constraint(mut cursor: Cursor<'_, '_>) -> Option<Vec<Alteration>> {
    let name = cursor.eat("constraint").then(|| cursor.name()).flatten();
    let kind = match () {
        () if cursor.eat("foreign key") => {
            let columns = index_columns(&mut cursor)?;
            return Some(vec![Alteration::AddForeignKey(foreign_key(name, columns, cursor)?)]);
        }
        () if cursor.sees("default") => {
            return Some(vec![Alteration::Declare(Declaration::Filled(cursor.after("for")?.name()?, true))]);
        }
        () if cursor.eat("primary key") => IndexKind::PrimaryKey,
        () if cursor.eat("unique") => IndexKind::UniqueConstraint,
        () => cursor.eat("key|index").then_some(IndexKind::Plain)?,
    };
    if cursor.eat("using index") {
        let index = cursor.name()?;
        let to = name.unwrap_or(index.clone());
        return Some(vec![Alteration::Declare(Declaration::AdoptIndex { name: index, to, kind })]);
    }
    cursor.eat("key|index");
    let own = { cursor }.name().filter(|_| kind == IndexKind::Plain || cursor.on(Dialect::MySql));
    let name = own.or(name).unwrap_or_default();
    Some(indexed(Index { name, columns: index_columns(&mut cursor)?, kind, is_partial: false }))
}

fn foreign_key(name: Option<String>, columns: Vec<String>, cursor: Cursor<'_, '_>) -> Option<ForeignKey> {
    let mut target = cursor.after("references")?;
    Some(ForeignKey { name, columns, table: target.path()?, referenced: target.names().unwrap_or_default() })
}
