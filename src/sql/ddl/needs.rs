//! The columns that a statement names and does not make. Whatever might be something else is left out.

use super::{Alteration, Declaration, Operation, Reader};
use crate::{
    model::{Dialect, RelationName, same_name},
    sql::{cursor::Cursor, functions},
};

/// The names that stand alone on the left of a comparison.
fn compared(condition: Cursor<'_, '_>) -> Vec<String> {
    let name_at = |index: usize| {
        let mut cursor = condition.over(&condition.rest[index..]);
        (cursor.eat("(|and|or") && !cursor.sees("null|not")).then_some(())?;
        cursor.name().filter(|_| cursor.sees("=|<|>|!|is|in|between|like") && !cursor.sees("= >"))
    };
    (0..condition.rest.len()).filter_map(name_at).collect()
}

/// Takes a bracketed list that holds only names.
fn bare_names(cursor: &mut Cursor<'_, '_>) -> Option<Vec<String>> {
    cursor.group()?.list().iter_mut().map(|item| item.name().filter(|_| item.is_done())).collect()
}

impl Reader<'_> {
    /// Nested SQL may never run, or have its errors caught.
    pub(super) fn needs(&mut self, table: &RelationName, mut columns: Vec<String>) {
        columns.retain(|name| {
            name.chars().all(|c| c.is_alphanumeric() || c == '_')
                && !functions::is_pseudo_column(name)
                && !same_name(name, table.last())
        });
        if self.depth == 0 && !self.is_conditional && !columns.is_empty() {
            self.emit(Operation::Needs(table.clone(), columns));
        }
    }

    /// Comes after the whole statement, since a constraint may be listed before the column that it is on.
    pub(super) fn constraints_need(&mut self, table: &RelationName, keys: &[Alteration], items: &[Cursor<'_, '_>]) {
        for key in keys {
            match key {
                Alteration::Declare(Declaration::AddIndex(index)) => self.needs(table, index.columns.clone()),
                Alteration::AddForeignKey(key) => {
                    self.needs(table, key.columns.clone());
                    // Platforms differ on the schema in which a bare name is looked for.
                    if key.table.0.len() > 1 || table.0.len() == 1 {
                        self.needs(&key.table, key.referenced.clone());
                    }
                }
                _ => {}
            }
        }
        for mut check in items.iter().filter_map(|item| item.after("check")) {
            let start = check.rest;
            check.group();
            self.needs(table, compared(check.over(&start[..start.len() - check.rest.len()])));
        }
    }

    /// The columns that an `INSERT` or an `UPDATE` of one table writes.
    pub(super) fn write_needs(&mut self, mut cursor: Cursor<'_, '_>) -> Option<()> {
        let is_update = cursor.eat("update");
        (is_update || cursor.eat("insert|replace")).then_some(())?;
        cursor.skip(&["ignore|into|only"]);
        let table = self.relation(&mut cursor)?;
        if cursor.eat("as") || (is_update && !cursor.sees("set")) {
            cursor.name()?;
        }
        let columns = if is_update {
            // With FROM, SQL Server's target may be an alias.
            (cursor.eat("set") && !(cursor.on(Dialect::MsSql) && cursor.has("from"))).then_some(())?;
            let target = |mut item: Cursor<'_, '_>| {
                bare_names(&mut item).or_else(|| Some(vec![item.name()?])).filter(|_| item.sees("="))
            };
            let assignments = cursor.part(&["from|where|returning|output|order"]).list();
            assignments.into_iter().filter_map(target).flatten().collect()
        } else {
            bare_names(&mut cursor)?
        };
        self.needs(&table, columns);
        Some(())
    }
}
