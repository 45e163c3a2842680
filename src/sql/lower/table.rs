//! Everything that can stand in `FROM`.

use sqlparser::ast::{self, Spanned};

use super::{Lowered, Lowering, idents, label};
use crate::{
    model::{Dialect, RelationName},
    sql::{
        name::{Name, hash, key},
        program::*,
        types::Type,
    },
};

impl Lowering<'_> {
    pub(super) fn tables(&mut self, tables: &[ast::TableWithJoins]) -> Lowered<Vec<Table>> {
        tables.iter().map(|table| self.joined(table)).collect()
    }

    pub(super) fn joined(&mut self, table: &ast::TableWithJoins) -> Lowered<Table> {
        let first = self.table(&table.relation)?;
        if table.joins.is_empty() {
            return Ok(first);
        }
        let joins = table.joins.iter().map(|join| self.join(join)).collect::<Lowered<_>>()?;
        let at = first.at;
        Ok(unnamed(Source::Joined(Box::new(first), joins), at))
    }

    fn join(&mut self, join: &ast::Join) -> Lowered<Join> {
        use ast::JoinOperator::*;
        let none = &ast::JoinConstraint::None;
        let (kind, constraint) = match &join.join_operator {
            Join(c) | Inner(c) | CrossJoin(c) | StraightJoin(c) => ("inner", c),
            Left(c) | LeftOuter(c) => ("left", c),
            Right(c) | RightOuter(c) | RightSemi(c) | RightAnti(c) => ("right", c),
            FullOuter(c) => ("full", c),
            Semi(c) | LeftSemi(c) => ("semi", c),
            Anti(c) | LeftAnti(c) => ("anti", c),
            AsOf { constraint, .. } => ("asof", constraint),
            CrossApply => ("cross apply", none),
            OuterApply => ("outer apply", none),
            ArrayJoin | LeftArrayJoin | InnerArrayJoin => return Err("it uses ARRAY JOIN".into()),
        };
        let mut table = self.table(&join.relation)?;
        if let Source::Subquery { lateral, .. } = &mut table.source {
            *lateral |= kind.ends_with("apply");
        }
        let condition = match constraint {
            ast::JoinConstraint::On(condition) => Condition::On(self.expr(condition)?),
            ast::JoinConstraint::Using(names) | ast::JoinConstraint::UsingAlias(names, _) => {
                Condition::Using(names.iter().map(|name| self.object_ref(name)).collect::<Lowered<_>>()?)
            }
            ast::JoinConstraint::Natural => Condition::Natural,
            ast::JoinConstraint::None => Condition::None,
        };
        let extra = match &join.join_operator {
            AsOf { match_condition, .. } => Some(self.expr(match_condition)?),
            _ => None,
        };
        let filters_only = matches!(kind, "semi" | "anti");
        Ok(crate::sql::program::Join { table, label: label(kind), condition, extra, filters_only })
    }

    pub(super) fn table(&mut self, factor: &ast::TableFactor) -> Lowered<Table> {
        let (mut table, alias) = self.deeper(|this| this.unaliased_table(factor))?;
        if let Some(alias) = alias {
            let name = self.name(&alias.name);
            table.column_aliases = alias.columns.iter().map(|column| self.name(&column.name)).collect();
            if let Source::Function(function) = &mut table.source {
                // A function of one value lends its alias to that value.
                if let (Some((first, _)), true) = (function.columns.first_mut(), table.column_aliases.is_empty())
                    && table.qualifier.last().is_some_and(|own| own.key == first.key)
                {
                    *first = name.clone();
                }
                function.columns.extend(alias.at.iter().map(|index| (self.name(index), Type::BIGINT)));
            }
            table.qualifier = vec![name];
        }
        self.aliases.extend(table.qualifier.last().map(|name| name.key));
        Ok(table)
    }

    fn unaliased_table<'t>(&mut self, factor: &'t ast::TableFactor) -> Lowered<(Table, Option<&'t ast::TableAlias>)> {
        use ast::TableFactor as Factor;
        let (table, alias) = match factor {
            Factor::Table { name, args: None, alias, .. } => (self.named_table(name)?, alias),
            // SQL Server's `t (NOLOCK)` looks like a call.
            Factor::Table { name, args: Some(args), alias, .. } if is_lock_hint(&args.args) => {
                (self.named_table(name)?, alias)
            }
            Factor::Table { name, args: Some(ast::TableFunctionArgs { args, .. }), with_ordinality, alias, .. }
            | Factor::Function { name, args, with_ordinality, alias, .. } => {
                (self.table_function(name, args, *with_ordinality)?, alias)
            }
            Factor::TableFunction { expr, alias } => match expr {
                ast::Expr::Function(ast::Function { name, args: ast::FunctionArguments::List(list), .. }) => {
                    (self.table_function(name, &list.args, false)?, alias)
                }
                _ => return Err("it reads a table whose name is computed".into()),
            },
            Factor::Derived { lateral, subquery, alias, .. } => {
                // DuckDB works out for itself that a subquery is lateral.
                let lateral = *lateral || self.on(Dialect::DuckDb);
                (unnamed(Source::Subquery { query: Box::new(self.query(subquery)?), lateral }, self.origin), alias)
            }
            Factor::NestedJoin { table_with_joins, alias } => (self.joined(table_with_joins)?, alias),
            Factor::UNNEST { alias, array_exprs, with_offset, with_offset_alias, with_ordinality } => {
                let args = self.exprs(array_exprs)?;
                let position = match with_offset_alias {
                    Some(alias) => Some(self.name(alias)),
                    None if *with_offset => Some(Name::new("offset")),
                    None => with_ordinality.then(|| Name::new("ordinality")),
                };
                (self.unnest(args, position), alias)
            }
            Factor::JsonTable { json_expr, columns, alias, .. } => {
                let mut named = Vec::new();
                self.json_columns(columns, &mut named);
                (self.listed([json_expr], named)?, alias)
            }
            Factor::OpenJsonTable { json_expr, columns, alias, .. } => {
                let mut named: Vec<_> =
                    columns.iter().map(|c| (self.name(&c.name), self.data_type(&c.r#type))).collect();
                if named.is_empty() {
                    named = self.untyped("key value type");
                }
                (self.listed([json_expr], named)?, alias)
            }
            Factor::XmlTable { row_expression, passing, columns, alias, .. } => {
                let named = columns.iter().map(|column| match &column.option {
                    ast::XmlTableColumnOption::NamedInfo { r#type, .. } => {
                        (self.name(&column.name), self.data_type(r#type))
                    }
                    ast::XmlTableColumnOption::ForOrdinality => (self.name(&column.name), Type::INTEGER),
                });
                let named = named.collect();
                (self.listed(passing.arguments.iter().map(|arg| &arg.expr).chain([row_expression]), named)?, alias)
            }
            Factor::UnpivotExpr { expression, value_alias, attribute_alias } => {
                let names = std::iter::once(value_alias).chain(attribute_alias);
                let named = names.map(|name| (self.name(name), Type::Unknown)).collect();
                (self.listed([expression], named)?, &None)
            }
            Factor::Pivot { table, aggregate_functions, value_column, value_source, alias, .. } => {
                (self.pivot(table, aggregate_functions, value_column, value_source)?, alias)
            }
            Factor::Unpivot { table, value, name, columns, alias, .. } => {
                let input = self.table(table)?;
                let values = match value {
                    ast::Expr::Tuple(values) => values.as_slice(),
                    value => std::slice::from_ref(value),
                };
                let mut produced = vec![self.name(name)];
                produced.extend(values.iter().map(|value| self.label_of(value)));
                let consumed = self.exprs(columns.iter().map(|column| &column.expr))?;
                (reshaped(Reshape { input, consumed, produced, groups: false, open: false }), alias)
            }
            Factor::MatchRecognize { table, measures, alias, .. } => {
                let input = self.table(table)?;
                self.leave_unread("MATCH_RECOGNIZE", Some(factor.to_string()), input.at);
                let produced = measures.iter().map(|measure| self.name(&measure.alias)).collect();
                (reshaped(Reshape { input, consumed: Vec::new(), produced, groups: true, open: true }), alias)
            }
            Factor::SemanticView { .. } => return Err("it reads a semantic view".into()),
        };
        Ok((table, alias.as_ref()))
    }

    pub(super) fn named_table(&mut self, name: &ast::ObjectName) -> Lowered<Table> {
        let idents = idents(name)?;
        let reference = self.column_ref(idents.iter().copied())?;
        let (first, at) = (reference.parts[0].key, reference.at);
        let cte = self.ctes.iter().rev().find(|(name, _)| reference.parts.len() == 1 && *name == first);
        let unnests_paths = self.on(Dialect::BigQuery) || self.on(Dialect::Redshift);
        let qualifier = reference.parts.to_vec();
        let source = match cte {
            Some((_, Some(index))) => Source::Cte(*index),
            // `FROM orders o, o.items`; two tables of a dataset that shares a table's name are rare beside it.
            None if unnests_paths
                && qualifier.len() > 1
                && self.aliases.contains(&first)
                && idents[0].quote_style.is_none() =>
            {
                let name = reference.last().clone();
                let mut table = self.unnest(vec![Expr::Column(reference)], None);
                if let Source::Function(function) = &mut table.source {
                    function.columns[0].0 = name.clone();
                }
                return Ok(Table { qualifier: vec![name], at, ..table });
            }
            _ => {
                let is_transition = qualifier.len() == 1 && [key("inserted"), key("deleted")].contains(&first);
                let attached = self.trigger_table.filter(|_| is_transition);
                let written = || RelationName(qualifier.iter().map(|part| part.text.to_string()).collect());
                Source::Named(self.program.table_index(
                    attached.cloned().unwrap_or_else(written),
                    at,
                    attached.is_some(),
                ))
            }
        };
        Ok(Table { source, qualifier, column_aliases: Vec::new(), at })
    }

    fn unnest(&mut self, args: Vec<Expr>, position: Option<Name>) -> Table {
        let name = Name::new("unnest");
        let mut columns = vec![(name.clone(), Type::Unknown); args.len()];
        columns.extend(position.map(|name| (name, Type::BIGINT)));
        let function = TableFunction { label: label("unnest"), args, columns, unnests: true, open: false };
        Table { qualifier: vec![name], ..unnamed(Source::Function(Box::new(function)), self.origin) }
    }

    fn table_function(
        &mut self,
        name: &ast::ObjectName,
        args: &[ast::FunctionArg],
        ordinality: bool,
    ) -> Lowered<Table> {
        let reference = self.object_ref(name)?;
        let own = reference.last().clone();
        let lower = own.text.to_ascii_lowercase();
        let position = ordinality.then(|| Name::new("ordinality"));
        let args = self.arguments(args, None)?;
        let mut columns = match lower.as_str() {
            "unnest" => return Ok(self.unnest(args, position)),
            "identifier" | "query" | "query_table" => return Err("it reads a table whose name is computed".into()),
            "flatten" => self.untyped("seq key path index value this"),
            "split_to_table" | "strtok_split_to_table" => self.untyped("seq index value"),
            "json_each" | "jsonb_each" | "json_each_text" | "jsonb_each_text" if self.on(Dialect::Postgres) => {
                self.untyped("key value")
            }
            "json_array_elements"
            | "jsonb_array_elements"
            | "json_array_elements_text"
            | "jsonb_array_elements_text" => self.untyped("value"),
            "regexp_split_to_table" | "string_to_table" => vec![(own.clone(), Type::TEXT)],
            "generate_series" | "generate_subscripts" | "regexp_matches" | "range" if !self.on(Dialect::Databricks) => {
                vec![(own.clone(), Type::Unknown)]
            }
            _ => Vec::new(),
        };
        // Elsewhere a function's value keeps its own name beside the alias.
        let open = columns.is_empty() || (columns.len() == 1 && !self.on(Dialect::Postgres));
        if columns.is_empty() {
            self.program.table_calls.push(lower.clone());
            self.program.calls.push(lower);
        }
        columns.extend(position.map(|name| (name, Type::BIGINT)));
        let function = TableFunction { label: own.key, args, columns, unnests: false, open };
        Ok(Table { qualifier: vec![own], ..unnamed(Source::Function(Box::new(function)), reference.at) })
    }

    pub(super) fn lateral_view(&mut self, view: &ast::LateralView) -> Lowered<Table> {
        let columns = view.lateral_col_alias.iter().map(|name| (self.name(name), Type::Unknown)).collect();
        let qualifier = self.object_ref(&view.lateral_view_name)?.parts.into();
        Ok(Table { qualifier, ..self.listed([&view.lateral_view], columns)? })
    }

    /// A table function whose columns the query lists.
    fn listed<'e>(
        &mut self,
        args: impl IntoIterator<Item = &'e ast::Expr>,
        columns: Vec<(Name, Type)>,
    ) -> Lowered<Table> {
        let label = hash(columns.iter().map(|(name, _)| name.key).collect::<Vec<_>>());
        let function =
            TableFunction { label, args: self.exprs(args)?, open: columns.is_empty(), columns, unnests: false };
        Ok(unnamed(Source::Function(Box::new(function)), self.origin))
    }

    fn untyped(&mut self, names: &str) -> Vec<(Name, Type)> {
        names.split(' ').map(|name| (self.folded(name, false), Type::Unknown)).collect()
    }

    fn json_columns(&mut self, columns: &[ast::JsonTableColumn], named: &mut Vec<(Name, Type)>) {
        for column in columns {
            match column {
                ast::JsonTableColumn::Named(column) => {
                    named.push((self.name(&column.name), self.data_type(&column.r#type)))
                }
                ast::JsonTableColumn::ForOrdinality(name) => named.push((self.name(name), Type::INTEGER)),
                ast::JsonTableColumn::Nested(nested) => self.json_columns(&nested.columns, named),
            }
        }
    }

    fn pivot(
        &mut self,
        table: &ast::TableFactor,
        aggregates: &[ast::ExprWithAlias],
        spread: &[ast::Expr],
        values: &ast::PivotValueSource,
    ) -> Lowered<Table> {
        let input = self.table(table)?;
        let mut consumed = self.exprs(aggregates.iter().map(|aggregate| &aggregate.expr).chain(spread))?;
        let mut produced = Vec::new();
        match values {
            ast::PivotValueSource::List(values) => {
                for value in values {
                    produced.push(match &value.alias {
                        Some(alias) => self.name(alias),
                        None => self.label_of(&value.expr),
                    });
                }
            }
            ast::PivotValueSource::Any(order) => consumed.extend(self.ordering(order)?),
            ast::PivotValueSource::Subquery(query) => {
                consumed.push(Expr::Subquery(SubqueryUse::Array, Box::new(self.query(query)?)));
            }
        }
        // Each platform joins the names of values and aggregates in a way of its own.
        let open = produced.is_empty() || aggregates.len() > 1 || aggregates.iter().any(|a| a.alias.is_some());
        if open {
            produced.clear();
        }
        let at = spread.first().map_or(input.at, |column| self.position(column.span()));
        Ok(Table { at, ..reshaped(Reshape { input, consumed, produced, groups: true, open }) })
    }

    /// The column that a pivoted value or an unpivoted name becomes.
    fn label_of(&mut self, value: &ast::Expr) -> Name {
        match value {
            ast::Expr::Identifier(ident) => self.name(ident),
            // Snowflake keeps the quotes in the name.
            ast::Expr::Value(value) if !self.on(Dialect::Snowflake) => {
                Name::new(&value.value.clone().into_string().unwrap_or_else(|| value.to_string()))
            }
            other => Name::new(&other.to_string()),
        }
    }
}

fn unnamed(source: Source, at: Position) -> Table {
    Table { source, qualifier: Vec::new(), column_aliases: Vec::new(), at }
}

fn reshaped(reshape: Reshape) -> Table {
    let (at, qualifier) = (reshape.input.at, reshape.input.qualifier.clone());
    Table { qualifier, ..unnamed(Source::Reshaped(Box::new(reshape)), at) }
}

fn is_lock_hint(args: &[ast::FunctionArg]) -> bool {
    matches!(args, [ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(ast::Expr::Identifier(hint)))]
        if ["nolock", "readuncommitted", "updlock", "holdlock"].contains(&hint.value.to_ascii_lowercase().as_str()))
}
