//! `CREATE`: tables, views, routines and triggers.

use std::ops::RangeInclusive;

use super::{Alteration, Declaration, Definition, Operation, Reader, TableDefinition, Text, Trigger, column, harmless};
use crate::{
    model::{AssetKind, Dialect, HazardKind, Index, IndexKind, RelationName},
    sql::{
        cursor::Cursor,
        lexer::{Kind, Token},
        split::{routine_kind, skip_modifiers},
    },
};

impl Reader<'_> {
    pub(super) fn create(&mut self, statement: Cursor<'_, '_>, text: Text<'_>) -> Option<()> {
        let mut cursor = statement;
        if let Some(kind) = routine_kind(&mut cursor) {
            return self.routine(kind, cursor, text);
        }
        cursor = statement;
        cursor.eat("create");
        let start = cursor.rest;
        skip_modifiers(&mut cursor);
        let modifiers = cursor.over(&start[..start.len() - cursor.rest.len()]);
        if cursor.eat("table") {
            if modifiers.has("dynamic") && cursor.has("as") {
                return self.view(cursor, text, modifiers.has("or replace"), true);
            }
            // Snowflake's CREATE OR ALTER drops every column that it does not list.
            (!modifiers.has("or alter")).then_some(())?;
            return self.table(modifiers, cursor, text);
        }
        if cursor.eat("view") || cursor.eat("materialized view") {
            return self.view(cursor, text, modifiers.has("or replace"), false);
        }
        if self.stand_in(cursor, text).is_some() {
            return Some(());
        }
        let is_unique = cursor.sees("unique");
        cursor.skip(&["unique|clustered|nonclustered|columnstore|fulltext|spatial"]);
        if cursor.eat("index") {
            let mut on = cursor.after("on")?;
            on.eat("only");
            let table = self.relation(&mut on)?;
            if cursor.on(Dialect::Postgres) && !cursor.sees("concurrently") {
                self.hazard(HazardKind::HoldsLock("builds an index without CONCURRENTLY"), &table);
            }
            // A columnstore index may have options and no columns.
            if let Some(columns) = (!on.sees("with")).then(|| column::index_columns(&mut on)).flatten() {
                self.needs(&table, columns.clone());
                let mut named = cursor;
                named.skip(&["concurrently", "if not exists"]);
                let name = named.part(&["on"]).path().map(|name| name.last().to_owned()).unwrap_or_default();
                let kind = if is_unique { IndexKind::Unique } else { IndexKind::Plain };
                let index = Index { name, columns, kind, is_partial: on.has("where") };
                self.emit(Operation::Alter(table, Alteration::Declare(Declaration::AddIndex(index))));
            }
            return harmless::hides_nothing(cursor).then_some(());
        }
        self.create_object(cursor);
        harmless::is_creation(cursor, modifiers.has("or replace")).then_some(())
    }

    fn table(&mut self, modifiers: Cursor<'_, '_>, mut cursor: Cursor<'_, '_>, text: Text<'_>) -> Option<()> {
        let if_absent = cursor.eat("if not exists");
        let name = self.relation(&mut cursor)?;
        let is_temporary = modifiers.has("temp|temporary|volatile") || name.last().starts_with('#');
        let mut table = TableDefinition { name: name.clone(), is_temporary, ..TableDefinition::default() };
        let items = { cursor }.group().map(|items| items.list()).unwrap_or_default();
        table.inherits = cursor.sees("partition of") || cursor.has("inherits");
        if cursor.eat("like|clone") || cursor.eat("shallow|deep clone") || cursor.eat("partition of") {
            table.like.push(self.relation(&mut cursor)?);
        } else {
            for mut item in cursor.group().filter(|items| !items.sees("select|with")).iter().flat_map(Cursor::list) {
                if item.eat("like") {
                    table.like.push(self.relation(&mut item)?);
                } else if column::is_constraint(item) {
                    table.constraints.extend(column::constraint(item).unwrap_or_default());
                } else {
                    let column = column::definition(&mut item, text)?;
                    table.constraints.extend(column::inline_constraints(&column.name, item));
                    table.columns.push(column);
                }
            }
        }
        for mut parent in cursor.after("inherits").and_then(|mut parents| parents.group()).iter().flat_map(Cursor::list)
        {
            table.like.push(self.relation(&mut parent)?);
        }
        table.is_open = cursor.has("as|select") || (table.columns.is_empty() && table.like.is_empty());
        harmless::hides_nothing(cursor).then_some(())?;
        if modifiers.has("or replace") && !is_temporary {
            self.emit_if(true, Operation::DropRelation { name: name.clone(), is_view: false, cascades: false });
        }
        let keys = table.constraints.clone();
        self.emit_if(if_absent, Operation::CreateTable(Box::new(table)));
        if !if_absent {
            self.constraints_need(&name, &keys, &items);
        }
        Some(())
    }

    /// The rest of `CREATE VIEW` or `CREATE DYNAMIC TABLE`, or of an `ALTER VIEW` that gives a new query.
    pub(super) fn view(
        &mut self,
        mut cursor: Cursor<'_, '_>,
        text: Text<'_>,
        replaces: bool,
        is_dynamic: bool,
    ) -> Option<()> {
        cursor.eat("if not exists");
        let name = self.relation(&mut cursor)?;
        let output_names = cursor.names().unwrap_or_default();
        let follows_table = cursor.has("schema evolution");
        let mut query = cursor.after("as")?;
        let body = query.until(&["with no|data|check|cascaded|local"]);
        let definition = Definition {
            kind: AssetKind::View,
            name,
            body: text.of(body).to_owned(),
            lines_before: text.lines_before(body.first()?.start),
            output_names,
            replaces,
            binds_late: is_dynamic || follows_table || query.has("no schema binding"),
            ..Definition::default()
        };
        harmless::hides_nothing(cursor).then_some(())?;
        self.emit(Operation::Define(Box::new(definition)));
        Some(())
    }

    fn routine(&mut self, kind: &Token<'_>, mut cursor: Cursor<'_, '_>, text: Text<'_>) -> Option<()> {
        cursor.eat("if not exists");
        let name = routine_name(self.relation(&mut cursor)?, kind);
        // Only PostgreSQL and its kin tell routines of one name apart by their parameters.
        let overloads = matches!(self.dialect, Some(Dialect::Postgres | Dialect::Redshift | Dialect::Snowflake));
        let parameters = { cursor }.group().filter(|_| overloads).map_or(0, |parameters| parameters.list().len());
        let arguments = match cursor.on(Dialect::MsSql) {
            // A call to a function must write DEFAULT for what it leaves out.
            true if kind.is("function") => { cursor }.group().map(|own| own.list().len()).map(|count| count..=count),
            true => kind.is_any("proc procedure").then(|| arguments(tsql_parameters(cursor))),
            false => { cursor }.group().map(arguments),
        };
        let mut definition =
            Definition { name, parameters, arguments, returns: declared_columns(cursor), ..Definition::default() };
        definition.kind = match () {
            () if kind.is("trigger") => AssetKind::Trigger,
            () if kind.is_any("function macro") => AssetKind::Function,
            () => AssetKind::Procedure,
        };
        if definition.kind == AssetKind::Trigger && !cursor.on(Dialect::MsSql)
            || cursor.sees("on") && !cursor.sees("on database|all|schedule")
        {
            definition.trigger = Some(self.trigger(cursor)?);
        }
        let language =
            cursor.after("language").and_then(|language| language.rest.first()).map(|name| name.value().to_lowercase());
        definition.foreign_language = language.filter(|language| !["sql", "plpgsql"].contains(&language.as_str()));

        let quoted = cursor.after("as").and_then(|body| body.rest.first()).filter(|body| body.kind == Kind::String);
        let body = if definition.trigger.as_ref().is_some_and(|trigger| trigger.function.is_some()) {
            None
        } else if let Some(body) = quoted {
            Some((body.value().into_owned(), body.start))
        } else {
            let body = unquoted_body(cursor);
            body.first().map(|first| (text.of(body).to_owned(), first.start))
        };
        if let Some((body, start)) = body {
            let heading = cursor.rest.iter().filter(|token| token.start < start && token.is_name());
            definition.heading = heading.map(|token| token.value().into_owned()).collect();
            (definition.body, definition.lines_before) = (body, text.lines_before(start));
        }
        self.routines.insert(definition.name.last().to_lowercase(), definition.clone());
        self.followed.remove(&definition.name.last().to_lowercase());
        self.emit(Operation::Define(Box::new(definition)));
        Some(())
    }

    fn trigger(&self, cursor: Cursor<'_, '_>) -> Option<Trigger> {
        let table = self.relation(&mut cursor.after("on")?)?;
        let function = cursor.after("execute function|procedure").and_then(|mut name| name.path());
        let mut columns = Vec::new();
        if let Some(mut of) = cursor.after("update of") {
            columns.extend(of.part(&["on|or"]).list().iter_mut().filter_map(Cursor::name));
        }
        if let Some(mut condition) =
            cursor.after("when").and_then(|mut when| when.group()).filter(|_| function.is_some())
        {
            while !condition.is_done() {
                match condition.eat("new|old .") {
                    true => columns.extend(condition.name()),
                    false => drop(condition.advance()),
                }
            }
        }
        Some(Trigger { table, function, is_on_insert: { cursor }.part(&["on"]).has("insert"), columns })
    }
}

/// A task often has the name of the procedure that it calls, and must not take its place.
pub(super) fn routine_name(name: RelationName, kind: &Token<'_>) -> RelationName {
    match kind.is_any("task pipe") {
        true => name.renamed(&RelationName(vec![format!("{} ({})", name.last(), kind.text.to_lowercase())])),
        false => name,
    }
}

/// A T-SQL procedure's parameters need no brackets.
fn tsql_parameters<'t, 's>(mut cursor: Cursor<'t, 's>) -> Cursor<'t, 's> {
    let head = &cursor.rest[..(cursor.rest.len() - unquoted_body(cursor).len()).saturating_sub(1)];
    cursor.group().unwrap_or_else(|| cursor.over(head).part(&["with|for"]))
}

/// How many arguments a call may pass. Whether it passes one for an `OUT` parameter depends on the platform.
fn arguments(parameters: Cursor<'_, '_>) -> RangeInclusive<usize> {
    let listed = parameters.list();
    let least = listed.iter().filter(|parameter| !parameter.has("default|=|out|readonly")).count();
    least..=if parameters.has("variadic") { usize::MAX } else { listed.len() }
}

/// What follows a routine's head, where no quotes mark it.
fn unquoted_body<'t, 's>(mut cursor: Cursor<'t, 's>) -> &'t [Token<'s>] {
    if cursor.on(Dialect::MsSql) {
        // `@a AS int` and `EXECUTE AS OWNER` come before the AS that starts the body.
        loop {
            let before = cursor.until(&["as"]);
            if !cursor.eat("as")
                || !before.last().is_some_and(|last| last.text.starts_with('@') || last.is_any("execute exec"))
            {
                return cursor.rest;
            }
        }
    }
    if let Some(body) = cursor.after("each row") {
        return body.rest;
    }
    cursor.until(&["begin|declare|return|select|insert|update|delete|call|alter|drop|truncate|as|do"]);
    cursor.eat("as|do");
    cursor.rest
}

/// The name of a table that `SELECT ... INTO` makes, where that is what it means.
pub(super) fn selected_into(cursor: Cursor<'_, '_>) -> Option<RelationName> {
    let mut into = cursor.after("into").filter(|_| cursor.sees("select"))?;
    into.skip(&["temp|temporary|unlogged", "table"]);
    into.path()
}

/// The columns of `RETURNS TABLE (...)`, or else the `OUT` parameters.
fn declared_columns(mut cursor: Cursor<'_, '_>) -> Vec<String> {
    let parameters = cursor.group().map(|own| own.list()).unwrap_or_default();
    let mut table = cursor.eat("returns").then_some(cursor);
    if let Some(table) = table.as_mut().filter(|table| !table.sees("table")) {
        // SQL Server names a variable here.
        table.advance();
    }
    let listed = table.and_then(|mut table| table.eat("table").then(|| table.group()).flatten()).map(|own| own.list());
    let outputs = || parameters.into_iter().filter_map(|mut own| own.eat("out|inout").then_some(own)).collect();
    listed.unwrap_or_else(outputs).iter().filter_map(|own| Some(own.rest.first()?.value().into_owned())).collect()
}
