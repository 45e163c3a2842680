//! Statements that write rows: their targets break as their sources do.

use super::{
    Binder, Fault,
    expr::Value,
    scope::{Env, Scope},
};
use crate::{
    model::{Clause, Dialect, Redeclared},
    sql::{
        name::{Name, mix},
        program::*,
        relation::Relation,
    },
};

impl<'p> Binder<'p> {
    pub(super) fn write(&mut self, write: &'p Write, outer: Option<&Env<'_>>) -> Relation {
        // An upsert's proposed row has the target's columns, under a name that no query declares.
        let excluded = [Name::new("excluded")];
        let target = self.from([&write.target], outer);
        let mut scope: Scope<'_> = target.clone();
        scope.add(self.from(&write.from, outer));
        scope.tables.extend(target.visible.first().map(|relation| (&excluded[..], relation.clone())));
        let env = scope.env(outer);

        let mut rows = scope.rows;
        for insert in &write.inserts {
            let source = self.arm(&insert.rows, if insert.sees_from { Some(&env) } else { outer }, None);
            rows = mix(
                rows,
                self.in_clause(Clause::Insert, |this| this.insert(insert, &source, &target, write.target.at)),
            );
        }
        for (name, value) in &write.assignments {
            let column = self.in_clause(Clause::Update, |this| this.column(name, &target.env(None)));
            rows = mix(rows, column.value);
            if let Some(value) = value {
                let value = self.in_clause(Clause::Select, |this| this.expr(value, &env));
                self.in_clause(Clause::Update, |this| this.assignable(&column, &value));
                rows = mix(rows, value.value);
            }
        }
        if let Some((conflict, keys)) =
            write.conflict.as_ref().zip(target.visible.first().and_then(|own| own.keys.as_ref()))
        {
            self.in_clause(Clause::Insert, |this| this.conflict(conflict, keys));
        }
        for filter in &write.filters {
            rows = mix(rows, self.in_clause(Clause::Where, |this| this.condition(filter, &env)));
        }
        let returned = self.in_clause(Clause::Select, |this| this.items(&write.returning, &scope, outer).0);
        Relation { rows, ..returned }
    }

    fn conflict(&mut self, conflict: &Conflict, keys: &Redeclared) {
        match conflict {
            Conflict::Columns { columns, has_predicate } => {
                let names: Vec<_> = columns.iter().map(|column| &*column.last().text).collect();
                if let Some((key, first)) = keys.lost_key(&names, *has_predicate).zip(columns.first()) {
                    let message = format!(
                        "its ON CONFLICT ({}) needs the unique key {}, which is gone",
                        names.join(", "),
                        key.name
                    );
                    self.fail(Fault::Gone, message, Some(first.last()), first.at);
                }
            }
            Conflict::Constraint(name) if keys.loses_name(&name.last().text) => {
                let message = format!("its ON CONFLICT names the constraint {}, which is gone", name.last());
                self.fail(Fault::Gone, message, Some(name.last()), name.at);
            }
            Conflict::Constraint(_) => {}
        }
    }

    fn insert(&mut self, insert: &'p Insert, source: &Relation, target: &Scope<'_>, at: Position) -> u64 {
        let table = target.flattened();
        let by_name: Vec<_> =
            source.fields.iter().map(|field| ColumnRef { parts: [field.name.clone()].into(), at }).collect();
        let named = if insert.by_name { &by_name } else { &insert.columns };
        let mut columns: Vec<_> = named.iter().map(|name| self.column(name, &target.env(None))).collect();
        if named.is_empty() {
            self.note_star(&table, at);
            columns
                .extend(table.fields.iter().map(|field| Value { blame: Some((&field.name, at)), ..Value::of(field) }));
        }

        // PostgreSQL fills trailing columns with their defaults. An empty row asks for defaults everywhere.
        let may_be_short =
            named.is_empty() && (self.on(&[Dialect::Postgres, Dialect::Redshift]) || source.fields.is_empty());
        let (given, wanted) = (source.fields.len(), columns.len());
        let is_open = !source.open.is_empty() || (named.is_empty() && !table.open.is_empty());
        let unbalanced = match is_open {
            true => source.growth != if named.is_empty() { table.growth } else { 0 },
            false => given > wanted || (given < wanted && !may_be_short),
        };
        if unbalanced {
            self.fail(Fault::Shape, format!("it inserts {given} values into {wanted} columns"), None, at);
        }
        for (place, field) in table.fields.iter().enumerate().filter(|(_, field)| field.must_be_written) {
            if if named.is_empty() {
                place >= given
            } else {
                !named.iter().any(|name| name.last().key == field.name.key)
            } {
                self.fail(
                    Fault::Shape,
                    format!("it inserts no `{}`, which may not be NULL", field.name),
                    Some(&field.name),
                    at,
                );
            }
        }
        let mut fingerprint = source.rows;
        for (column, field) in columns.iter().zip(&source.fields).filter(|_| !is_open) {
            self.assignable(column, &Value::of(field));
            fingerprint = mix(fingerprint, mix(column.value, field.value));
        }
        mix(fingerprint, if is_open { source.values() } else { 0 })
    }
}
