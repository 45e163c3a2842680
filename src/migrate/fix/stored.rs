//! Makes a view or a routine again, where the migration that made it has run and cannot be edited.

use super::{Fix, patch::Patch};
use crate::{model::*, sql::lexemes};

pub(super) fn redefine(patch: &Patch, fix: &mut Fix) {
    let (Some(dialect), asset) = (patch.code.dialect, &patch.asset) else { return };
    let Some(statement) = patch.file.statement(patch.source(), patch.code.lines_before, dialect) else { return };
    let [new, old] =
        [patch.in_statement(statement), statement.to_owned()].map(|statement| replacing(&statement, asset, dialect));
    let is_job = |word: &str| ["task", "pipe"].contains(&word);
    if dialect == Dialect::Snowflake && lexemes(statement, Some(dialect)).iter().take(4).any(|word| is_job(&word.text))
    {
        fix.notes.push(format!("{} is made again: resume a task afterwards, and pause a pipe first.", asset.name));
    }
    let stages = fix.stages.entry(dialect).or_default();
    stages.edit.extend(new);
    stages.rollback.splice(..0, old);
}

fn replacing(statement: &str, asset: &Asset, dialect: Dialect) -> Vec<String> {
    let words = lexemes(statement, Some(dialect));
    let is_replacing = words.get(1).is_some_and(|second| second.text == "or")
        || words.first().is_some_and(|first| first.text == "alter");
    let rest = &statement[words.first().map_or(0, |create| create.span.end)..];
    match dialect {
        _ if is_replacing => vec![format!("{statement};")],
        Dialect::MsSql => vec![format!("CREATE OR ALTER{rest};")],
        Dialect::MySql if asset.kind != AssetKind::View => {
            let name = asset
                .nicknames
                .first()
                .map(|name| name.0.iter().map(|part| dialect.quote(part)).collect::<Vec<_>>().join("."));
            vec![
                format!("DROP {} {};", asset.kind.as_str().to_uppercase(), name.unwrap_or_default()),
                format!("{statement};"),
            ]
        }
        _ => vec![format!("CREATE OR REPLACE{rest};")],
    }
}
