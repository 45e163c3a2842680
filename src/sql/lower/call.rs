//! Function calls, with their filters and windows.

use sqlparser::ast;

use super::{Lowered, Lowering, label};
use crate::{
    model::Dialect,
    sql::{
        functions,
        name::{hash, mix},
        program::*,
        types::Type,
    },
};

impl Lowering<'_> {
    pub(super) fn function(&mut self, function: &ast::Function) -> Lowered<Expr> {
        let name = function.name.0.last().and_then(|part| part.as_ident()).ok_or("a function's name is computed")?;
        let (at, name) = (self.position(name.span), name.value.to_ascii_lowercase());
        let is_sqlcs =
            function.name.0.first().and_then(|part| part.as_ident()).is_some_and(|first| first.value == "sqlc");
        match name.as_str() {
            "arg" | "narg" | "slice" if is_sqlcs => return Ok(Expr::Literal(Type::Unknown, hash(&function.args))),
            "columns" if self.on(Dialect::DuckDb) => self.leave_unread("COLUMNS(...)", None, at),
            "identifier" => self.leave_unread("IDENTIFIER(...)", None, at),
            _ => {}
        }

        let (mut args, mut context, mut detail) = (Vec::new(), Vec::new(), hash(function.null_treatment));
        for arguments in [&function.args, &function.parameters] {
            match arguments {
                ast::FunctionArguments::None => {}
                ast::FunctionArguments::Subquery(query) if name == "array" => {
                    return self.subquery(SubqueryUse::Array, query);
                }
                ast::FunctionArguments::Subquery(query) => args.push(self.subquery(SubqueryUse::Scalar, query)?),
                ast::FunctionArguments::List(list) => {
                    // `count(*)` counts rows and reads no column.
                    let counts_rows =
                        matches!(list.args[..], [ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Wildcard)])
                            && name.starts_with("count")
                            && list.duplicate_treatment.is_none();
                    if !counts_rows {
                        let keyword = functions::date_part_argument(&name, list.args.len(), self.program.dialect);
                        args.extend(self.arguments(&list.args, keyword)?);
                    }
                    detail = mix(detail, hash(list.duplicate_treatment));
                    for clause in &list.clauses {
                        context.extend(self.argument_clause(clause)?);
                    }
                }
            }
        }
        context.extend(self.ordering(&function.within_group)?);
        context.extend(self.exprs(function.filter.as_deref())?);
        match &function.over {
            Some(ast::WindowType::WindowSpec(spec)) => context.extend(self.window(spec)?),
            Some(ast::WindowType::NamedWindow(window)) => {
                context.push(Expr::Literal(Type::Unknown, label(&window.value)))
            }
            None => {}
        }

        let aggregates = function.over.is_some() || functions::is_aggregate(&name);
        let label = mix(label(&name), detail);
        let is_qualified = function.name.0.len() > 1;
        let (shown, signature) =
            functions::signature(&name, self.program.dialect).filter(|_| !is_qualified).unwrap_or_else(|| {
                if !self.program.calls.contains(&name) {
                    self.program.calls.push(name);
                }
                ("a function", &functions::ANYTHING)
            });
        Ok(Expr::Apply(Box::new(Apply { op: Op::Call(shown, signature), label, args, context, aggregates })))
    }

    /// `keyword` is the place of an argument such as `day` or `WEEK(MONDAY)`.
    pub(super) fn arguments(&mut self, args: &[ast::FunctionArg], keyword: Option<usize>) -> Lowered<Vec<Expr>> {
        let mut lowered = Vec::with_capacity(args.len());
        for (index, arg) in args.iter().enumerate() {
            let value = match arg {
                ast::FunctionArg::Unnamed(value) | ast::FunctionArg::Named { arg: value, .. } => value,
                ast::FunctionArg::ExprNamed { name, arg: value, operator } => {
                    // In `JSON_OBJECT(k VALUE v)` the key is an expression too.
                    if matches!(operator, ast::FunctionArgOperator::Value | ast::FunctionArgOperator::Colon) {
                        lowered.push(self.expr(name)?);
                    }
                    value
                }
            };
            lowered.push(match value {
                ast::FunctionArgExpr::Expr(word @ (ast::Expr::Identifier(_) | ast::Expr::Function(_)))
                    if keyword == Some(index) =>
                {
                    Expr::Literal(Type::Unknown, label(&word.to_string()))
                }
                ast::FunctionArgExpr::Expr(expr) => self.expr(expr)?,
                ast::FunctionArgExpr::QualifiedWildcard(name) => self.named_row(name)?,
                ast::FunctionArgExpr::Wildcard => self.row(StarOf::Everything, self.origin),
                ast::FunctionArgExpr::WildcardWithOptions(options) => {
                    Expr::Row(self.star(StarOf::Everything, options)?)
                }
            });
        }
        Ok(lowered)
    }

    fn argument_clause(&mut self, clause: &ast::FunctionArgumentClause) -> Lowered<Vec<Expr>> {
        use ast::FunctionArgumentClause::*;
        match clause {
            OrderBy(terms) => self.ordering(terms),
            Where(expr) | Limit(expr) | Having(ast::HavingBound(_, expr)) => self.exprs([expr]),
            IgnoreOrRespectNulls(_) | OnOverflow(_) | Separator(_) | JsonNullClause(_) | JsonReturningClause(_) => {
                Ok(vec![Expr::Literal(Type::Unknown, hash(clause.to_string()))])
            }
        }
    }

    pub(super) fn window(&mut self, spec: &ast::WindowSpec) -> Lowered<Vec<Expr>> {
        let mut terms = self.exprs(&spec.partition_by)?;
        let frame = spec.window_frame.as_ref().map(|frame| {
            (frame.units, frame.start_bound.to_string(), frame.end_bound.as_ref().map(ToString::to_string))
        });
        terms.push(Expr::Literal(Type::Unknown, hash(frame)));
        terms.extend(self.ordering(&spec.order_by)?);
        Ok(terms)
    }
}
