//! Indexes, sequences and types, as far as other SQL depends on their names.

use super::{Operation, Reader, harmless};
use crate::{
    model::{Dialect, HazardKind, ObjectKind, RelationName},
    sql::cursor::Cursor,
};

fn object_kind(cursor: &mut Cursor<'_, '_>) -> Option<ObjectKind> {
    match () {
        () if cursor.eat("sequence") => Some(ObjectKind::Sequence),
        () if cursor.eat("type|domain") => Some(ObjectKind::Type),
        () => None,
    }
}

impl Reader<'_> {
    /// After `CREATE` and its modifiers.
    pub(super) fn create_object(&mut self, mut cursor: Cursor<'_, '_>) -> Option<()> {
        let kind = object_kind(&mut cursor)?;
        cursor.eat("if not exists");
        self.emit(Operation::Object { kind, from: None, to: Some(self.relation(&mut cursor)?) });
        Some(())
    }

    /// After `ALTER`.
    pub(super) fn alter_object(&mut self, mut cursor: Cursor<'_, '_>) -> Option<()> {
        let kind = if cursor.eat("index") { None } else { Some(object_kind(&mut cursor)?) };
        cursor.eat("if exists");
        let name = self.relation(&mut cursor)?;
        let to = match () {
            () if cursor.eat("rename to") => cursor.path()?,
            () if cursor.eat("set schema") => RelationName(vec![cursor.name()?, name.last().to_owned()]),
            () => return None,
        };
        self.emit(match kind {
            Some(kind) => Operation::Object { kind, to: Some(name.renamed(&to)), from: Some(name) },
            None => Operation::MoveIndex { name, table: None, to: Some(to.last().to_owned()) },
        });
        Some(())
    }

    /// After `DROP`. `None` for an index or an object whose name cannot be read.
    pub(super) fn drop_object(&mut self, mut cursor: Cursor<'_, '_>) -> Option<()> {
        let kind = object_kind(&mut cursor);
        if kind.is_none() && !cursor.eat("index") {
            return Some(());
        }
        if kind == Some(ObjectKind::Sequence) {
            self.emit(Operation::Hazard(harmless::DROPS_SEQUENCE, None));
        }
        cursor.skip(&["concurrently", "if exists"]);
        for mut item in cursor.list() {
            let name = self.relation(&mut item)?;
            if let Some(kind) = kind {
                self.emit(Operation::Object { kind, from: Some(name), to: None });
                continue;
            }
            let table = match item.eat("on") {
                true => self.relation(&mut item),
                // SQL Server's older form is `table.index`.
                false => cursor.on(Dialect::MsSql).then(|| RelationName(name.namespace().to_vec())),
            };
            if cursor.has("cascade") {
                self.hazard(HazardKind::Cascade, &name);
            }
            self.emit(Operation::MoveIndex { name, table, to: None });
        }
        Some(())
    }
}
