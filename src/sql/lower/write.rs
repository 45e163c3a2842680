//! Statements that write rows.

use sqlparser::ast;

use super::{Lowered, Lowering};
use crate::sql::program::*;

impl Lowering<'_> {
    pub(super) fn write(&mut self, statement: &ast::Statement) -> Lowered<Body> {
        let write = match statement {
            ast::Statement::Insert(insert) => self.insert(insert)?,
            ast::Statement::Update(update) => {
                let from = match &update.from {
                    Some(ast::UpdateTableFromKind::BeforeSet(from) | ast::UpdateTableFromKind::AfterSet(from)) => {
                        from.as_slice()
                    }
                    None => &[],
                };
                let mut write = self.write_to(&update.table, from)?;
                self.assign(&mut write, &update.assignments)?;
                self.finish(write, &update.selection, &update.returning)?
            }
            ast::Statement::Delete(delete) => {
                let (ast::FromTable::WithFromKeyword(tables) | ast::FromTable::WithoutKeyword(tables)) = &delete.from;
                let (target, others) = tables.split_first().ok_or("it deletes from no table")?;
                let others: Vec<_> = others.iter().chain(delete.using.iter().flatten()).cloned().collect();
                let write = self.write_to(target, &others)?;
                self.finish(write, &delete.selection, &delete.returning)?
            }
            ast::Statement::Merge(merge) => self.merge(merge)?,
            _ => return Err("it is neither a query nor a write".into()),
        };
        Ok(Body::Write(Box::new(write)))
    }

    fn write_to(&mut self, target: &ast::TableWithJoins, from: &[ast::TableWithJoins]) -> Lowered<Write> {
        let mut from = self.tables(from)?;
        // SQL Server names the target again, or by its alias, in FROM.
        let repeated = match &target.relation {
            ast::TableFactor::Table { name, alias: None, .. } if target.joins.is_empty() => {
                let name = self.object_ref(name)?;
                from.iter().position(|table| holds(table, name.last().key))
            }
            _ => None,
        };
        let target = match repeated {
            Some(index) => from.remove(index),
            None => self.joined(target)?,
        };
        Ok(Write { from, ..empty(target) })
    }

    fn finish(
        &mut self,
        mut write: Write,
        filter: &Option<ast::Expr>,
        returning: &Option<Vec<ast::SelectItem>>,
    ) -> Lowered<Write> {
        write.filters.extend(self.exprs(filter)?);
        write.returning = self.items(returning.as_deref().unwrap_or_default())?;
        Ok(write)
    }

    fn assign(&mut self, write: &mut Write, assignments: &[ast::Assignment]) -> Lowered<()> {
        for assignment in assignments {
            let value = self.expr(&assignment.value)?;
            match &assignment.target {
                ast::AssignmentTarget::ColumnName(name) => {
                    write.assignments.push((self.object_ref(name)?, Some(value)))
                }
                ast::AssignmentTarget::Tuple(names) => {
                    for name in names {
                        write.assignments.push((self.object_ref(name)?, None));
                    }
                    write.filters.push(super::expr::call("SET", &crate::sql::functions::ANYTHING, 0, vec![value]));
                }
            }
        }
        Ok(())
    }

    fn inserted(&mut self, columns: &[ast::ObjectName], rows: Query) -> Lowered<Insert> {
        let columns = columns.iter().map(|name| self.object_ref(name)).collect::<Lowered<_>>()?;
        Ok(Insert { columns, rows, by_name: false, sees_from: false })
    }

    fn insert(&mut self, insert: &ast::Insert) -> Lowered<Write> {
        let ast::TableObject::TableName(name) = &insert.table else { return Err("it inserts into a function".into()) };
        if insert.multi_table_insert_type.is_some() {
            return Err("it inserts into several tables".into());
        }
        let mut write = empty(self.named_table(name)?);
        if let Some(alias) = &insert.table_alias {
            write.target.qualifier = vec![self.name(&alias.alias)];
        }
        if let Some(rows) = &insert.source {
            let rows = self.query(rows)?;
            write.inserts.push(Insert { by_name: insert.by_name, ..self.inserted(&insert.columns, rows)? });
        }
        self.assign(&mut write, &insert.assignments)?;
        match &insert.on {
            Some(ast::OnInsert::DuplicateKeyUpdate(assignments)) => self.assign(&mut write, assignments)?,
            Some(ast::OnInsert::OnConflict(conflict)) => {
                if let Some(ast::ConflictTarget::Columns { columns, predicate }) = &conflict.conflict_target {
                    for column in columns {
                        write.assignments.push((self.column_ref([column])?, None));
                    }
                    write.filters.extend(self.exprs(predicate)?);
                    let columns = columns.iter().map(|column| self.column_ref([column])).collect::<Lowered<_>>()?;
                    write.conflict = Some(Conflict::Columns { columns, has_predicate: predicate.is_some() });
                }
                if let Some(ast::ConflictTarget::OnConstraint(name)) = &conflict.conflict_target {
                    write.conflict = Some(Conflict::Constraint(self.object_ref(name)?));
                }
                if let ast::OnConflictAction::DoUpdate(update) = &conflict.action {
                    self.assign(&mut write, &update.assignments)?;
                    write.filters.extend(self.exprs(&update.selection)?);
                }
            }
            Some(_) => return Err("it has an unknown conflict clause".into()),
            None => {}
        }
        self.finish(write, &None, &insert.returning)
    }

    fn merge(&mut self, merge: &ast::Merge) -> Lowered<Write> {
        let mut write = empty(self.table(&merge.table)?);
        write.from.push(self.table(&merge.source)?);
        write.filters.push(self.expr(&merge.on)?);
        for clause in &merge.clauses {
            write.filters.extend(self.exprs(&clause.predicate)?);
            match &clause.action {
                ast::MergeAction::Insert(ast::MergeInsertExpr {
                    columns,
                    kind: ast::MergeInsertKind::Values(values),
                    ..
                }) => {
                    let rows = self.values(values)?.into();
                    write.inserts.push(Insert { sees_from: true, ..self.inserted(columns, rows)? });
                }
                ast::MergeAction::Update(ast::MergeUpdateExpr {
                    kind: ast::MergeUpdateKind::Set(assignments), ..
                }) => {
                    self.assign(&mut write, assignments)?;
                }
                ast::MergeAction::Insert(_) | ast::MergeAction::Update(_) => {
                    self.leave_unread("MERGE of whole rows", None, write.target.at);
                }
                ast::MergeAction::Delete { .. } | ast::MergeAction::DoNothing { .. } => {}
            }
        }
        Ok(write)
    }
}

fn empty(target: Table) -> Write {
    Write {
        target,
        from: Vec::new(),
        inserts: Vec::new(),
        assignments: Vec::new(),
        filters: Vec::new(),
        returning: Vec::new(),
        conflict: None,
    }
}

fn holds(table: &Table, key: u64) -> bool {
    match &table.source {
        Source::Joined(first, joins) => holds(first, key) || joins.iter().any(|join| holds(&join.table, key)),
        _ => table.qualifier.last().is_some_and(|name| name.key == key),
    }
}
