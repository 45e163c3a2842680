//! Expressions other than calls.

use sqlparser::ast::{self, BinaryOperator as Binary};

use super::{Lowered, Lowering, label};
use crate::{
    model::Dialect,
    sql::{
        functions::{self, Signature},
        name::{Name, hash, mix},
        program::*,
        types::{Shape, Type},
    },
};

pub(super) fn apply(op: Op, label: u64, args: Vec<Expr>) -> Expr {
    Expr::Apply(Box::new(Apply { op, label, args, context: Vec::new(), aggregates: false }))
}

pub(super) fn call(name: &'static str, signature: &'static Signature, detail: u64, args: Vec<Expr>) -> Expr {
    apply(Op::Call(name, signature), mix(label(name), detail), args)
}

fn with_context(mut expr: Expr, context: Vec<Expr>) -> Expr {
    if let Expr::Apply(apply) = &mut expr {
        apply.context = context;
    }
    expr
}

impl Lowering<'_> {
    pub(super) fn exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e ast::Expr>) -> Lowered<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    pub(super) fn expr(&mut self, expr: &ast::Expr) -> Lowered<Expr> {
        self.deeper(|this| this.lower_expr(expr))
    }

    pub(super) fn data_type(&self, data_type: &ast::DataType) -> Type {
        Type::parse(&data_type.to_string(), self.program.dialect)
    }

    pub(super) fn ordering(&mut self, terms: &[ast::OrderByExpr]) -> Lowered<Vec<Expr>> {
        let mut lowered = Vec::new();
        for term in terms {
            lowered.push(self.expr(&term.expr)?);
            let direction = term.options.to_string();
            if !matches!(direction.trim(), "" | "ASC") {
                lowered.push(Expr::Literal(Type::Unknown, hash(direction)));
            }
        }
        Ok(lowered)
    }

    fn call_on<'e>(
        &mut self,
        (name, signature): (&'static str, &'static Signature),
        detail: impl std::hash::Hash,
        args: impl IntoIterator<Item = &'e ast::Expr>,
    ) -> Lowered<Expr> {
        Ok(call(name, signature, hash(detail), self.exprs(args)?))
    }

    fn compare<'e>(&mut self, detail: u64, args: impl IntoIterator<Item = &'e ast::Expr>) -> Lowered<Expr> {
        Ok(apply(Op::Compare { by_order: false }, detail, self.exprs(args)?))
    }

    fn lower_expr(&mut self, expr: &ast::Expr) -> Lowered<Expr> {
        use ast::Expr as E;
        use functions::*;
        let kind = std::mem::discriminant(expr);
        match expr {
            E::Identifier(ident) if is_variable(ident) => Ok(Expr::Literal(Type::Unknown, label(&ident.value))),
            E::Identifier(ident) => self.column_ref([ident]).map(Expr::Column),
            E::CompoundIdentifier(idents) => self.column_ref(idents).map(Expr::Column),
            E::CompoundFieldAccess { root, access_chain } => self.access(root, access_chain),
            E::JsonAccess { value, path } => {
                let keys = path.path.iter().filter_map(|step| match step {
                    ast::JsonPathElem::Dot { .. } => None,
                    ast::JsonPathElem::Bracket { key } | ast::JsonPathElem::ColonBracket { key } => Some(key),
                });
                self.call_on(("a path", &ANYTHING), path.to_string(), std::iter::once(&**value).chain(keys))
            }
            E::Nested(inner) | E::OuterJoin(inner) | E::Prior(inner) | E::Prefixed { value: inner, .. } => {
                self.expr(inner)
            }
            E::Named { expr, .. } => self.expr(expr),
            E::Value(value) => Ok(self.literal(value)),
            E::TypedString(typed) => Ok(Expr::Literal(self.data_type(&typed.data_type), hash(typed.value.to_string()))),
            E::Interval(interval) => {
                let unit = interval.leading_field.as_ref().map(ToString::to_string);
                self.call_on(("INTERVAL", &INTERVAL), unit, [&*interval.value])
            }

            E::IsTrue(inner) | E::IsNotTrue(inner) | E::IsFalse(inner) | E::IsNotFalse(inner) => {
                self.call_on(("a truth test", &LOGIC), kind, [&**inner])
            }
            E::IsNull(inner) | E::IsNotNull(inner) | E::IsUnknown(inner) | E::IsNotUnknown(inner) => {
                self.call_on(("IS", &PREDICATE), kind, [&**inner])
            }
            E::IsJson { expr, negated, .. } | E::IsNormalized { expr, negated, .. } => {
                self.call_on(("IS", &PREDICATE), (kind, negated), [&**expr])
            }
            E::IsDistinctFrom(left, right) | E::IsNotDistinctFrom(left, right) => {
                self.compare(hash(kind), [&**left, right])
            }
            E::Between { expr, negated, low, high } => {
                Ok(apply(Op::Compare { by_order: true }, hash((kind, negated)), self.exprs([&**expr, low, high])?))
            }
            E::In { expr, target, negated, .. } => {
                let mut args = vec![self.expr(expr)?];
                match target {
                    ast::InTarget::List(list) => args.extend(self.exprs(list)?),
                    ast::InTarget::Subquery(query) => args.push(self.subquery(SubqueryUse::Scalar, query)?),
                    ast::InTarget::Unnest(array) => args.push(self.call_on(("UNNEST", &ELEMENT), (), [&**array])?),
                    ast::InTarget::Table { .. } => return Err("it has IN with a table".into()),
                }
                Ok(apply(Op::Compare { by_order: false }, hash((kind, negated)), args))
            }
            E::AnyOp { left, compare_op, right, .. } | E::AllOp { left, compare_op, right } => {
                let right = match &**right {
                    E::Subquery(_) => self.expr(right)?,
                    array => self.call_on(("ANY", &ELEMENT), (), [array])?,
                };
                Ok(binary(compare_op, hash(kind), vec![self.expr(left)?, right]))
            }
            E::Like { negated, expr, pattern, .. }
            | E::ILike { negated, expr, pattern, .. }
            | E::SimilarTo { negated, expr, pattern, .. }
            | E::RLike { negated, expr, pattern, .. } => {
                self.call_on(("LIKE", &PATTERN), (kind, negated), [&**expr, pattern])
            }
            E::MemberOf(member) => self.call_on(("MEMBER OF", &PREDICATE), (), [&*member.value, &member.array]),
            E::MatchAgainst { columns, match_value, .. } => {
                let args =
                    columns.iter().map(|name| self.object_ref(name).map(Expr::Column)).collect::<Lowered<_>>()?;
                Ok(call("MATCH", &ANYTHING, hash(match_value.to_string()), args))
            }
            E::BinaryOp { op, .. } => self.chain(expr, op),
            E::UnaryOp { op, expr } => match op {
                ast::UnaryOperator::Not => self.call_on(("NOT", &LOGIC), (), [&**expr]),
                ast::UnaryOperator::Minus | ast::UnaryOperator::Plus => {
                    self.call_on(("a sign", &SIGNED), op, [&**expr])
                }
                // In a file of queries `@name` is sqlc's parameter, and hardly ever PostgreSQL's absolute value.
                ast::UnaryOperator::PGAbs if self.program.has_variables => Ok(self.parameter(expr)),
                _ => self.call_on(("an operator", &ANYTHING), op, [&**expr]),
            },

            E::Cast { kind, expr, data_type, .. } => {
                let to = self.data_type(data_type);
                let forgiving = matches!(kind, ast::CastKind::TryCast | ast::CastKind::SafeCast);
                let detail = hash((forgiving, to.to_string()));
                Ok(apply(Op::Cast { to, is_convert: false }, detail, vec![self.expr(expr)?]))
            }
            E::Convert { expr, data_type, styles, .. } => {
                let to = data_type.as_ref().map_or(Type::TEXT, |data_type| self.data_type(data_type));
                let cast =
                    apply(Op::Cast { to: to.clone(), is_convert: true }, hash(to.to_string()), vec![self.expr(expr)?]);
                Ok(with_context(cast, self.exprs(styles)?))
            }
            E::AtTimeZone { timestamp, time_zone } => {
                self.call_on(("AT TIME ZONE", &AT_TIME_ZONE), (), [&**timestamp, time_zone])
            }
            E::Extract { field, expr, .. } => {
                // BigQuery extracts whole dates and times too.
                let signature = if self.on(Dialect::BigQuery) { &EXTRACT_ANY } else { &EXTRACT };
                self.call_on(("EXTRACT", signature), field.to_string(), [&**expr])
            }
            E::Ceil { expr, .. } | E::Floor { expr, .. } => self.call_on(("rounding", &ROUNDED), kind, [&**expr]),
            E::Position { expr, r#in } => self.call_on(("POSITION", &POSITION), (), [&**expr, r#in]),
            E::Substring { expr, substring_from, substring_for, .. } => {
                let args = [Some(expr), substring_from.as_ref(), substring_for.as_ref()];
                self.call_on(("SUBSTRING", &SUBSTRING), (), args.into_iter().flatten().map(Box::as_ref))
            }
            E::Trim { trim_where, trim_what, expr, trim_characters } => {
                let args = [expr].into_iter().chain(trim_what).map(Box::as_ref).chain(trim_characters.iter().flatten());
                self.call_on(("TRIM", &TEXT_OF_TEXT), trim_where, args)
            }
            E::Overlay { expr, overlay_what, overlay_from, overlay_for } => {
                let args = [expr, overlay_what, overlay_from].into_iter().chain(overlay_for);
                self.call_on(("OVERLAY", &SUBSTRING), (), args.map(Box::as_ref))
            }
            E::Collate { expr, collation } => {
                self.call_on(("COLLATE", &TEXT_OF_TEXT), collation.to_string(), [&**expr])
            }
            E::Function(function) => self.function(function),
            E::Case { operand, conditions, else_result, .. } => {
                let tests = conditions.iter().map(|when| &when.condition);
                let test = match operand {
                    Some(operand) => self.compare(0, std::iter::once(&**operand).chain(tests))?,
                    None => self.call_on(("WHEN", &LOGIC), (), tests)?,
                };
                let results = conditions.iter().map(|when| &when.result).chain(else_result.as_deref());
                Ok(with_context(self.call_on(("CASE", &SHARED), (), results)?, vec![test]))
            }

            E::Exists { subquery, negated } => {
                Ok(call("EXISTS", &PREDICATE, hash(negated), vec![self.subquery(SubqueryUse::Exists, subquery)?]))
            }
            E::Subquery(query) => self.subquery(SubqueryUse::Scalar, query),
            E::GroupingSets(sets) | E::Cube(sets) | E::Rollup(sets) => {
                let shape: Vec<_> = sets.iter().map(Vec::len).collect();
                Ok(apply(Op::List, hash((kind, shape)), self.exprs(sets.iter().flatten())?))
            }
            E::Tuple(items) => Ok(apply(Op::List, hash(kind), self.exprs(items)?)),
            E::Array(array) => self.call_on(("ARRAY", &ARRAY), (), &array.elem),
            E::Map(map) => self.call_on(("MAP", &ANYTHING), (), map.entries.iter().flat_map(|e| [&*e.key, &e.value])),
            E::Dictionary(fields) => {
                let names = fields.iter().map(|field| Name::new(&field.key.value)).collect();
                Ok(apply(Op::Struct(names), hash(kind), self.exprs(fields.iter().map(|field| &*field.value))?))
            }
            E::Struct { values, fields } => {
                let names = values.iter().enumerate().map(|(index, value)| {
                    let declared = fields.get(index).and_then(|field| field.field_name.as_ref());
                    let name = declared.or(match value {
                        E::Named { name, .. } | E::Identifier(name) => Some(name),
                        E::CompoundIdentifier(parts) => parts.last(),
                        _ => None,
                    });
                    name.map_or(Name::new(""), |name| self.name(name))
                });
                Ok(apply(Op::Struct(names.collect()), hash(kind), self.exprs(values)?))
            }
            E::Wildcard(token) => Ok(self.row(StarOf::Everything, self.position(token.0.span))),
            E::QualifiedWildcard(name, _) => self.named_row(name),
            E::Lambda(lambda) => {
                let params = lambda.params.iter().map(|param| self.name(&param.name)).collect();
                Ok(Expr::Lambda(params, Box::new(self.expr(&lambda.body)?)))
            }
        }
    }

    pub(super) fn subquery(&mut self, usage: SubqueryUse, query: &ast::Query) -> Lowered<Expr> {
        Ok(Expr::Subquery(usage, Box::new(self.query(query)?)))
    }

    pub(super) fn row(&self, of: StarOf, at: Position) -> Expr {
        Expr::Row(Box::new(Star { of, at, ..Star::default() }))
    }

    pub(super) fn named_row(&mut self, name: &ast::ObjectName) -> Lowered<Expr> {
        let name = self.object_ref(name)?;
        let at = name.at;
        Ok(self.row(StarOf::Named(name), at))
    }

    /// If a changed column has its name all the same, the consumer is not cleared.
    fn parameter(&mut self, name: &ast::Expr) -> Expr {
        let text = name.to_string();
        self.leave_unread("`@` before a name", Some(text.clone()), self.position(ast::Spanned::span(name)));
        Expr::Literal(Type::Unknown, label(&text))
    }

    fn literal(&mut self, literal: &ast::ValueWithSpan) -> Expr {
        let at = self.position(literal.span);
        let data_type = match &literal.value {
            ast::Value::Number(digits, _) => match digits.parse() {
                Ok(number) => return Expr::Integer(number, at),
                Err(_) if digits.parse::<i64>().is_ok() => Type::BIGINT,
                Err(_) => Type::NUMERIC,
            },
            ast::Value::Boolean(_) => Type::Bool,
            ast::Value::Null => Type::Null,
            // `$1` reads a column by its position, so any change to the row may reach it.
            ast::Value::Placeholder(name) if self.on(Dialect::Snowflake) && name[1..].parse::<u32>().is_ok() => {
                return call("a position", &functions::ANYTHING, hash(name), vec![self.row(StarOf::Everything, at)]);
            }
            ast::Value::SingleQuotedString(text)
            | ast::Value::DoubleQuotedString(text)
            | ast::Value::EscapedStringLiteral(text)
            | ast::Value::NationalStringLiteral(text) => {
                return Expr::Literal(Type::Literal(Shape::of(text)), hash(text));
            }
            _ => Type::Unknown,
        };
        Expr::Literal(data_type, hash(&literal.value))
    }

    /// `a OR b OR c ...` leans left and can be very long, so one operator's run becomes one node.
    fn chain(&mut self, mut first: &ast::Expr, operator: &Binary) -> Lowered<Expr> {
        let runs = matches!(operator, Binary::And | Binary::Or | Binary::Plus | Binary::StringConcat);
        let mut operands = Vec::new();
        while let ast::Expr::BinaryOp { left, op, right } = first
            && op == operator
            && (runs || operands.is_empty())
        {
            operands.push(&**right);
            first = left;
        }
        operands.push(first);
        Ok(binary(operator, 0, self.exprs(operands.into_iter().rev())?))
    }

    fn access(&mut self, root: &ast::Expr, chain: &[ast::AccessExpr]) -> Lowered<Expr> {
        // The parser splits `t.tags[0]` after `t`, so the leading names are put together again.
        let mut path: Vec<&ast::Ident> = match root {
            ast::Expr::Identifier(ident) if !is_variable(ident) => vec![ident],
            ast::Expr::CompoundIdentifier(idents) => idents.iter().collect(),
            _ => Vec::new(),
        };
        let mut steps = chain.iter().peekable();
        while let Some(ast::AccessExpr::Dot(ast::Expr::Identifier(ident))) = steps.peek().filter(|_| !path.is_empty()) {
            path.push(ident);
            steps.next();
        }
        let mut value = if path.is_empty() { self.expr(root)? } else { Expr::Column(self.column_ref(path)?) };
        if chain.len() > super::DEEPEST {
            return Err("it has a path that is too long".into());
        }
        for step in steps {
            value = match step {
                ast::AccessExpr::Dot(ast::Expr::Identifier(field)) => {
                    let field = self.name(field);
                    apply(Op::Field(field.clone()), field.key, vec![value])
                }
                // DuckDB's `x.upper()`, and a position such as `t.$1`.
                ast::AccessExpr::Dot(other) => {
                    call("a method", &functions::ANYTHING, 0, vec![value, self.expr(other)?])
                }
                ast::AccessExpr::Subscript(ast::Subscript::Index { index }) => {
                    apply(Op::Index, label("index"), vec![value, self.expr(index)?])
                }
                ast::AccessExpr::Subscript(ast::Subscript::Slice { lower_bound, upper_bound, stride }) => {
                    let bounds = self.exprs([lower_bound, upper_bound, stride].into_iter().flatten())?;
                    with_context(call("a slice", &functions::FIRST, 0, vec![value]), bounds)
                }
            };
        }
        Ok(value)
    }
}

fn is_variable(ident: &ast::Ident) -> bool {
    ident.quote_style.is_none() && ident.value.starts_with('@')
}

fn binary(operator: &Binary, detail: u64, args: Vec<Expr>) -> Expr {
    use functions::{ANYTHING, JSON_MEMBER, JSON_TEXT, LOGIC, PATTERN};
    let op = match operator {
        Binary::Eq | Binary::NotEq | Binary::Spaceship => Op::Compare { by_order: false },
        Binary::Lt | Binary::LtEq | Binary::Gt | Binary::GtEq => Op::Compare { by_order: true },
        Binary::Plus => Op::Arithmetic('+'),
        Binary::Minus => Op::Arithmetic('-'),
        Binary::Multiply => Op::Arithmetic('*'),
        Binary::Divide | Binary::DuckIntegerDivide | Binary::MyIntegerDivide => Op::Arithmetic('/'),
        Binary::Modulo => Op::Arithmetic('%'),
        Binary::PGExp => Op::Arithmetic('^'),
        Binary::StringConcat => Op::Concat,
        Binary::And | Binary::Or | Binary::Xor => Op::Call("AND or OR", &LOGIC),
        Binary::PGRegexMatch
        | Binary::PGRegexIMatch
        | Binary::PGRegexNotMatch
        | Binary::PGRegexNotIMatch
        | Binary::PGLikeMatch
        | Binary::PGILikeMatch
        | Binary::PGNotLikeMatch
        | Binary::PGNotILikeMatch
        | Binary::PGStartsWith => Op::Call("a pattern match", &PATTERN),
        Binary::Arrow | Binary::HashArrow => Op::Call("a JSON path", &JSON_MEMBER),
        Binary::LongArrow | Binary::HashLongArrow => Op::Call("a JSON path", &JSON_TEXT),
        _ => Op::Call("an operator", &ANYTHING),
    };
    apply(op, mix(hash(operator), detail), args)
}
