//! SQL types, as far as they decide whether a query binds and whether a conversion loses anything.

use std::{fmt, sync::Arc};

use super::name::Name;
use crate::model::Dialect;

/// Twice what BigQuery allows a whole table, counting the members of members.
const MOST_MEMBERS: usize = 20_000;
const DEEPEST: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Type {
    /// Fits everywhere, so that ignorance never raises an alarm.
    #[default]
    Unknown,
    Null,
    /// A string literal, which takes the type that its context asks for.
    Literal(Shape),
    Bool,
    /// Its size in bytes, and whether it is unsigned.
    Int(u8, bool),
    /// Precision and scale, if limited.
    Decimal(Option<(u16, u16)>),
    Float(u8),
    Text(TextType),
    Binary(Option<u32>),
    Date,
    /// With its digits of a second.
    Time(u8),
    Timestamp {
        zoned: bool,
        digits: u8,
    },
    Interval,
    Json,
    Uuid,
    Array(Arc<Type>),
    Struct(Arc<Vec<(Name, Type)>>),
    /// An enum, a domain or an extension's type.
    Other(Arc<str>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TextType {
    pub length: Option<u32>,
    pub padded: bool,
    /// SQL Server's `varchar`, which cannot hold all that `nvarchar` can.
    pub single_byte: bool,
}

/// What a string literal could be read as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Integer,
    Number,
    /// It has digits, as dates, times, intervals and UUIDs do.
    Digits,
    Words,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Bool,
    Number,
    Text,
    Binary,
    Moment,
    Time,
    Interval,
    Json,
    Uuid,
    Array,
    Struct,
}

/// What a retype does to the values that a column can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversion {
    Same,
    Widening,
    Narrowing,
    Incompatible,
    /// One of the types is not known.
    Unknown,
}

impl Shape {
    pub fn of(text: &str) -> Self {
        let text = text.trim();
        if text.parse::<i64>().is_ok() {
            Self::Integer
        } else if text.parse::<f64>().is_ok() {
            Self::Number
        } else if text.bytes().any(|byte| byte.is_ascii_digit()) || matches!(text, "now" | "today" | "epoch") {
            Self::Digits
        } else {
            Self::Words
        }
    }
}

impl Type {
    pub const TEXT: Self = Self::Text(TextType { length: None, padded: false, single_byte: false });
    pub const INTEGER: Self = Self::Int(4, false);
    pub const BIGINT: Self = Self::Int(8, false);
    pub const DOUBLE: Self = Self::Float(8);
    pub const NUMERIC: Self = Self::Decimal(None);
    pub const TIMESTAMP: Self = Self::Timestamp { zoned: false, digits: 6 };
    pub const TIMESTAMPTZ: Self = Self::Timestamp { zoned: true, digits: 6 };

    pub fn array_of(element: Self) -> Self {
        Self::Array(Arc::new(element)).bounded()
    }

    pub fn struct_of(members: impl Iterator<Item = (Name, Self)>) -> Self {
        Self::Struct(Arc::new(members.collect())).bounded()
    }

    /// Members are shared, so a few CTEs can build a type that would take years to walk. Such a type is not known.
    fn bounded(self) -> Self {
        let mut room = MOST_MEMBERS;
        if self.fits(&mut room, 0) { self } else { Self::Unknown }
    }

    fn fits(&self, room: &mut usize, depth: usize) -> bool {
        let mut holds = |inner: &Self| {
            *room > 0 && depth <= DEEPEST && {
                *room -= 1;
                inner.fits(room, depth + 1)
            }
        };
        match self {
            Self::Array(element) => holds(element),
            Self::Struct(members) => members.iter().all(|(_, member)| holds(member)),
            _ => true,
        }
    }

    pub fn family(&self) -> Option<Family> {
        Some(match self {
            Self::Unknown | Self::Null | Self::Literal(_) | Self::Other(_) => return None,
            Self::Bool => Family::Bool,
            Self::Int(..) | Self::Decimal(_) | Self::Float(_) => Family::Number,
            Self::Text(_) => Family::Text,
            Self::Binary(_) => Family::Binary,
            Self::Date | Self::Timestamp { .. } => Family::Moment,
            Self::Time(_) => Family::Time,
            Self::Interval => Family::Interval,
            Self::Json => Family::Json,
            Self::Uuid => Family::Uuid,
            Self::Array(_) => Family::Array,
            Self::Struct(_) => Family::Struct,
        })
    }

    pub fn element(&self) -> Self {
        match self {
            Self::Array(element) => Self::clone(element),
            _ => Self::Unknown,
        }
    }

    /// The digits before and after the point that an exact number can hold.
    fn digits(&self) -> Option<(u16, u16)> {
        match *self {
            Self::Int(bytes, unsigned) => {
                let bits = u32::from(bytes) * 8 - u32::from(!unsigned);
                Some(((f64::from(bits) * std::f64::consts::LOG10_2).ceil() as u16, 0))
            }
            Self::Decimal(Some((precision, scale))) => Some((precision.saturating_sub(scale), scale)),
            Self::Decimal(None) => Some((u16::MAX, u16::MAX)),
            _ => None,
        }
    }

    pub fn conversion_to(&self, to: &Self) -> Conversion {
        let fits = |from: Option<u32>, to: Option<u32>| to.is_none_or(|to| from.is_some_and(|from| from <= to));
        let widens = match (self, to) {
            (Self::Unknown | Self::Null | Self::Literal(_), _) | (_, Self::Unknown | Self::Null | Self::Literal(_)) => {
                return Conversion::Unknown;
            }
            _ if self == to => return Conversion::Same,
            (Self::Other(_), _) | (_, Self::Other(_)) => return Conversion::Incompatible,
            _ if self.family() != to.family() => return Conversion::Incompatible,
            (Self::Array(from), Self::Array(to)) => return from.conversion_to(to),
            (Self::Int(from, was_unsigned), Self::Int(to, unsigned)) => {
                if was_unsigned == unsigned {
                    from <= to
                } else {
                    *was_unsigned && from < to
                }
            }
            (Self::Float(from), Self::Float(to)) => from <= to,
            (Self::Int(..) | Self::Decimal(_), Self::Decimal(_)) => match (self.digits(), to.digits()) {
                (Some(from), Some(to)) => from.0 <= to.0 && from.1 <= to.1,
                _ => false,
            },
            (Self::Text(from), Self::Text(to)) => {
                fits(from.length, to.length) && !to.padded && (from.single_byte || !to.single_byte)
            }
            (Self::Binary(from), Self::Binary(to)) => fits(*from, *to),
            (Self::Time(from), Self::Time(to)) => from <= to,
            (Self::Timestamp { zoned: was, digits: from }, Self::Timestamp { zoned, digits: to }) => {
                if was != zoned {
                    return Conversion::Incompatible;
                }
                from <= to
            }
            // A date that becomes a timestamp loses nothing, but subtracts and prints differently.
            (Self::Date, _) | (Self::Struct(_), _) => return Conversion::Incompatible,
            _ => false,
        };
        if widens { Conversion::Widening } else { Conversion::Narrowing }
    }

    /// Reads a type as DDL or a catalog spells it.
    pub fn parse(text: &str, dialect: Option<Dialect>) -> Self {
        parse_nested(text.to_ascii_lowercase().trim(), dialect, 0)
    }
}

fn parse_nested(text: &str, dialect: Option<Dialect>, depth: usize) -> Type {
    let inner = |text: &str| parse_nested(text.trim(), dialect, depth + 1);
    let enclosed = |prefix: &str| {
        let rest = text.strip_prefix(prefix)?.trim_start();
        rest.strip_prefix(['<', '('])?.strip_suffix(['>', ')'])
    };
    if depth > DEEPEST {
        Type::Unknown
    } else if let Some(open) = text.rfind('[').filter(|&open| open > 0 && text.ends_with(']')) {
        Type::array_of(inner(&text[..open]))
    } else if let Some(element) = enclosed("array").or_else(|| text.strip_suffix(" array")) {
        Type::array_of(inner(element))
    } else if let Some(fields) = enclosed("struct") {
        let field = |field: &str| {
            let field = field.trim();
            let quote = field.chars().next().filter(|c| matches!(c, '`' | '"'));
            let (name, rest) = match quote {
                Some(quote) => field[1..].split_once(quote)?,
                None => field.split_once([' ', ':'])?,
            };
            Some((Name::new(name), inner(rest.trim_start_matches([' ', ':']))))
        };
        let fields: Option<Vec<_>> = split_fields(fields).into_iter().map(field).collect();
        fields.map_or(Type::Unknown, |fields| Type::Struct(Arc::new(fields)))
    } else {
        parse_scalar(text, dialect)
    }
}

fn split_fields(text: &str) -> Vec<&str> {
    let mut depth = 0;
    text.split(|c| {
        depth += i32::from(matches!(c, '<' | '(')) - i32::from(matches!(c, '>' | ')'));
        c == ',' && depth == 0
    })
    .collect()
}

fn parse_scalar(text: &str, dialect: Option<Dialect>) -> Type {
    use Dialect::*;
    let (head, rest) = text.split_once('(').unwrap_or((text, ""));
    let (arguments, tail) = rest.split_once(')').unwrap_or((rest, ""));
    let mut numbers = arguments.split(',').map(|number| number.trim().parse::<u32>().ok());
    let (first, second) = (numbers.next().flatten(), numbers.next().flatten());
    let mut words = head.split_whitespace().chain(tail.split_whitespace());
    let word = words.next().unwrap_or_default().trim_start_matches("pg_catalog.").trim_matches(['"', '[', ']']);
    let rest: Vec<_> = words.collect();
    let has = |word| rest.contains(&word);
    let on = |wanted| dialect == Some(wanted);

    let int = |bytes| match dialect {
        Some(Snowflake) => Type::Decimal(Some((38, 0))),
        Some(BigQuery) => Type::BIGINT,
        _ => Type::Int(bytes, has("unsigned") || (bytes == 1 && on(MsSql))),
    };
    let text_of = |length, padded| {
        let single_byte = on(MsSql) && !word.starts_with('n');
        Type::Text(TextType { length, padded: padded && !on(Snowflake) && !on(DuckDb), single_byte })
    };
    let digits = |default| first.map_or(default, |digits| digits.min(9) as u8);
    let timestamp = |zoned| {
        let default = match dialect {
            Some(MySql) => 0,
            Some(MsSql) => 7,
            Some(Snowflake) => 9,
            _ => 6,
        };
        Type::Timestamp { zoned, digits: digits(default) }
    };
    match word {
        "" | "user-defined" | "null" | "unknown" | "record" | "struct" => Type::Unknown,
        "bool" | "boolean" => Type::Bool,
        "bit" if on(MsSql) => Type::Int(1, true),
        "tinyint" | "byteint" | "int1" | "byte" => int(1),
        "smallint" | "int2" | "short" | "smallserial" => int(2),
        "mediumint" => int(3),
        "int" | "integer" | "int4" | "serial" | "int32" => int(4),
        "bigint" | "int8" | "int64" | "long" | "bigserial" | "signed" => int(8),
        "hugeint" => int(16),
        "utinyint" => Type::Int(1, true),
        "usmallint" => Type::Int(2, true),
        "uinteger" => Type::Int(4, true),
        "ubigint" | "unsigned" => Type::Int(8, true),
        "money" if on(MsSql) => Type::Decimal(Some((19, 4))),
        "numeric" | "decimal" | "dec" | "number" | "bignumeric" | "bigdecimal" => {
            let small = |number: u32| number.min(1000) as u16;
            Type::Decimal(first.map(|precision| (small(precision), second.map_or(0, small))).or(match dialect {
                Some(BigQuery) if word.starts_with("big") => Some((76, 38)),
                Some(BigQuery) => Some((38, 9)),
                Some(Snowflake) => Some((38, 0)),
                Some(MySql | Databricks) => Some((10, 0)),
                Some(MsSql | Redshift) => Some((18, 0)),
                Some(DuckDb) => Some((18, 3)),
                Some(Postgres) | None => None,
            }))
        }
        "real" | "float4" if !on(Snowflake) && !on(MySql) => Type::Float(4),
        "float" if first.is_some_and(|bits| bits <= 24) || on(MySql) || on(Databricks) || on(DuckDb) => Type::Float(4),
        "real" | "float4" | "float" | "float8" | "float64" | "double" => Type::DOUBLE,
        "varchar" | "nvarchar" | "varchar2" | "text" | "string" | "char" | "character" if on(DuckDb) => Type::TEXT,
        "character" | "char" | "nchar" | "bpchar" if !has("varying") => text_of(first.or(Some(1)), true),
        "varchar" | "nvarchar" if on(MsSql) && arguments.is_empty() => text_of(Some(1), false),
        "varchar" | "text" | "character" if on(Redshift) && arguments.is_empty() => text_of(Some(256), false),
        "tinytext" => text_of(Some(255), false),
        "text" if on(MySql) => text_of(Some(65_535), false),
        "mediumtext" => text_of(Some(16_777_215), false),
        "character" | "char" | "nchar" | "varchar" | "nvarchar" | "varchar2" | "text" | "ntext" | "longtext"
        | "string" | "sysname" => text_of(first, false),
        "bytea" | "blob" | "longblob" | "bytes" | "binary" | "varbinary" | "varbyte" => Type::Binary(first),
        "date" => Type::Date,
        "time" | "timetz" => Type::Time(digits(6)),
        "timestamp" => timestamp(has("with") || on(BigQuery) || on(Databricks) || on(MySql)),
        "datetime" if on(MsSql) => Type::Timestamp { zoned: false, digits: 3 },
        "datetime" | "datetime2" | "timestamp_ntz" => timestamp(false),
        "timestamptz" | "timestamp_tz" | "timestamp_ltz" | "datetimeoffset" => timestamp(true),
        "interval" => Type::Interval,
        "jsonb" => Type::Json,
        // PostgreSQL's `json` has fewer operators than `jsonb`, so moving between them is a change.
        "json" if !on(Postgres) => Type::Json,
        "uuid" | "uniqueidentifier" => Type::Uuid,
        "array" => Type::array_of(Type::Unknown),
        _ => Type::Other(text.into()),
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Array(element) => return write!(f, "{element}[]"),
            Self::Decimal(Some((precision, scale))) => return write!(f, "numeric({precision},{scale})"),
            Self::Text(TextType { length: Some(length), padded, .. }) => {
                return write!(f, "{}({length})", if *padded { "char" } else { "varchar" });
            }
            Self::Unknown => "an unknown type",
            Self::Null => "null",
            Self::Literal(_) => "a text literal",
            Self::Bool => "boolean",
            Self::Int(1, _) => "tinyint",
            Self::Int(2, _) => "smallint",
            Self::Int(3 | 4, _) => "integer",
            Self::Int(..) => "bigint",
            Self::Decimal(None) => "numeric",
            Self::Float(4) => "real",
            Self::Float(_) => "double precision",
            Self::Text(_) => "text",
            Self::Binary(_) => "binary",
            Self::Date => "date",
            Self::Time(_) => "time",
            Self::Timestamp { zoned: true, .. } => "timestamptz",
            Self::Timestamp { .. } => "timestamp",
            Self::Interval => "interval",
            Self::Json => "json",
            Self::Uuid => "uuid",
            Self::Struct(_) => "struct",
            Self::Other(name) => name,
        })
    }
}
