//! One `SELECT`: its list, its stars, and the clauses that may name its outputs.

use super::{
    Binder, Fault, WIDEST,
    scope::{Env, Scope, whole_row},
};
use crate::{
    model::{Clause, Dialect::*, matches_pattern},
    sql::{
        name::{Name, mix},
        program::*,
        relation::{Field, Open, Relation},
        types::Type,
    },
};

/// The fingerprints of the columns that each star supplied.
type Starred = Vec<(u64, Position)>;

impl<'p> Binder<'p> {
    /// The output, and the fingerprint of its order.
    pub(super) fn select(
        &mut self,
        select: &'p Select,
        order_by: &'p [Expr],
        outer: Option<&Env<'_>>,
    ) -> (Relation, u64) {
        let around = (std::mem::replace(&mut self.items, &select.items), std::mem::take(&mut self.is_in_aggregate));
        let scope = self.from(&select.from, outer);
        let (mut output, aliases, starred) =
            self.in_clause(Clause::Select, |this| this.items(&select.items, &scope, outer));
        let plain = scope.env(outer);
        let with_aliases = Env { aliases: &aliases, ..plain };
        let is_standard = self.on(&[Postgres, MsSql]);
        let in_where = if self.on(&[Snowflake, Redshift, DuckDb]) || self.program.dialect.is_none() {
            &with_aliases
        } else {
            &plain
        };
        let after_select = if is_standard { &plain } else { &with_aliases };

        let mut rows = scope.rows;
        let conditions = [
            (Clause::Where, select.filters.as_slice(), in_where),
            (Clause::Having, select.having.as_slice(), after_select),
            (Clause::Qualify, select.qualify.as_slice(), after_select),
        ];
        for (clause, conditions, env) in conditions {
            for condition in conditions {
                rows = mix(rows, self.in_clause(clause, |this| this.condition(condition, env)));
            }
        }
        let groups =
            self.in_clause(Clause::GroupBy, |this| this.grouping(&select.grouping, &output, &starred, &with_aliases));
        let windows = self.in_clause(Clause::Window, |this| this.fingerprint(&select.windows, after_select));
        let arranged = self.ordering(&select.arranged_by, &output, after_select);
        let order = self.ordering(order_by, &output, after_select);
        let distinct = if select.distinct { self.distinct(&output, &starred) } else { 0 };
        // With DISTINCT ON or TOP, the order picks the rows.
        let picked = if select.arranged_by.is_empty() && select.modifiers == 0 { 0 } else { mix(arranged, order) };
        // A select that only passes rows on keeps their fingerprint, so wrapping a table in one changes nothing.
        let shaping = [select.modifiers, groups, windows, distinct, picked];
        output.rows = if shaping == [0; 5] { rows } else { shaping.into_iter().fold(rows, mix) };
        if select.as_struct {
            let row = whole_row(Name::new(""), &output);
            output.open.push(Open { asset: None, value: row.value });
            output.fields.insert(0, row);
        }
        (self.items, self.is_in_aggregate) = around;
        (output, order)
    }

    /// A column that a star brings can only make duplicates merge, so it is kept apart from those that pick the rows.
    fn distinct(&mut self, output: &Relation, starred: &Starred) -> u64 {
        if !starred.is_empty() || !output.open.is_empty() {
            self.binding.deduplicated = mix(self.binding.deduplicated, output.values());
        }
        let values = output.fields.iter().map(|field| field.value);
        values.filter(|value| starred.iter().all(|(other, _)| other != value)).fold(1, mix)
    }

    /// The output, the outputs that have aliases, and those that came from stars.
    pub(super) fn items(
        &mut self,
        items: &'p [Item],
        scope: &Scope<'_>,
        outer: Option<&Env<'_>>,
    ) -> (Relation, Vec<Field>, Starred) {
        let reuses_aliases = !self.on(&[Postgres, MsSql, MySql, BigQuery]);
        let (mut output, mut aliases, mut starred) = (Relation::default(), Vec::new(), Vec::new());
        for item in items {
            let env = Env { scope, aliases: if reuses_aliases { &aliases } else { &[] }, outer };
            match item {
                Item::Expr { expr, name, aliased } => {
                    let field = self.expr(expr, &env).named(name.clone());
                    if *aliased {
                        aliases.push(field.clone());
                    }
                    output.fields.push(field);
                }
                Item::Star(star) => {
                    let expanded = self.star(star, &env);
                    output.absorb(&expanded);
                    starred.extend(expanded.fields.iter().map(|field| (field.value, star.at)));
                    output.fields.extend(expanded.fields);
                    if output.fields.len() > WIDEST {
                        self.fail(Fault::Shape, format!("it has more than {WIDEST} columns"), None, star.at);
                        output = Relation::unknown(None, output.values());
                    }
                }
            }
        }
        (output, aliases, starred)
    }

    pub(super) fn star(&mut self, star: &'p Star, env: &Env<'_>) -> Relation {
        let scopes = || std::iter::successors(Some(env), |env| env.outer);
        let mut relation = match &star.of {
            StarOf::Everything => env.scope.flattened(),
            StarOf::Named(name) => match scopes().find_map(|env| env.scope.table(&name.parts)) {
                Some(table) => Relation::clone(table),
                None => members(&self.column(name, env).named(name.last().clone())),
            },
            StarOf::Expr(expr) => members(&self.expr(expr, env).named(Name::new(""))),
        };
        self.note_star(&relation, star.at);
        if !star.except_if_there.is_empty() {
            relation.fields.retain(|field| {
                !star.except_if_there.iter().any(|name| name.text.eq_ignore_ascii_case(&field.name.text))
            });
        }
        if star.except.is_empty() && star.replace.is_empty() && star.rename.is_empty() && star.like.is_none() {
            return relation;
        }

        let own = Scope { tables: env.scope.tables.clone(), visible: vec![relation.clone().into()], rows: 0 };
        for name in &star.except {
            // A name that two joined tables have is left out of both, and is not ambiguous here.
            let known = relation.fields.iter().filter(|field| field.name.key == name.last().key).count();
            let value = (known < 2 || name.parts.len() > 1).then(|| self.column(name, &own.env(None)).value);
            let is_qualified = name.parts.len() > 1;
            relation
                .fields
                .retain(|field| field.name.key != name.last().key || (is_qualified && Some(field.value) != value));
        }
        for (name, expr) in &star.replace {
            self.column(name, &own.env(None));
            let replacement = self.expr(expr, env).named(name.last().clone());
            match relation.position(name.last()) {
                Some(place) => relation.fields[place] = replacement,
                None => relation.fields.push(replacement),
            }
        }
        for (name, to) in &star.rename {
            let renamed = self.column(name, &own.env(None)).named(to.clone());
            match relation.position(name.last()) {
                Some(place) => relation.fields[place] = renamed,
                None => relation.fields.push(renamed),
            }
        }
        if let Some(pattern) = &star.like {
            relation.fields.retain(|field| matches_pattern(pattern, &field.name.text));
            relation.gone.retain(|gone| matches_pattern(pattern, &gone.name.text));
        }
        relation
    }

    fn grouping(&mut self, grouping: &'p Grouping, output: &Relation, starred: &Starred, env: &Env<'_>) -> u64 {
        let terms = match grouping {
            Grouping::None => {
                let is_aggregate = |item: &Item| matches!(item, Item::Expr { expr, .. } if folds_rows(expr));
                if self.items.iter().any(is_aggregate) {
                    self.ungrouped(&[], &[], output, env);
                }
                return 0;
            }
            Grouping::All => {
                return output.fields.iter().filter(|field| !field.aggregates).map(|field| field.value).fold(0, mix);
            }
            Grouping::By(terms) => terms,
        };
        let mut keys = Vec::new();
        let mut pending: Vec<_> = terms.iter().rev().collect();
        while let Some(term) = pending.pop() {
            keys.push(match term {
                Expr::Apply(apply) if matches!(apply.op, Op::List) => {
                    pending.extend(apply.args.iter().rev());
                    continue;
                }
                Expr::Integer(position, at) => {
                    let field = self.at_position(*position, *at, output);
                    if field.is_some_and(|field| field.aggregates) {
                        self.fail(Fault::Shape, format!("GROUP BY {position} lands on an aggregate"), None, *at);
                    }
                    field.map_or_else(|| output.values(), |field| field.value)
                }
                term => self.output_or_expr(term, output, env, self.on(&[BigQuery])),
            });
        }
        // MySQL may be set to allow it, and a table's columns may be grouped through its key; then this held before too.
        if let Some((_, at)) =
            starred.iter().find(|(value, _)| !keys.contains(value)).filter(|_| output.open.is_empty())
        {
            self.fail(Fault::Shape, "its star selects a column that GROUP BY does not cover".into(), None, *at);
        }
        self.ungrouped(terms, &keys, output, env);
        keys.into_iter().fold(0, mix)
    }

    /// Fails a bare column that is selected and not grouped, on the platforms where no key can excuse that.
    fn ungrouped(&mut self, terms: &[Expr], keys: &[u64], output: &Relation, env: &Env<'_>) {
        // `USING` gives one column several fingerprints.
        let is_plain = output.open.is_empty() && env.scope.visible.len() == env.scope.tables.len();
        let may_be_excused = self.on(&[MySql]) || (self.on(&[Postgres]) && !terms.is_empty());
        if (!is_plain && !terms.is_empty()) || self.program.dialect.is_none() || may_be_excused {
            return;
        }
        for item in self.items {
            let Item::Expr { expr: Expr::Column(column), name, .. } = item else { continue };
            let is_named = |term: &Expr| matches!(term, Expr::Column(own) if own.last().key == name.key);
            let mut inputs = env.scope.visible.iter().flat_map(|relation| &relation.fields);
            let is_loose =
                |field: &Field| !keys.contains(&field.value) && inputs.any(|input| input.value == field.value);
            if !terms.iter().any(is_named) && output.field(name).is_some_and(is_loose) {
                let why = if terms.is_empty() {
                    " beside an aggregate, with no GROUP BY"
                } else {
                    ", which GROUP BY does not cover"
                };
                let message = format!("it selects `{}`{why}", column.last());
                self.fail(Fault::Shape, message, Some(column.last()), column.at);
            }
        }
    }

    pub(super) fn ordering(&mut self, terms: &'p [Expr], output: &Relation, env: &Env<'_>) -> u64 {
        self.in_clause(Clause::OrderBy, |this| {
            let values = terms.iter().map(|term| match term {
                Expr::Integer(position, at) => {
                    this.at_position(*position, *at, output).map_or_else(|| output.values(), |field| field.value)
                }
                term => this.output_or_expr(term, output, env, true),
            });
            values.fold(0, mix)
        })
    }

    /// A bare name may mean an output: before any input in `ORDER BY`, and after them in `GROUP BY`.
    fn output_or_expr(&mut self, term: &'p Expr, output: &Relation, env: &Env<'_>, outputs_first: bool) -> u64 {
        if let Expr::Column(column @ ColumnRef { parts, .. }) = term
            && let [name] = &parts[..]
        {
            let inputs = || env.scope.visible.iter().flat_map(|relation| &relation.fields);
            // Where two inputs have the name, all but PostgreSQL let the select list choose.
            let from_inputs = inputs().filter(|field| self.same_column(field, name)).count();
            let is_output = outputs_first || from_inputs == 0 || (from_inputs > 1 && !self.on(&[Postgres, MsSql]));
            let mut named = output.fields.iter().filter(|field| is_output && self.same_column(field, name));
            if let Some(field) = named.next() {
                if named.any(|other| other.value != field.value) && !self.on(&[DuckDb]) {
                    self.fail(
                        Fault::Ambiguous,
                        format!("`{name}` is ambiguous: two of its outputs have it"),
                        Some(name),
                        column.at,
                    );
                }
                self.note_column(field, column.at);
                return field.value;
            }
        }
        let has_aliases_in_expressions = !self.on(&[Postgres, MsSql]);
        self.expr(term, &if has_aliases_in_expressions { *env } else { Env { aliases: &[], ..*env } }).value
    }

    fn at_position<'r>(&mut self, position: u32, at: Position, output: &'r Relation) -> Option<&'r Field> {
        if !output.open.is_empty() {
            return None;
        }
        let field = (position as usize).checked_sub(1).and_then(|index| output.fields.get(index));
        if field.is_none() {
            self.fail(Fault::Shape, format!("position {position} is not in its select list"), None, at);
        }
        field
    }
}

/// Whether it holds an aggregate that surely has no window.
fn folds_rows(expr: &Expr) -> bool {
    let Expr::Apply(apply) = expr else { return false };
    (apply.aggregates && apply.context.is_empty()) || apply.args.iter().any(folds_rows)
}

/// The columns that a star gives for a struct.
fn members(of: &Field) -> Relation {
    let Type::Struct(members) = &of.data_type else { return Relation::unknown(None, of.value) };
    let fields =
        members.iter().map(|(name, data_type)| Field::new(name.clone(), data_type.clone(), mix(of.value, name.key)));
    Relation { fields: fields.map(|field| Field { any_case: true, ..field }).collect(), ..Relation::default() }
}
