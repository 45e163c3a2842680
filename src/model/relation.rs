use std::fmt;

use serde::{Deserialize, Serialize};

use super::Dialect;

/// In bytes. No platform allows more than about half of it.
pub const LONGEST_NAME: usize = 2_000;

/// A dotted name such as `database.schema.table`, without quotes.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RelationName(pub Vec<String>);

impl RelationName {
    /// Reads a name as a person types it, with any platform's quotes.
    pub fn parse(text: &str) -> Self {
        let mut parts = Vec::new();
        let mut part = String::new();
        let mut closing = None;
        let mut chars = text.trim().chars().peekable();
        while let Some(c) = chars.next() {
            match (closing, c) {
                // BigQuery quotes a whole path at once.
                (None | Some('`'), '.') => parts.push(std::mem::take(&mut part)),
                (None, '"' | '`') if part.is_empty() => closing = Some(c),
                (None, '[') if part.is_empty() => closing = Some(']'),
                (Some(end), _) if c == end && chars.next_if_eq(&end).is_none() => closing = None,
                _ => part.push(c),
            }
        }
        parts.push(part);
        parts.retain(|part| !part.is_empty());
        Self(parts)
    }

    pub fn last(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }

    /// Everything before the last part.
    pub fn namespace(&self) -> &[String] {
        self.0.split_last().map_or(&[], |(_, namespace)| namespace)
    }

    /// Its last part and its schema, which may be empty, in lower case.
    pub fn ending(&self) -> (String, String) {
        (self.last().to_lowercase(), self.namespace().last().map(|schema| schema.to_lowercase()).unwrap_or_default())
    }

    /// Whether the two agree, but for case, in every part that both of them give.
    pub fn may_be(&self, other: &Self) -> bool {
        !self.0.is_empty() && !other.0.is_empty() && same_ending(&self.0, &other.0)
    }

    /// Whether the two are one name once the platform's default schema is filled in.
    pub fn is(&self, other: &Self, dialect: Option<Dialect>) -> bool {
        let (short, long) = if self.0.len() <= other.0.len() { (self, other) } else { (other, self) };
        let in_default_schema = || match (long.namespace().last(), dialect.and_then(Dialect::default_schema)) {
            (Some(schema), Some(default)) => same_name(schema, default),
            _ => true,
        };
        self.may_be(other) && (short.0.len() > 1 || in_default_schema())
    }

    /// This name with its trailing parts replaced, as a rename to `to` leaves it.
    pub fn renamed(&self, to: &Self) -> Self {
        let kept = self.0.len().saturating_sub(to.0.len());
        Self(self.0[..kept].iter().chain(&to.0).cloned().collect())
    }
}

/// Whether two lists of name parts agree from the end, as far as the shorter goes.
pub fn same_ending(a: &[String], b: &[String]) -> bool {
    a.iter().rev().zip(b.iter().rev()).all(|(a, b)| same_name(a, b))
}

/// Equality that ignores letter case.
pub fn same_name(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b) || (!a.is_ascii() && a.to_lowercase() == b.to_lowercase())
}

impl fmt::Display for RelationName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}
