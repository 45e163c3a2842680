//! SQL that a migration runs from strings, and the procedures that it calls.

use super::{Alteration, Operation, Reader};
use crate::{
    model::{Dialect, HazardKind, RelationName},
    sql::{
        cursor::Cursor,
        lexer::{Kind, Token},
    },
};

/// Stands for a part of a string that is known only at run time.
const UNKNOWN: &str = "shearpin_unknown_part";
/// Bounds on what one variable is followed through.
const MOST_VALUES: usize = 64;
const LONGEST_VALUE: usize = 1 << 20;
const DEEPEST: usize = 16;

/// SQL Server's own procedures that change no table's shape.
const QUIET_PROCEDURES: &str = "sp_refreshview sp_refreshsqlmodule sp_recompile sp_addextendedproperty \
    sp_updateextendedproperty sp_dropextendedproperty sp_updatestats sp_getapplock sp_releaseapplock";

impl Reader<'_> {
    /// After `CALL`, `EXEC` or `EXECUTE`.
    pub(super) fn call(&mut self, mut cursor: Cursor<'_, '_>) -> Option<()> {
        let in_procedural_postgres =
            matches!(self.dialect, Some(Dialect::Postgres | Dialect::Redshift)) && self.depth > 0;
        let mut named = cursor;
        if named.rest.get(1).is_some_and(|next| next.is("=")) {
            named.rest = &named.rest[2..];
        }
        let name = named.path().map(|name| name.last().to_lowercase());
        match name.as_deref() {
            _ if cursor.eat("immediate") || cursor.sees("(") => self.execute(cursor),
            Some("task") if cursor.on(Dialect::Snowflake) => {
                let task = format!("{} (task)", named.path()?.last().to_lowercase());
                if !self.follow(&task) {
                    self.emit(Operation::UnknownCall(task));
                }
            }
            Some("sp_executesql") => self.execute(*named.list().first()?),
            Some("sp_rename") => self.sp_rename(named)?,
            Some(name) if self.follow(name) || QUIET_PROCEDURES.split(' ').any(|quiet| quiet == name) => {}
            // MySQL runs what PREPARE was given, which has been read.
            Some(_) if cursor.on(Dialect::MySql) && !named.sees("(") && self.prepared => {}
            _ if in_procedural_postgres
                && !(named.sees("(") && name.as_deref().is_some_and(|name| name != "format" && name != "concat")) =>
            {
                self.execute(cursor);
            }
            Some(name) => self.emit(Operation::UnknownCall(name.to_owned())),
            None => return None,
        }
        Some(())
    }

    /// Reads the body of a routine that this script or the sources define, and says whether there is one.
    pub(super) fn follow(&mut self, name: &str) -> bool {
        let Some(routine) = self.routines.get(name) else { return self.follow_existing(name) };
        if let Some(language) = &routine.foreign_language {
            self.unread(&format!("it calls {name}, which is written in {language}"));
        } else if self.followed.insert(name.to_owned()) {
            let (body, lines_before) = (routine.body.clone(), routine.lines_before);
            self.nested(&body, lines_before);
        }
        true
    }

    fn follow_existing(&mut self, name: &str) -> bool {
        let overloads = self.existing.map(|existing| existing(name)).unwrap_or_default();
        if overloads.is_empty() || !self.followed.insert(name.to_owned()) {
            return !overloads.is_empty();
        }
        let (first, call) = (self.migration.operations.len(), self.location.clone());
        for code in overloads {
            match code.is_foreign {
                true => self.unread(&format!("it calls {name}, which is not written in SQL")),
                false => self.nested(&code.sql, 0),
            }
        }
        // Its lines are in another file, so everything is put down to the call.
        self.migration.operations[first..].iter_mut().for_each(|read| read.location = call.clone());
        true
    }

    /// Reads each string that an expression may give. What is harmless for any name stays harmless.
    pub(super) fn execute(&mut self, mut cursor: Cursor<'_, '_>) {
        self.prepared = true;
        let expression = cursor.until(&["into|using"]);
        for sql in self.strings(cursor.over(expression), 0) {
            let (first, location) = (self.migration.operations.len(), self.location.clone());
            self.nested(&sql, location.line.unwrap_or(1) - 1);
            for read in &mut self.migration.operations[first..] {
                // A column is added all the same where only its type is worked out at run time.
                if let Operation::Alter(_, Alteration::AddColumn(added)) = &mut read.operation
                    && added.data_type.contains(UNKNOWN)
                {
                    added.data_type.clear();
                }
                if matches!(read.operation, Operation::Unread(_)) || names_unknown(&read.operation) {
                    read.operation = match &read.operation {
                        Operation::Hazard(kind @ HazardKind::ChangesBehaviour(_), _) => {
                            Operation::Hazard(kind.clone(), None)
                        }
                        Operation::CreateTable(_)
                        | Operation::Hazard(HazardKind::HoldsLock(_) | HazardKind::Cascade, _) => Operation::Harmless,
                        Operation::Alter(_, Alteration::AddColumn(_)) => Operation::AddUnknownColumn,
                        Operation::Alter(_, Alteration::AddForeignKey(_)) => Operation::Harmless,
                        Operation::Alter(_, Alteration::AddPrimaryKey(_) | Alteration::DropConstraint(_)) => {
                            Operation::Harmless
                        }
                        Operation::Define(definition) if definition.trigger.is_some() => Operation::Harmless,
                        Operation::DropRoutine { kind: crate::model::AssetKind::Trigger, .. } => Operation::Harmless,
                        _ => Operation::Unread("it runs SQL that is put together at run time".into()),
                    };
                }
                read.location = location.clone();
            }
        }
    }

    /// Notes what a statement puts in a variable, and says whether it is an assignment.
    pub(super) fn assignment(&mut self, mut cursor: Cursor<'_, '_>) -> bool {
        let is_declared = cursor.eat("declare");
        let is_set = cursor.eat("set|let")
            || (cursor.sees("select")
                && cursor.rest.get(1).is_some_and(|name| name.text.starts_with('@'))
                && cursor.eat("select"));
        let Some(variable) = cursor.advance().filter(|name| name.is_name()) else { return false };
        let mut target = cursor;
        while target.eat(".") && target.advance().is_some() {}
        let is_direct = target.sees(": =") || target.sees("=") || target.sees("+ =");
        let value =
            cursor.after(": =").or_else(|| cursor.after("=|default").filter(|_| is_direct || is_declared || is_set));
        let Some(mut value) = value.filter(|_| self.depth > 0 || is_declared || is_set) else { return false };
        let is_appended = target.sees("+ =");
        let value = value.until(&["from", ","]);
        if value.iter().any(|token| token.kind == Kind::String)
            || self.variables.contains_key(&variable.text.to_lowercase())
        {
            let strings = self.strings(cursor.over(value), 0);
            let held = self.variables.entry(variable.text.to_lowercase()).or_default();
            // A variable keeps all that it was ever given, since which branch ran is not known.
            for string in strings {
                let string = if is_appended {
                    format!("{}{string}", held.last().map_or(UNKNOWN, String::as_str))
                } else {
                    string
                };
                if held.len() == MOST_VALUES || string.len() > LONGEST_VALUE {
                    *held = vec![UNKNOWN.to_owned()];
                } else {
                    held.retain(|earlier| earlier == UNKNOWN || !string.starts_with(earlier.as_str()));
                    held.push(string);
                }
            }
        }
        true
    }

    /// The strings that an expression may give.
    fn strings(&self, mut cursor: Cursor<'_, '_>, depth: usize) -> Vec<String> {
        if depth > DEEPEST {
            return vec![UNKNOWN.to_owned()];
        }
        if cursor.eat("select") {
            cursor = cursor.part(&["from"]);
        }
        let mut terms = Vec::new();
        while !cursor.is_done() {
            let term = cursor.until_token(|token| token.is_any("+ |"));
            terms.push(self.term(cursor.over(term), depth + 1));
            while cursor.rest.first().is_some_and(|token| token.is_any("+ |")) {
                cursor.advance();
            }
        }
        match <[_; 1]>::try_from(terms) {
            Ok([only]) => only,
            Err(terms) => vec![joined(terms)],
        }
    }

    fn term(&self, mut cursor: Cursor<'_, '_>, depth: usize) -> Vec<String> {
        let unknown = || vec![UNKNOWN.to_owned()];
        if !cursor.is_done() && cursor.rest.iter().all(|token| token.kind == Kind::String) {
            return vec![cursor.rest.iter().map(Token::value).collect()];
        }
        if let [variable] = cursor.rest {
            return self.variables.get(&variable.text.to_lowercase()).cloned().unwrap_or_else(unknown);
        }
        let function = cursor.rest.first().filter(|name| name.is_name());
        cursor.rest = &cursor.rest[usize::from(function.is_some())..];
        let Some(inside) = cursor.group().filter(|_| cursor.is_done()) else { return unknown() };
        let mut args = inside.list().into_iter().map(|arg| self.strings(arg, depth));
        match function {
            None => self.strings(inside, depth),
            Some(name) if name.is("concat") => vec![joined(args.collect())],
            Some(name) if name.is_any("if iif") => args.skip(1).flatten().collect(),
            Some(name) if name.is_any("quotename quote_ident") => args.next().unwrap_or_else(unknown),
            Some(name) if name.is("format") => {
                let mut args = args.map(|arg| joined(vec![arg]));
                args.next().map_or_else(unknown, |template| vec![formatted(&template, &args.collect::<Vec<_>>())])
            }
            Some(_) => unknown(),
        }
    }

    fn sp_rename(&mut self, cursor: Cursor<'_, '_>) -> Option<()> {
        let mut args = [None, None, None];
        for (position, arg) in cursor.list().into_iter().enumerate() {
            let named = ["@objname =", "@newname =", "@objtype ="].iter().position(|name| arg.sees(name));
            let value = arg
                .rest
                .last()
                .filter(|value| value.kind == Kind::String || (value.is_name() && !value.text.starts_with('@')))?;
            *args.get_mut(named.unwrap_or(position))? = Some(value.value().into_owned());
        }
        let [Some(old), Some(to), kind] = args else { return None };
        let mut name = RelationName::parse(&old);
        let kind = kind.unwrap_or_default().to_lowercase();
        if kind == "column" || (kind.is_empty() && name.0.len() > 2) {
            let column = name.0.pop()?;
            self.emit(Operation::Alter(name, Alteration::RenameColumn { column, to }));
        } else if kind == "index" {
            let index = RelationName(vec![name.0.pop()?]);
            self.emit(Operation::MoveIndex {
                name: index,
                table: Some(name).filter(|table| !table.0.is_empty()),
                to: Some(to),
            });
        } else if kind != "statistics" {
            let to = name.renamed(&RelationName(vec![to]));
            self.emit(Operation::RenameRelation { name, to });
        }
        Some(())
    }
}

fn joined(terms: Vec<Vec<String>>) -> String {
    let only = |term: Vec<String>| <[String; 1]>::try_from(term).map_or_else(|_| UNKNOWN.to_owned(), |[only]| only);
    let mut text = String::new();
    for term in terms {
        text += &only(term);
        if text.len() > LONGEST_VALUE {
            return UNKNOWN.to_owned();
        }
    }
    text
}

/// PostgreSQL's `format`.
fn formatted(template: &str, args: &[String]) -> String {
    let mut text = String::new();
    let mut next = 0;
    let mut chars = template.chars().peekable();
    while let Some(c) = chars.next() {
        if c != '%' || chars.next_if_eq(&'%').is_some() {
            text.push(c);
            continue;
        }
        let digits: String = std::iter::from_fn(|| chars.next_if(char::is_ascii_digit)).collect();
        if chars.next_if_eq(&'$').is_some() {
            next = digits.parse::<usize>().unwrap_or(1).saturating_sub(1);
        }
        let arg = args.get(next).map_or(UNKNOWN, String::as_str);
        next = next.saturating_add(1);
        text += &match chars.next() {
            Some('I') => Dialect::Postgres.quote(arg),
            Some('L') => format!("'{}'", arg.replace('\'', "''")),
            _ => arg.to_owned(),
        };
        if text.len() > LONGEST_VALUE {
            return UNKNOWN.to_owned();
        }
    }
    text
}

fn names_unknown(operation: &Operation) -> bool {
    format!("{operation:?}").to_lowercase().contains(UNKNOWN)
}
