//! `ALTER`.

use super::{Alteration, Declaration, Operation, Reader, Text, column, harmless};
use crate::{
    model::{Dialect, HazardKind, RelationName},
    sql::cursor::Cursor,
};

/// The last verb and noun, which `DROP COLUMN a, b` and `ADD a int, b int` carry over.
#[derive(Clone, Copy, PartialEq)]
enum Carried {
    Nothing,
    Add,
    DropColumn,
    DropConstraint,
    AlterColumn,
}

impl Reader<'_> {
    pub(super) fn alter(&mut self, mut cursor: Cursor<'_, '_>, text: Text<'_>) -> Option<()> {
        let statement = cursor;
        if cursor.on(Dialect::MsSql) && cursor.eat("schema") {
            let schema = cursor.name()?;
            cursor.eat("transfer").then_some(())?;
            cursor.eat("object : :");
            let name = cursor.path()?;
            let to = name.renamed(&RelationName(vec![schema, name.last().to_owned()]));
            self.emit(Operation::RenameRelation { name, to });
            return Some(());
        }
        cursor.skip(&["online|ignore|foreign|iceberg|dynamic|external|materialized"]);
        let is_view = cursor.sees("view");
        if !cursor.eat("table|view") {
            if statement.sees("type") && statement.has("rename value") {
                self.unread("it renames a value of an enum, and who writes or compares that value is not followed");
                return Some(());
            }
            self.alter_object(statement);
            return harmless::is_alteration(statement).then_some(());
        }
        if is_view && cursor.has("as select|with|(") {
            return self.view(cursor, text, false, false);
        }
        let if_exists = cursor.eat("if exists");
        cursor.eat("only");
        let table = self.relation(&mut cursor)?;
        cursor.skip(&["*", "with check|nocheck"]);
        let head = text.of(&statement.rest[..statement.rest.len() - cursor.rest.len()]);

        let was_conditional = self.is_conditional;
        let actions = cursor.list();
        let (mut carried, first) = (Carried::Nothing, self.migration.operations.len());
        for (index, &action) in actions.iter().enumerate() {
            let stands_alone = self.depth == 0 && actions.len() > 1 && cursor.on(Dialect::Postgres);
            if stands_alone {
                self.migration.statements.truncate(self.migration.statements.len() - usize::from(index == 0));
                self.migration.statements.push(format!("ALTER {head} {}", text.of(action.rest)));
            }
            self.location =
                text.lines.location(self.file, text.lines_before, text.lines.position(action.rest[0].start));
            self.is_conditional = was_conditional || if_exists;
            let before = self.migration.operations.len();
            // What was read of the other actions still holds.
            if self.action(&table, action, &mut carried, text).is_none() {
                self.unread("this action of ALTER TABLE is not one that Shearpin knows");
            } else if self.migration.operations.len() == before {
                self.emit(Operation::Harmless);
            }
        }
        let keys = self.migration.operations[first..].iter().filter_map(|read| match &read.operation {
            Operation::Alter(_, alteration) if !read.is_conditional => Some(alteration.clone()),
            _ => None,
        });
        self.constraints_need(&table, &keys.collect::<Vec<_>>(), &actions);
        (!actions.is_empty()).then_some(())
    }

    fn action(
        &mut self,
        table: &RelationName,
        mut action: Cursor<'_, '_>,
        carried: &mut Carried,
        text: Text<'_>,
    ) -> Option<()> {
        harmless::hides_nothing(action.over(&action.rest[1..])).then_some(())?;
        let previous = std::mem::replace(carried, Carried::Nothing);
        let carries = matches!(action.dialect, Some(Dialect::Snowflake | Dialect::MsSql | Dialect::Databricks));
        if action.eat("add") {
            *carried = Carried::Add;
            self.add(table, action, text)
        } else if action.eat("drop") {
            // SQL Server drops a constraint unless it is told COLUMN.
            let default = if action.on(Dialect::MsSql) { Carried::DropConstraint } else { Carried::DropColumn };
            self.drop_part(table, action, default, carried)
        } else if action.eat("rename") {
            self.rename(table, action)
        } else if action.on(Dialect::MySql) && action.eat("change") {
            action.skip(&["column", "if exists"]);
            let (column, to) = (action.name()?, { action }.name()?);
            self.modify(table, Some(&column), action, text)?;
            if column != to {
                self.altered(table, Alteration::RenameColumn { column, to });
            }
            Some(())
        } else if action.eat("alter|modify|change") {
            *carried = Carried::AlterColumn;
            let is_restated = action.on(Dialect::MySql)
                && !action.has("set|drop default|visible|invisible")
                && !action.sees("index|check|constraint");
            action.group().map_or(vec![action], |columns| columns.list()).into_iter().try_for_each(|mut column| {
                if is_restated {
                    column.skip(&["column", "if exists"]);
                    return self.modify(table, None, column, text);
                }
                self.alter_column(table, column, text)
            })
        } else if action.eat("set schema") && !action.sees("evolution") {
            let to = table.renamed(&RelationName(vec![action.name()?, table.last().to_owned()]));
            self.emit(Operation::RenameRelation { name: table.clone(), to });
            Some(())
        } else if carries && previous != Carried::Nothing {
            *carried = previous;
            match previous {
                Carried::Add => self.add(table, action, text),
                Carried::AlterColumn => self.alter_column(table, action, text),
                _ => self.drop_part(table, action, previous, carried),
            }
        } else {
            self.table_option(table, action)
        }
    }

    fn altered(&mut self, table: &RelationName, alteration: Alteration) {
        self.emit(Operation::Alter(table.clone(), alteration));
    }

    fn declare(&mut self, table: &RelationName, declaration: Declaration) {
        self.altered(table, Alteration::Declare(declaration));
    }

    fn add(&mut self, table: &RelationName, mut action: Cursor<'_, '_>, text: Text<'_>) -> Option<()> {
        let on_postgres = action.on(Dialect::Postgres);
        if column::is_constraint(action) {
            if on_postgres && !action.has("not valid") && !action.has("using index") {
                self.hazard(HazardKind::HoldsLock("checks every row for a new constraint"), table);
            }
            column::constraint(action).into_iter().flatten().for_each(|key| self.altered(table, key));
            return Some(());
        }
        if ["partition", "search optimization", "row access", "if not exists partition"]
            .iter()
            .any(|other| action.sees(other))
            && !on_postgres
        {
            return Some(());
        }
        action.eat("column|columns");
        self.is_conditional |= action.eat("if not exists");
        for mut item in action.group().map_or(vec![action], |columns| columns.list()) {
            let added = column::definition(&mut item, text)?;
            let is_serial = added.data_type.to_ascii_lowercase().ends_with("serial");
            if added.is_not_null && !added.is_filled {
                self.hazard(HazardKind::NotNullWithoutDefault(added.name.clone()), table);
            }
            let is_volatile = item.rest.iter().any(|token| {
                token.is_any("random gen_random_uuid uuid_generate_v4 clock_timestamp nextval stored identity")
            });
            if on_postgres && (is_serial || is_volatile) {
                self.hazard(HazardKind::HoldsLock("rewrites the table to fill a new column"), table);
            }
            let keys = column::inline_constraints(&added.name, item);
            self.altered(table, Alteration::AddColumn(added));
            keys.into_iter().for_each(|key| self.altered(table, key));
        }
        Some(())
    }

    fn drop_part(
        &mut self,
        table: &RelationName,
        mut action: Cursor<'_, '_>,
        default: Carried,
        carried: &mut Carried,
    ) -> Option<()> {
        let on_mysql = action.on(Dialect::MySql);
        let is_foreign_key = action.sees("foreign key");
        *carried = if action.eat("column|columns") {
            Carried::DropColumn
        } else if action.eat("constraint") || action.eat("foreign key") {
            Carried::DropConstraint
        } else if action.rest.len() > 1
            && !action.on(Dialect::Postgres)
            && (action.sees("partition") || action.sees("if exists partition"))
        {
            self.hazard(HazardKind::EmptiesTable, table);
            return Some(());
        } else if on_mysql && (action.sees("primary key") || action.eat("index|key")) {
            action.eat("if exists");
            let name = RelationName(vec![action.name()?]);
            self.emit(Operation::MoveIndex { name, table: Some(table.clone()), to: None });
            return Some(());
        } else if action.sees("primary|clustering key") || action.sees("unique (") || (on_mysql && action.sees("check"))
        {
            if !action.sees("clustering|check") {
                self.hazard(harmless::DROPS_KEY, table);
            }
            return Some(());
        } else {
            default
        };
        self.is_conditional |= action.eat("if exists");
        if *carried == Carried::DropConstraint {
            if !is_foreign_key {
                self.hazard(harmless::DROPS_KEY, table);
            }
            let name = action.name()?;
            if action.sees("cascade") {
                self.hazard(HazardKind::Cascade, table);
            }
            self.altered(table, Alteration::DropConstraint(name));
            return Some(());
        }
        let columns = action.group().map_or_else(|| vec![action.part(&["cascade|restrict"])], |columns| columns.list());
        for mut column in columns {
            let name = column.path().filter(|_| column.is_done())?;
            self.altered(table, Alteration::DropColumn(name.to_string()));
        }
        if action.eat("cascade") {
            self.hazard(HazardKind::Cascade, table);
        }
        action.eat("restrict");
        action.is_done().then_some(())
    }

    fn rename(&mut self, table: &RelationName, mut action: Cursor<'_, '_>) -> Option<()> {
        if action.eat("constraint") || (action.on(Dialect::MySql) && action.eat("index|key")) {
            let (name, to) = (action.name()?, action.after("to")?.name()?);
            if action.on(Dialect::MySql) {
                self.hazard(harmless::RENAMES_INDEX, table);
            }
            self.declare(table, Declaration::RenameIndex { name, to });
            return Some(());
        }
        if action.eat("to|as") || !action.has("to") {
            let to = table.renamed(&action.path().filter(|_| action.is_done())?);
            self.emit(Operation::RenameRelation { name: table.clone(), to });
            return Some(());
        }
        action.eat("column");
        self.is_conditional |= action.eat("if exists");
        let column = action.path()?.to_string();
        action.eat("to").then_some(())?;
        let to = action.path().filter(|_| action.is_done())?.to_string();
        self.altered(table, Alteration::RenameColumn { column, to });
        Some(())
    }

    /// MySQL restates the whole column. `old_name` is given where the definition has the new one.
    fn modify(
        &mut self,
        table: &RelationName,
        old_name: Option<&str>,
        mut action: Cursor<'_, '_>,
        text: Text<'_>,
    ) -> Option<()> {
        let restated = column::definition(&mut action, text).filter(|restated| !restated.data_type.is_empty())?;
        let column = old_name.map_or(restated.name, str::to_owned);
        if action.has("first|after") {
            self.hazard(harmless::MOVES_COLUMN, table);
        }
        self.declare(table, Declaration::NotNull(column.clone(), restated.is_not_null));
        self.declare(table, Declaration::Filled(column.clone(), restated.is_filled));
        self.altered(table, Alteration::Retype { column, to: restated.data_type, using: None });
        Some(())
    }

    fn alter_column(&mut self, table: &RelationName, mut action: Cursor<'_, '_>, text: Text<'_>) -> Option<()> {
        if action.sees("constraint")
            || (action.rest.len() > 2
                && action.sees("index|check|distkey|diststyle|sortkey|compound")
                && !action.on(Dialect::Postgres))
        {
            return Some(());
        }
        action.eat("column");
        self.is_conditional |= action.eat("if exists");
        let column = action.path()?.to_string();
        if action.eat("set not null") || (action.on(Dialect::Snowflake) && action.eat("not null")) {
            self.altered(table, Alteration::SetNotNull(column));
            return Some(());
        }
        if action.sees("drop default") {
            self.hazard(harmless::DROPS_DEFAULT, table);
        }
        if action.sees("set|add|drop default|generated|identity|expression") {
            self.declare(table, Declaration::Filled(column.clone(), !action.sees("drop")));
        } else if action.sees("drop not null") {
            self.declare(table, Declaration::NotNull(column.clone(), false));
        }
        let is_marked = action.eat("set data type") || action.eat("set type") || action.eat("type");
        if !is_marked && action.sees("set|drop|add|reset|unset|restart|comment|first|after|encode|options|sync") {
            return Some(());
        }
        (is_marked || matches!(action.dialect, Some(Dialect::Snowflake | Dialect::MsSql))).then_some(())?;
        let to = Some(column::data_type(&mut action, text).to_owned()).filter(|to| !to.is_empty())?;
        if action.on(Dialect::MsSql) {
            self.declare(table, Declaration::NotNull(column.clone(), action.has("not null")));
        }
        let using = action.after("using").map(|using| text.of(using.rest).to_owned());
        self.altered(table, Alteration::Retype { column, to, using });
        Some(())
    }

    fn table_option(&mut self, table: &RelationName, mut action: Cursor<'_, '_>) -> Option<()> {
        if action.eat("append from") {
            let emptied = self.relation(&mut action)?;
            self.hazard(HazardKind::EmptiesTable, &emptied);
        } else if action.sees("truncate|detach partition") {
            self.hazard(HazardKind::EmptiesTable, table);
        } else if [
            "set tablespace|logged|unlogged",
            "engine|force|rebuild",
            "convert to",
            "partition by",
            "reorganize|coalesce partition",
            "remove partitioning",
        ]
        .iter()
        .any(|rewrite| action.sees(rewrite))
        {
            self.hazard(HazardKind::HoldsLock("rewrites the table"), table);
        } else {
            if action.sees("enable|force row level security") {
                self.hazard(harmless::HIDES_ROWS, table);
            }
            harmless::is_table_option(action).then_some(())?;
        }
        Some(())
    }
}
