//! The statements that cannot break a reader or lose a column. Whatever is not listed here is reported as unread.

use super::{Operation, Reader, TableDefinition, create::selected_into};
use crate::{
    model::{Dialect, HazardKind},
    sql::{cursor::Cursor, functions, lexer::Kind},
};

const CREATED: &[&str] = &[
    "sequence|type|domain|extension|statistics|role|user|login|collation|cast|operator|publication|policy|synonym",
    "stream|stage|warehouse|tag|tablespace|server|catalog",
    "text search",
    "file format",
    "masking policy",
    "row access policy",
    "partition function|scheme",
    "storage|api|notification|security integration",
    "resource monitor",
    "network policy|rule",
];
const ALTERED: &[&str] = &[
    "sequence|index|statistics|role|user|login|publication|policy|session|trigger|extension|warehouse",
    "default privileges",
    "authorization on",
    "resource monitor",
];
const DROPPED: &[&str] = &["index|statistics|policy|publication|role|user|login|event"];
/// The database refuses to drop these while anything uses them, unless it is told to cascade.
const DROPPED_IF_UNUSED: &str = "sequence|type|domain|extension|collation|cast|operator|aggregate";
const TABLE_OPTIONS: &[&str] = &[
    "owner to",
    "set|unset|reset (|options|tblproperties|tag|tags|comment|without|change_tracking|data_retention_time_in_days",
    "enable|disable|validate|check|nocheck|cluster|algorithm|lock|comment|auto_increment|row_format|collate|inherit",
    "charset|key_block_size|stats_persistent|stats_auto_recalc|stats_sample_pages|refresh|suspend|resume",
    "set secure|target_lag|warehouse",
    "replica identity",
    "attach partition",
    "force row",
    "no force",
    "character set",
    "default character|charset|collate",
];
const SESSION: &[&str] = &[
    "comment on",
    "comment if exists on",
    "save tran|transaction",
    "dbcc checkident",
    "enable trigger",
    "grant|revoke|deny|reset|analyze|reindex|show|savepoint|release|lock|unlock|listen|notify|checkpoint|discard",
    "refresh materialized",
    "print|raise|raiserror|throw|signal|assert|null|exit|continue|break|leave|iterate|goto|waitfor",
    "fetch|close|deallocate|move|optimize|flush|install|load",
    "get diagnostics|stacked",
];
/// Functions that a migration calls for a side effect that touches no table's shape.
const QUIET_FUNCTIONS: &str = "setval nextval currval set_config current_setting pg_sleep pg_notify pg_advisory_lock \
    pg_advisory_xact_lock pg_advisory_unlock pg_try_advisory_lock pg_try_advisory_xact_lock \
    to_regclass to_regtype pg_get_serial_sequence version exists in error assert_true cast try_cast";

pub const DROPS_KEY: HazardKind = HazardKind::ChangesBehaviour(
    "drops an index or a constraint; if that is unique, an application's upsert may need it",
);
pub const DROPS_SEQUENCE: HazardKind =
    HazardKind::ChangesBehaviour("drops a sequence, which a writer may call by name");
pub const DROPS_DEFAULT: HazardKind =
    HazardKind::ChangesBehaviour("drops a default, so an insert that omits the column fails or writes NULL");
pub const HIDES_ROWS: HazardKind =
    HazardKind::ChangesBehaviour("turns on row level security, which hides every row that no policy allows");
pub const RENAMES_INDEX: HazardKind = HazardKind::ChangesBehaviour("renames an index, which a query's hint may name");
pub const MOVES_COLUMN: HazardKind =
    HazardKind::ChangesBehaviour("may move a column, so an insert that lists no columns fills the wrong ones");
const STOPS_TRIGGER: HazardKind = HazardKind::ChangesBehaviour("turns off a trigger, whose work is then not done");
const TAKES_ACCESS: HazardKind = HazardKind::ChangesBehaviour("takes away a privilege, which a consumer may need");
const CLEARS_COLUMN: HazardKind = HazardKind::ChangesBehaviour("sets a column to NULL in every row");

/// A missing semicolon must not let a harmless start hide what follows it.
pub fn hides_nothing(cursor: Cursor<'_, '_>) -> bool {
    !["alter|drop|truncate|rename table|view|schema|database", "drop materialized", "delete from"]
        .iter()
        .any(|hidden| cursor.has(hidden))
}

fn is_one_of(cursor: Cursor<'_, '_>, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| cursor.sees(phrase)) && hides_nothing(cursor)
}

/// After `CREATE` and its modifiers.
pub fn is_creation(cursor: Cursor<'_, '_>, replaces: bool) -> bool {
    is_one_of(cursor, CREATED) || (!replaces && is_one_of(cursor, &["schema|database"]))
        // `skip_modifiers` has taken the word AGGREGATE.
        || (cursor.on(Dialect::Postgres) && cursor.rest.iter().any(|token| token.is("sfunc")))
}

/// After `ALTER`.
pub fn is_alteration(cursor: Cursor<'_, '_>) -> bool {
    let only_sets = ["owner to", "set"].iter().any(|action| cursor.has(action)) && !cursor.has("set schema");
    is_one_of(cursor, ALTERED)
        || (is_one_of(cursor, &["type"])
            && (cursor.has("add value") || cursor.has("rename to") || cursor.has("owner to")))
        || (is_one_of(cursor, &["function|procedure|schema|database|domain|stage|pipe", "file format"]) && only_sets)
        || (is_one_of(cursor, &["schema|database"]) && cursor.on(Dialect::MySql) && cursor.has("collate|charset"))
        || (is_one_of(cursor, &["task|pipe|event"])
            && cursor.has("suspend|resume|refresh|enable|disable|set|unset|after")
            && !cursor.has("as|do|rename|modify|remove"))
}

/// After `DROP`.
pub fn is_removal(cursor: Cursor<'_, '_>) -> bool {
    let restricts = cursor.sees(DROPPED_IF_UNUSED)
        || (cursor.sees("schema") && (cursor.on(Dialect::Postgres) || cursor.on(Dialect::MsSql)));
    is_one_of(cursor, DROPPED) || (restricts && !cursor.has("cascade")) || cursor.sees("prepare")
}

pub fn is_table_option(cursor: Cursor<'_, '_>) -> bool {
    is_one_of(cursor, TABLE_OPTIONS)
}

/// psql's commands that only print or set; `\i` and `\gexec` run SQL that is not here.
pub fn is_client_command(line: &str) -> bool {
    let command = line[1..].split_whitespace().next().unwrap_or_default();
    ["set", "unset", "echo", "timing", "pset", "restrict", "unrestrict", "encoding"].contains(&command)
}

/// After `UPDATE`.
fn clears_column(cursor: Cursor<'_, '_>) -> bool {
    let is_null =
        |item: &Cursor<'_, '_>| item.after("=").is_some_and(|value| value.sees("null") || value.sees("cast ( null"));
    !cursor.has("where|join|limit") && cursor.after("set").is_some_and(|items| items.list().iter().any(is_null))
}

impl Reader<'_> {
    /// Transactions, settings, and statements about rows.
    pub(super) fn other(&mut self, mut cursor: Cursor<'_, '_>) -> Option<()> {
        if cursor.sees("revoke|deny") {
            let table = cursor.after("on").and_then(|mut on| {
                on.eat("table");
                self.relation(&mut on).filter(|_| on.sees("from|to"))
            });
            self.emit(Operation::Hazard(TAKES_ACCESS, table));
        }
        if cursor.sees("grant|revoke|deny") {
            return cursor.after("to|from").is_some_and(hides_nothing).then_some(());
        }
        if cursor.sees("delete|with") {
            return self.delete(cursor);
        }
        hides_nothing(cursor).then_some(())?;
        if cursor.sees("begin") || cursor.sees("start transaction") {
            self.emit(Operation::Begin);
        } else if cursor.sees("commit|end|rollback|abort") && !cursor.has("to") {
            self.emit(Operation::End);
        } else if cursor.eat("set search_path to|=") || cursor.eat("set local search_path to|=") || cursor.eat("use") {
            self.choose_namespace(cursor);
        } else if cursor.sees("insert overwrite") {
            cursor.skip(&["insert|overwrite|into|table"]);
            let table = self.relation(&mut cursor)?;
            self.hazard(HazardKind::EmptiesTable, &table);
        } else if cursor.sees("disable trigger") {
            let table = cursor.after("on").and_then(|mut on| self.relation(&mut on));
            self.emit(Operation::Hazard(STOPS_TRIGGER, table));
        } else if cursor.sees("vacuum|cluster") {
            if cursor.sees("cluster") || cursor.rest.iter().any(|token| token.is("full")) {
                self.emit(Operation::Hazard(HazardKind::HoldsLock("rewrites the table"), None));
            }
        } else if let Some(dynamic) = cursor.after("execute").filter(|_| cursor.sees("return|open")) {
            self.execute(dynamic);
        } else if self.assignment(cursor)
            || cursor.sees("set|declare|return|open|rollback")
            || is_one_of(cursor, SESSION)
        {
        } else if cursor.sees("select|perform") {
            self.select(cursor);
        } else if cursor.sees("insert|update|merge|replace|copy|values|(") {
            self.emit(Operation::Data);
            self.write_needs(cursor);
            if cursor.eat("update") && clears_column(cursor) {
                cursor.eat("only");
                self.emit(Operation::Hazard(CLEARS_COLUMN, self.relation(&mut cursor)));
            }
        } else {
            return None;
        }
        Some(())
    }

    fn choose_namespace(&mut self, mut cursor: Cursor<'_, '_>) {
        // Elsewhere, USE names a database, whose schema stays the default.
        let names_schema = cursor.eat("schema")
            || matches!(cursor.dialect, Some(Dialect::Postgres | Dialect::Redshift | Dialect::MySql));
        let first = cursor
            .rest
            .first()
            .filter(|first| first.kind == Kind::String)
            .map(|first| vec![first.value().into_owned()]);
        let chosen = first.or_else(|| cursor.path().map(|path| path.0)).filter(|_| cursor.rest.len() <= 1);
        if names_schema {
            self.namespace = chosen.unwrap_or_default();
            self.namespace.retain(|part| !part.is_empty() && !part.contains([',', '$']) && part != "default");
        }
    }

    /// `DELETE`, alone or as part of a `WITH`.
    fn delete(&mut self, statement: Cursor<'_, '_>) -> Option<()> {
        self.emit(Operation::Data);
        for (index, _) in statement.rest.iter().enumerate().filter(|(_, token)| token.is("delete")) {
            let mut cursor = statement.over(&statement.rest[index + 1..]);
            let mut cursor = cursor.part(&[")"]);
            hides_nothing(cursor).then_some(())?;
            // `DELETE o FROM orders o` names the table after FROM; MERGE's DELETE names none.
            cursor = cursor.after("from").unwrap_or(cursor);
            cursor.eat("only");
            if let Some(table) = self.relation(&mut cursor) {
                let is_partial = cursor.has("where|using|join|limit");
                self.hazard(if is_partial { HazardKind::DeletesRows } else { HazardKind::EmptiesTable }, &table);
            }
        }
        (statement.sees("delete") || !statement.has("alter|drop|truncate table")).then_some(())
    }

    /// A `SELECT` may make a table, or be there only to call a function.
    fn select(&mut self, cursor: Cursor<'_, '_>) {
        self.emit(Operation::Data);
        if let Some(name) = selected_into(cursor).filter(|_| self.depth == 0 || cursor.on(Dialect::MsSql)) {
            self.emit(Operation::CreateTable(Box::new(TableDefinition {
                name,
                is_open: true,
                ..TableDefinition::default()
            })));
        }
        let is_bare_call = !cursor.has("into|from");
        for (index, pair) in
            cursor.rest.windows(2).enumerate().skip(1).filter(|(_, pair)| pair[0].is_name() && pair[1].is("("))
        {
            let name = pair[0].value().to_lowercase();
            let is_known = pair[0].is_any(QUIET_FUNCTIONS) || functions::signature(&name, self.dialect).is_some();
            let leads = cursor.rest[1..index].iter().all(|token| token.is_name() || token.is("."));
            if !self.follow(&name) && is_bare_call && leads && !is_known {
                self.emit(Operation::UnknownCall(name));
            }
        }
    }
}
