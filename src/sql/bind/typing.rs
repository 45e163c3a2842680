//! Which types each platform refuses to mix, and the type of each result.

use super::{
    Binder, Fault,
    expr::{Value, blame},
};
use crate::{
    model::Dialect::{self, *},
    sql::{
        functions::{Gives, Signature},
        program::Op,
        types::{Family, Shape, Type},
    },
};

/// The platforms that check a function's arguments and do not convert between text and other types unasked.
const STRICT: &[Dialect] = &[Postgres, BigQuery, DuckDb];

/// Why several values must have one type.
#[derive(Clone, Copy)]
pub enum Merging {
    Equality,
    Ordering,
    Using,
    Arguments(&'static str),
    SetOperation(&'static str),
}

impl Merging {
    fn refused_on(self) -> &'static [Dialect] {
        match self {
            Self::Equality | Self::Using => &[Postgres, BigQuery],
            Self::Ordering | Self::Arguments(_) => STRICT,
            Self::SetOperation(_) => &[Postgres, BigQuery, Redshift],
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Equality | Self::Ordering => "a comparison",
            Self::Using => "USING",
            Self::Arguments(name) | Self::SetOperation(name) => name,
        }
    }
}

impl Binder<'_> {
    pub(super) fn type_of(&mut self, op: &Op, args: &[Value<'_>]) -> Type {
        match op {
            Op::Call(name, signature) => self.call(name, signature, args),
            Op::Cast { to, .. } => {
                if let Some(from) = args.first().filter(|from| self.on(STRICT) && !self.can_cast(&from.data_type, to)) {
                    self.refuse(&[from], format!("{} cannot be cast to {to}", from.data_type));
                }
                to.clone()
            }
            Op::Compare { by_order } => {
                for other in args.iter().skip(1) {
                    self.shared_type(&[&args[0], other], if *by_order { Merging::Ordering } else { Merging::Equality });
                }
                Type::Bool
            }
            Op::Arithmetic(operator) => {
                let result = args.iter().cloned().reduce(|left, right| {
                    let data_type = arithmetic(&left.data_type, *operator, &right.data_type).unwrap_or_else(|| {
                        if self.on(STRICT) {
                            self.refuse(
                                &[&left, &right],
                                format!("there is no {} {operator} {}", left.data_type, right.data_type),
                            );
                        }
                        Type::Unknown
                    });
                    Value {
                        data_type,
                        retyped: left.retyped || right.retyped,
                        blame: blame([&left, &right].into_iter()),
                        ..left
                    }
                });
                result.map(|result| result.data_type).unwrap_or_default()
            }
            Op::Concat => self.concat(args),
            Op::Index => match args.first().map(|array| (array, array.data_type.family())) {
                Some((array, Some(Family::Text | Family::Number))) if self.on(&[Postgres]) => {
                    self.refuse(&[array], format!("{} cannot be subscripted", array.data_type));
                    Type::Unknown
                }
                other => other.map(|(array, _)| array.data_type.element()).unwrap_or_default(),
            },
            Op::Struct(names) => {
                Type::struct_of(names.iter().cloned().zip(args.iter().map(|arg| arg.data_type.clone())))
            }
            Op::List | Op::Field(_) => Type::Unknown,
        }
    }

    fn refuse(&mut self, values: &[&Value<'_>], problem: String) {
        if let Some((column, at)) = blame(values.iter().copied()) {
            self.fail(Fault::Type, format!("{problem}, at `{column}`"), Some(column), at);
        }
    }

    fn call(&mut self, name: &'static str, signature: &Signature, args: &[Value<'_>]) -> Type {
        let letters = signature.takes.chars().chain(signature.takes.chars().last().into_iter().cycle());
        let mut shared = Vec::new();
        for (arg, letter) in args.iter().zip(letters) {
            match letter {
                's' => shared.push(arg),
                letter => self.expect(letter, name, arg),
            }
        }
        let shared = self.shared_type(&shared, Merging::Arguments(name));
        let argument = |index: usize| args.get(index).map(|arg| arg.data_type.clone()).unwrap_or_default();
        match &signature.gives {
            Gives::Fixed(data_type) => data_type.clone(),
            Gives::Argument(index) => settled(argument(*index)),
            Gives::Shared => settled(shared),
            Gives::ArrayOfShared => Type::array_of(settled(shared)),
            Gives::TextArray => Type::array_of(Type::TEXT),
            Gives::Element => argument(0).element(),
            Gives::Sum => match argument(0) {
                Type::Int(..=4, _) => Type::BIGINT,
                Type::Int(..) | Type::Decimal(_) => Type::NUMERIC,
                other @ (Type::Float(_) | Type::Interval) => other,
                _ => Type::Unknown,
            },
            Gives::Average => match argument(0) {
                Type::Int(..) | Type::Decimal(_) => Type::NUMERIC,
                Type::Float(_) => Type::DOUBLE,
                Type::Interval => Type::Interval,
                _ => Type::Unknown,
            },
            Gives::Truncated(index) => match argument(*index) {
                Type::Date if self.on(&[Postgres]) => Type::TIMESTAMPTZ,
                other @ (Type::Date | Type::Timestamp { .. } | Type::Interval) => other,
                _ => Type::Unknown,
            },
        }
    }

    /// Checks a value against one letter of a signature.
    pub(super) fn expect(&mut self, letter: char, taker: &str, value: &Value<'_>) {
        let is_checked = self.on(STRICT) || (matches!(taker, "sum" | "avg") && self.on(&[MsSql]));
        let Some(family) = value.data_type.family().filter(|_| is_checked) else { return };
        let fits = match letter {
            't' => {
                matches!(family, Family::Text | Family::Binary) || (family == Family::Array && !self.on(&[Postgres]))
            }
            'n' => family == Family::Number,
            'm' => {
                matches!(family, Family::Number | Family::Interval) || (family == Family::Bool && self.on(&[DuckDb]))
            }
            'd' => matches!(family, Family::Moment | Family::Time | Family::Interval),
            'b' => family == Family::Bool || self.on(&[DuckDb]),
            'a' => family == Family::Array,
            'j' => family == Family::Json || self.on(&[DuckDb]),
            'x' => family != Family::Text,
            _ => true,
        };
        if !fits {
            self.refuse(&[value], format!("{taker} does not take {}", value.data_type));
        }
    }

    /// The one type that these values take together.
    pub(super) fn shared_type(&mut self, values: &[&Value<'_>], merging: Merging) -> Type {
        let is_text = |value: &&Value<'_>| matches!(value.data_type, Type::Text(_) | Type::Literal(_));
        if matches!(merging, Merging::SetOperation(_)) && self.on(&[DuckDb]) && values.iter().any(is_text) {
            return Type::TEXT;
        }
        let is_typed = |value: &&&Value<'_>| !matches!(value.data_type, Type::Null | Type::Literal(_));
        let Some(first) = values.iter().filter(is_typed).find(|value| value.data_type != Type::Unknown) else {
            // An unknown type stays unknown beside literals, and a string beside NULL is a string.
            let types = || values.iter().map(|value| &value.data_type);
            let decided = types().find(|t| **t == Type::Unknown).or_else(|| types().find(|t| **t != Type::Null));
            return decided.or(types().next()).cloned().unwrap_or_default();
        };
        let mut shared = first.data_type.clone();
        for value in values {
            if !self.can_mix(&first.data_type, &value.data_type) {
                if self.on(merging.refused_on()) {
                    let problem = format!("{} cannot mix {} and {}", merging.name(), first.data_type, value.data_type);
                    self.refuse(&[first, value], problem);
                }
                return Type::Unknown;
            }
            shared = wider(shared, &value.data_type);
        }
        shared
    }

    fn can_mix(&self, typed: &Type, other: &Type) -> bool {
        match (typed, other) {
            // PostgreSQL's arrays are of one type, however many dimensions they have.
            (Type::Array(nested), flat @ Type::Array(_)) | (flat @ Type::Array(_), Type::Array(nested))
                if self.on(&[Postgres]) && matches!(**nested, Type::Array(_)) =>
            {
                self.can_mix(nested, flat)
            }
            (Type::Array(typed), Type::Array(other)) => self.can_mix(typed, other),
            (Type::Int(..) | Type::Decimal(_) | Type::Float(_) | Type::Bool, Type::Literal(_))
                if self.on(&[BigQuery]) =>
            {
                false
            }
            (Type::Int(..), Type::Literal(shape)) => *shape == Shape::Integer,
            (Type::Decimal(_) | Type::Float(_), Type::Literal(shape)) => {
                matches!(shape, Shape::Integer | Shape::Number)
            }
            (Type::Date | Type::Timestamp { .. } | Type::Uuid, Type::Literal(shape)) => *shape != Shape::Words,
            _ => match (typed.family(), other.family()) {
                (Some(Family::Bool), Some(Family::Number)) | (Some(Family::Number), Some(Family::Bool)) => {
                    self.on(&[DuckDb])
                }
                (Some(ours), Some(theirs)) => ours == theirs,
                _ => true,
            },
        }
    }

    fn can_cast(&self, from: &Type, to: &Type) -> bool {
        use Family::*;
        match (from.family(), to.family()) {
            (Some(Number), Some(Bool)) => !self.on(&[Postgres]) || *from == Type::INTEGER,
            (Some(Bool), Some(Number)) => !self.on(&[Postgres]) || *to == Type::INTEGER,
            (Some(Number | Bool), Some(Json)) => self.on(&[DuckDb]),
            (Some(Number | Bool), Some(Moment | Time | Interval | Uuid | Array | Binary)) => false,
            (Some(Moment | Time | Interval | Uuid), Some(Number | Bool | Array)) => false,
            (Some(Number | Moment), None) => !matches!(to, Type::Other(name) if ["json", "xml"].contains(&&**name)),
            _ => true,
        }
    }

    /// PostgreSQL's `||` needs text, an array or JSON on one side.
    fn concat(&mut self, args: &[Value<'_>]) -> Type {
        let is_scalar = |value: &Value<'_>| {
            matches!(value.data_type.family(), Some(Family::Number | Family::Moment | Family::Bool | Family::Uuid))
        };
        if let [left, right, ..] = args
            && self.on(&[Postgres])
            && is_scalar(left)
            && is_scalar(right)
        {
            self.refuse(&[left, right], format!("there is no {} || {}", left.data_type, right.data_type));
        }
        let types = || args.iter().map(|arg| &arg.data_type);
        match types().find(|data_type| matches!(data_type, Type::Array(_) | Type::Json | Type::Binary(_))) {
            Some(container) => container.clone(),
            None if types().any(|data_type| matches!(data_type, Type::Text(_) | Type::Literal(_))) => Type::TEXT,
            None => Type::Unknown,
        }
    }

    /// Checks that a value can be stored in a column.
    pub(super) fn assignable(&mut self, column: &Value<'_>, value: &Value<'_>) {
        let takes_anything = matches!(column.data_type, Type::Text(_)) && self.on(&[Postgres]);
        if !takes_anything && !self.can_mix(&column.data_type, &value.data_type) && self.on(&[Postgres, BigQuery]) {
            self.refuse(&[column, value], format!("{} cannot be stored as {}", value.data_type, column.data_type));
        }
    }
}

/// The type that a literal ends with when nothing asks for another.
fn settled(data_type: Type) -> Type {
    if matches!(data_type, Type::Literal(_)) { Type::TEXT } else { data_type }
}

fn wider(ours: Type, theirs: &Type) -> Type {
    match (&ours, theirs) {
        _ if ours == *theirs => ours,
        (Type::Int(a, _), Type::Int(b, _)) if b > a => theirs.clone(),
        (Type::Int(..) | Type::Decimal(_), Type::Decimal(_)) | (Type::Decimal(_), Type::Int(..)) => Type::NUMERIC,
        (Type::Int(..) | Type::Decimal(_) | Type::Float(_), Type::Float(_)) => Type::DOUBLE,
        (Type::Text(_), Type::Text(_) | Type::Literal(_)) => Type::TEXT,
        (Type::Date, Type::Timestamp { .. }) | (Type::Timestamp { .. }, Type::Timestamp { zoned: true, .. }) => {
            theirs.clone()
        }
        _ => ours,
    }
}

/// The result's type, or `None` where no such operator exists.
fn arithmetic(left: &Type, operator: char, right: &Type) -> Option<Type> {
    use Family::*;
    let adds = matches!(operator, '+' | '-');
    let is_day_count = |data_type: &Type| matches!(data_type, Type::Int(..));
    Some(match (left.family(), right.family()) {
        (Some(Json), _) => left.clone(),
        (Some(Text), _) | (_, Some(Text)) if left.family().is_some() && right.family().is_some() => return None,
        (Some(Text), None) | (None, Some(Text)) if matches!(right, Type::Literal(_)) || operator != '-' => return None,
        (Some(Number), Some(Number)) => wider(left.clone(), right),
        (Some(Moment), Some(Moment)) if operator == '-' => {
            if *left == Type::Date && *right == Type::Date {
                Type::INTEGER
            } else {
                Type::Interval
            }
        }
        (Some(Moment), Some(Number)) if adds && *left == Type::Date && is_day_count(right) => Type::Date,
        (Some(Number), Some(Moment)) if operator == '+' && *right == Type::Date && is_day_count(left) => Type::Date,
        (Some(Moment), Some(Interval | Time)) if adds => wider(left.clone(), &Type::TIMESTAMP),
        (Some(Interval | Time), Some(Moment)) if operator == '+' => wider(right.clone(), &Type::TIMESTAMP),
        (Some(Interval), Some(Interval)) if adds => Type::Interval,
        (Some(Interval), Some(Number)) | (Some(Number), Some(Interval)) if !adds => Type::Interval,
        (Some(Moment | Interval | Number | Bool | Uuid), Some(Moment | Interval | Number | Bool | Uuid)) => {
            return None;
        }
        (Some(Number), None) if matches!(right, Type::Literal(_) | Type::Null) => left.clone(),
        (None, Some(Number)) if matches!(left, Type::Literal(_) | Type::Null) => right.clone(),
        _ => Type::Unknown,
    })
}
