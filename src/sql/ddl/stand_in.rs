//! Synonyms and streams, which are read as views of all that their table has at the time.

use super::{Definition, Operation, Reader, Text, harmless};
use crate::{model::AssetKind, sql::cursor::Cursor};

impl Reader<'_> {
    /// After `CREATE` and its modifiers. `None` for anything else, such as a stream on a stage.
    pub(super) fn stand_in(&mut self, mut cursor: Cursor<'_, '_>, text: Text<'_>) -> Option<()> {
        let is_stream = cursor.sees("stream");
        (cursor.eat("stream|synonym") && harmless::hides_nothing(cursor)).then_some(())?;
        cursor.eat("if not exists");
        let name = self.relation(&mut cursor)?;
        let mut target =
            ["for", "on table|view", "on dynamic|external table"].iter().find_map(|lead| cursor.after(lead))?;
        let start = target.rest;
        target.path()?;
        let table = text.of(&start[..start.len() - target.rest.len()]);
        let more = if is_stream { ", METADATA$ACTION, METADATA$ISUPDATE, METADATA$ROW_ID" } else { "" };
        self.emit(Operation::Define(Box::new(Definition {
            kind: AssetKind::View,
            name,
            body: format!("SELECT *{more} FROM {table}"),
            lines_before: text.lines_before(start.first()?.start),
            binds_late: true,
            ..Definition::default()
        })));
        Some(())
    }
}
