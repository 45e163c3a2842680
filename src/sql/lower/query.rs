//! Queries, CTEs, set operations and select lists.

use sqlparser::ast;

use super::{Lowered, Lowering};
use crate::{
    model::Dialect,
    sql::{
        name::{Name, hash},
        program::*,
    },
};

/// dbt pastes an ephemeral model into its readers as a CTE with this prefix. It is judged once, as itself.
pub const EPHEMERAL_PREFIX: &str = "__dbt__cte__";
/// Our rendering of `dbt_utils.star` puts this before each name in its `except`, which need not exist.
pub const OPTIONAL_PREFIX: &str = "shearpin_if_there_";

impl Lowering<'_> {
    pub(super) fn query(&mut self, query: &ast::Query) -> Lowered<Query> {
        if !query.pipe_operators.is_empty() {
            return Err("it uses pipe syntax".into());
        }
        self.deeper(|this| {
            let outer_ctes = this.ctes.len();
            let ctes = query.with.as_ref().map_or(Ok(Vec::new()), |with| this.ctes(with))?;
            let body = this.body(&query.body)?;
            let order_by = match query.order_by.as_ref().map(|order| &order.kind) {
                Some(ast::OrderByKind::Expressions(terms)) => this.ordering(terms)?,
                Some(ast::OrderByKind::All(_)) | None => Vec::new(),
            };
            let mut limit = match &query.limit_clause {
                Some(ast::LimitClause::LimitOffset { limit, offset, limit_by }) => {
                    this.exprs(limit.iter().chain(offset.iter().map(|offset| &offset.value)).chain(limit_by))?
                }
                Some(ast::LimitClause::OffsetCommaLimit { offset, limit }) => this.exprs([limit, offset])?,
                None => Vec::new(),
            };
            limit.extend(this.exprs(query.fetch.iter().flat_map(|fetch| &fetch.quantity))?);
            this.ctes.truncate(outer_ctes);
            Ok(Query { ctes, body, order_by, limit })
        })
    }

    fn ctes(&mut self, with: &ast::With) -> Lowered<Vec<Cte>> {
        let mut ctes = Vec::new();
        for cte in &with.cte_tables {
            let name = self.name(&cte.alias.name);
            if cte.alias.name.value.starts_with(EPHEMERAL_PREFIX) {
                self.ctes.push((name.key, None));
                continue;
            }
            let index = self.program.cte_count;
            self.program.cte_count += 1;
            // These platforms need no RECURSIVE keyword.
            let may_recurse = with.recursive || self.on(Dialect::MsSql) || self.on(Dialect::Snowflake);
            let sees_itself = may_recurse && matches!(*cte.query.body, ast::SetExpr::SetOperation { .. });
            if sees_itself {
                self.ctes.push((name.key, Some(index)));
            }
            let query = self.query(&cte.query)?;
            if !sees_itself {
                self.ctes.push((name.key, Some(index)));
            }
            let columns = cte.alias.columns.iter().map(|column| self.name(&column.name)).collect();
            ctes.push(Cte { index, columns, query, at: self.position(cte.alias.name.span) });
        }
        Ok(ctes)
    }

    fn body(&mut self, body: &ast::SetExpr) -> Lowered<Body> {
        Ok(match body {
            ast::SetExpr::Select(select) => Body::Select(Box::new(self.select(select)?)),
            ast::SetExpr::Query(query) => Body::Nested(Box::new(self.query(query)?)),
            ast::SetExpr::SetOperation { .. } => self.set_operation(body)?,
            ast::SetExpr::Values(values) => self.values(values)?,
            ast::SetExpr::Table(table) => {
                let name = table.schema_name.iter().chain(&table.table_name).cloned().collect::<Vec<_>>();
                let from = vec![self.named_table(&name.into())?];
                Body::Select(Box::new(Select { from, items: vec![Item::Star(Box::default())], ..Select::default() }))
            }
            ast::SetExpr::Insert(write)
            | ast::SetExpr::Update(write)
            | ast::SetExpr::Delete(write)
            | ast::SetExpr::Merge(write) => self.write(write)?,
        })
    }

    pub(super) fn values(&mut self, values: &ast::Values) -> Lowered<Body> {
        values.rows.iter().map(|row| self.exprs(&row.content)).collect::<Lowered<_>>().map(Body::Values)
    }

    /// A chain of thousands of unions leans left, and is walked without recursion.
    fn set_operation(&mut self, mut first: &ast::SetExpr) -> Lowered<Body> {
        use ast::SetQuantifier::{All, AllByName, ByName, DistinctByName};
        let mut chain = Vec::new();
        while let ast::SetExpr::SetOperation { left, op, set_quantifier, right } = first {
            chain.push((op, set_quantifier, right));
            first = left;
        }
        let first = self.body(first)?;
        let mut arms = Vec::with_capacity(chain.len());
        for (op, quantifier, right) in chain.into_iter().rev() {
            let operator = match op {
                ast::SetOperator::Union => "UNION",
                ast::SetOperator::Intersect => "INTERSECT",
                ast::SetOperator::Except | ast::SetOperator::Minus => "EXCEPT",
            };
            arms.push(SetArm {
                operator,
                compares_rows: operator != "UNION" || !matches!(quantifier, All | AllByName),
                by_name: matches!(quantifier, ByName | AllByName | DistinctByName),
                at: self.start_of(right),
                body: self.deeper(|this| this.body(right))?,
            });
        }
        Ok(Body::Set(Box::new(first), arms))
    }

    fn start_of(&self, mut body: &ast::SetExpr) -> Position {
        loop {
            body = match body {
                ast::SetExpr::Select(select) => return self.position(select.select_token.0.span),
                ast::SetExpr::Query(query) => &query.body,
                ast::SetExpr::SetOperation { left, .. } => left,
                _ => return self.origin,
            }
        }
    }

    fn select(&mut self, select: &ast::Select) -> Lowered<Select> {
        let outer_aliases = self.aliases.len();
        let mut from = self.tables(&select.from)?;
        for view in &select.lateral_views {
            from.push(self.lateral_view(view)?);
        }
        let mut items = self.items(&select.projection)?;
        if select.flavor == ast::SelectFlavor::FromFirstNoSelect {
            items.push(Item::Star(Box::new(Star { at: self.origin, ..Star::default() })));
        }
        // Redshift's EXCLUDE follows the whole list.
        let last_star = items.iter_mut().rev().find_map(|item| match item {
            Item::Star(star) => Some(star),
            Item::Expr { .. } => None,
        });
        if let (Some(exclude), Some(star)) = (&select.exclude, last_star) {
            star.except.extend(self.excluded(exclude)?);
        }

        let mut filters = self.exprs(select.prewhere.iter().chain(&select.selection))?;
        for clause in &select.connect_by {
            filters.extend(match clause {
                ast::ConnectByKind::ConnectBy { relationships, .. } => self.exprs(relationships)?,
                ast::ConnectByKind::StartWith { condition, .. } => vec![self.expr(condition)?],
            });
        }
        let mut windows = Vec::new();
        for ast::NamedWindowDefinition(_, window) in &select.named_window {
            if let ast::NamedWindowExpr::WindowSpec(spec) = window {
                windows.extend(self.window(spec)?);
            }
        }
        let mut arranged_by = self.exprs(select.cluster_by.iter().chain(&select.distribute_by))?;
        arranged_by.extend(self.ordering(&select.sort_by)?);
        if let Some(ast::Distinct::On(terms)) = &select.distinct {
            arranged_by.extend(self.exprs(terms)?);
        }
        let lowered = Select {
            from,
            items,
            filters,
            grouping: self.grouping(&select.group_by)?,
            having: select.having.as_ref().map(|having| self.expr(having)).transpose()?,
            qualify: select.qualify.as_ref().map(|qualify| self.expr(qualify)).transpose()?,
            windows,
            distinct: select.distinct == Some(ast::Distinct::Distinct),
            arranged_by,
            modifiers: match (&select.top, select.value_table_mode) {
                (None, None) => 0,
                (top, mode) => hash((top.as_ref().map(ToString::to_string), mode)),
            },
            as_struct: select.value_table_mode.is_some(),
        };
        self.aliases.truncate(outer_aliases);
        Ok(lowered)
    }

    fn grouping(&mut self, group_by: &ast::GroupByExpr) -> Lowered<Grouping> {
        let ast::GroupByExpr::Expressions(terms, modifiers) = group_by else { return Ok(Grouping::All) };
        let sets = modifiers.iter().filter_map(|modifier| match modifier {
            ast::GroupByWithModifier::GroupingSets(sets) => Some(sets),
            _ => None,
        });
        let terms = self.exprs(terms.iter().chain(sets))?;
        Ok(if terms.is_empty() { Grouping::None } else { Grouping::By(terms) })
    }

    pub(super) fn items(&mut self, items: &[ast::SelectItem]) -> Lowered<Vec<Item>> {
        let mut lowered = Vec::with_capacity(items.len());
        for item in items {
            match item {
                ast::SelectItem::UnnamedExpr(expr) => lowered.push(self.unaliased(expr)?),
                ast::SelectItem::ExprWithAlias { expr, alias } => lowered.push(self.aliased(expr, alias)?),
                ast::SelectItem::ExprWithAliases { expr, aliases } => {
                    for alias in aliases {
                        lowered.push(self.aliased(expr, alias)?);
                    }
                }
                ast::SelectItem::Wildcard(options) => lowered.push(Item::Star(self.star(StarOf::Everything, options)?)),
                ast::SelectItem::QualifiedWildcard(of, options) => {
                    let of = match of {
                        ast::SelectItemQualifiedWildcardKind::ObjectName(name) => StarOf::Named(self.object_ref(name)?),
                        ast::SelectItemQualifiedWildcardKind::Expr(expr) => StarOf::Expr(self.expr(expr)?),
                    };
                    lowered.push(Item::Star(self.star(of, options)?));
                }
            }
        }
        Ok(lowered)
    }

    fn aliased(&mut self, expr: &ast::Expr, alias: &ast::Ident) -> Lowered<Item> {
        Ok(Item::Expr { expr: self.expr(expr)?, name: self.name(alias), aliased: true })
    }

    fn unaliased(&mut self, expr: &ast::Expr) -> Lowered<Item> {
        let unread = self.program.unread.len();
        let lowered = self.expr(expr)?;
        // DuckDB's COLUMNS(...) turns one item into any number of them.
        if self.on(Dialect::DuckDb) && self.program.unread.len() > unread {
            return Ok(Item::Star(Box::new(Star { of: StarOf::Expr(lowered), ..Star::default() })));
        }
        Ok(Item::Expr { expr: lowered, name: self.implied_name(expr), aliased: false })
    }

    /// The name of an output without an alias; empty where the platform makes one up.
    fn implied_name(&mut self, expr: &ast::Expr) -> Name {
        let as_postgres = self.on(Dialect::Postgres) || self.on(Dialect::Redshift);
        match expr {
            ast::Expr::Identifier(ident) => self.name(ident),
            ast::Expr::CompoundIdentifier(idents) if !idents.is_empty() => self.name(&idents[idents.len() - 1]),
            ast::Expr::Nested(inner) | ast::Expr::Collate { expr: inner, .. } => self.implied_name(inner),
            ast::Expr::CompoundFieldAccess { root, access_chain } => {
                let field = access_chain.iter().rev().find_map(|access| match access {
                    ast::AccessExpr::Dot(field) => Some(field),
                    ast::AccessExpr::Subscript(_) => None,
                });
                self.implied_name(field.unwrap_or(root))
            }
            ast::Expr::Cast { expr, .. } if as_postgres || self.on(Dialect::Databricks) => self.implied_name(expr),
            ast::Expr::Function(function) if as_postgres => {
                function.name.0.last().and_then(|part| part.as_ident()).map_or(Name::new(""), |ident| self.name(ident))
            }
            ast::Expr::Case { else_result, .. } if as_postgres => {
                let name = else_result.as_ref().map(|result| self.implied_name(result));
                name.filter(|name| !name.text.is_empty()).unwrap_or_else(|| Name::new("case"))
            }
            ast::Expr::Substring { shorthand, .. } if as_postgres => {
                Name::new(if *shorthand { "substr" } else { "substring" })
            }
            ast::Expr::Trim { .. } if as_postgres => Name::new("btrim"),
            ast::Expr::Extract { .. } if as_postgres => Name::new("extract"),
            ast::Expr::Exists { .. } if as_postgres => Name::new("exists"),
            ast::Expr::Subquery(query) if as_postgres => match query.body.as_select().map(|s| &s.projection[..]) {
                Some([ast::SelectItem::UnnamedExpr(inner)]) => self.implied_name(inner),
                Some([ast::SelectItem::ExprWithAlias { alias, .. }]) => self.name(alias),
                _ => Name::new(""),
            },
            _ => Name::new(""),
        }
    }

    pub(super) fn star(&mut self, of: StarOf, options: &ast::WildcardAdditionalOptions) -> Lowered<Box<Star>> {
        let mut star = Star { of, at: self.position(options.wildcard_token.0.span), ..Star::default() };
        if let Some(exclude) = &options.opt_exclude {
            star.except = self.excluded(exclude)?;
        }
        if let Some(except) = &options.opt_except {
            for ident in std::iter::once(&except.first_element).chain(&except.additional_elements) {
                match ident.value.strip_prefix(OPTIONAL_PREFIX) {
                    Some(name) => star.except_if_there.push(self.name(&name.into())),
                    None => star.except.push(self.column_ref([ident])?),
                }
            }
        }
        for item in options.opt_replace.iter().flat_map(|replace| &replace.items) {
            star.replace.push((self.column_ref([&item.column_name])?, self.expr(&item.expr)?));
        }
        let renames = match &options.opt_rename {
            Some(ast::RenameSelectItem::Single(rename)) => std::slice::from_ref(rename),
            Some(ast::RenameSelectItem::Multiple(renames)) => renames,
            None => &[],
        };
        for rename in renames {
            star.rename.push((self.column_ref([&rename.ident])?, self.name(&rename.alias)));
        }
        star.like = options.opt_ilike.as_ref().map(|like| like.pattern.replace('%', "*").replace('_', "?"));
        Ok(Box::new(star))
    }

    fn excluded(&mut self, exclude: &ast::ExcludeSelectItem) -> Lowered<Vec<ColumnRef>> {
        let names = match exclude {
            ast::ExcludeSelectItem::Single(name) => std::slice::from_ref(name),
            ast::ExcludeSelectItem::Multiple(names) => names,
        };
        names.iter().map(|name| self.object_ref(name)).collect()
    }
}
