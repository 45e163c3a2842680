//! `DROP` and `TRUNCATE`.

use super::{Operation, Reader, create::routine_name, harmless};
use crate::{
    model::{AssetKind, HazardKind},
    sql::cursor::Cursor,
};

impl Reader<'_> {
    pub(super) fn drop(&mut self, mut cursor: Cursor<'_, '_>) -> Option<()> {
        harmless::hides_nothing(cursor).then_some(())?;
        let statement = cursor;
        let is_temporary = cursor.eat("temporary|temp");
        cursor.skip(&["foreign|external|dynamic|iceberg|snapshot|materialized"]);
        if cursor.sees("table function") && cursor.rest.len() > 2 {
            cursor.advance();
        }
        let noun = cursor.advance()?;
        let routine = match () {
            () if noun.is_any("table tables view stream synonym") => None,
            () if noun.is("trigger") => Some(AssetKind::Trigger),
            () if noun.is_any("function macro") => Some(AssetKind::Function),
            () if noun.is_any("procedure proc routine task pipe") => Some(AssetKind::Procedure),
            () => {
                self.drop_object(statement)?;
                return harmless::is_removal(statement).then_some(());
            }
        };
        let if_exists = cursor.eat("if exists");
        let names = cursor.until(&["cascade|restrict|purge"]);
        let cascades = cursor.sees("cascade");
        for mut item in cursor.over(names).list() {
            let name = self.relation(&mut item)?;
            if cascades {
                self.hazard(HazardKind::Cascade, &name);
            }
            let operation = match routine {
                Some(kind) => Operation::DropRoutine {
                    name: routine_name(name, noun),
                    kind,
                    parameters: item.group().map(|parameters| parameters.list().len()),
                    cascades,
                    table: item.after("on").and_then(|mut table| self.relation(&mut table)),
                },
                None if !item.is_done() => return None,
                None if is_temporary || name.last().starts_with('#') => Operation::Harmless,
                None => Operation::DropRelation {
                    name,
                    is_view: !noun.is_any("table tables") || statement.sees("dynamic"),
                    cascades,
                },
            };
            self.emit_if(if_exists, operation);
        }
        Some(())
    }

    pub(super) fn truncate(&mut self, mut cursor: Cursor<'_, '_>) -> Option<()> {
        harmless::hides_nothing(cursor).then_some(())?;
        cursor.skip(&["table", "if exists"]);
        for mut item in cursor.list() {
            item.eat("only");
            let table = self.relation(&mut item)?;
            self.hazard(HazardKind::EmptiesTable, &table);
            if item.has("cascade") {
                self.hazard(HazardKind::Cascade, &table);
            }
        }
        Some(())
    }
}
