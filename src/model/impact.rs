use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AssetKind, named};

named! {
    /// Worst first. A consumer that is unaffected has no impact.
    pub enum Effect {
        Broken = "broken",
        Stalled = "stalled",
        Unknown = "unknown",
        Altered = "altered",
    }
}

named! {
    /// Strongest first.
    pub enum Evidence {
        Sql = "sql",
        ColumnLineage = "column_lineage",
        TableLineage = "table_lineage",
    }
}

named! {
    pub enum Criticality {
        Critical = "critical",
        Normal = "normal",
    }
}

named! {
    pub enum Clause {
        Select = "select",
        From = "from",
        Join = "join",
        Where = "where",
        GroupBy = "group by",
        Having = "having",
        Qualify = "qualify",
        Window = "window",
        OrderBy = "order by",
        SetOperation = "set operation",
        Insert = "insert",
        Update = "update",
        Config = "config",
        Lineage = "lineage",
        Unread = "unread",
    }
}

named! {
    /// What a consumer does with a column.
    pub enum UseKind {
        Read = "read",
        Star = "star",
        Join = "join",
        Filter = "filter",
        Cast = "cast",
        Convert = "convert",
        Write = "write",
        DynamicSql = "dynamic_sql",
    }
}

named! {
    pub enum Confidence {
        Low = "low",
        Medium = "medium",
        High = "high",
    }
}

/// What a change does to one consumer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Impact {
    pub id: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    pub name: String,
    #[serde(rename = "type")]
    pub kind: AssetKind,
    pub effect: Effect,
    pub reason: String,
    pub evidence: Evidence,
    pub criticality: Criticality,
    pub hops: u32,
    /// The id of the parent through which the change arrives.
    pub via: String,
    pub owners: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(skip)]
    pub properties: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub loses_columns: Vec<String>,
    pub uses: Vec<Use>,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub uses_omitted: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Use {
    /// `*` where it is every column, or the table itself.
    pub column: String,
    pub clause: Clause,
    pub kind: UseKind,
    pub confidence: Confidence,
    #[serde(flatten)]
    pub location: Location,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Location {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The text of that line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// Where in `code` the name starts, in characters from 0.
    #[serde(skip)]
    pub offset: Option<u32>,
    /// How many characters of the line come before `code`.
    #[serde(skip)]
    pub indent: u32,
}

impl Location {
    /// The place between `before` and `after`, which make up line `line` of `file`.
    pub fn new(file: Option<&str>, line: u32, before: &str, after: &str) -> Self {
        const WIDTH: usize = 120;
        // A whole script may be on one line, so only what is near is looked at.
        let before = &before[before.floor_char_boundary(before.len().saturating_sub(WIDTH * 8))..];
        let (offset, indent) = (before.chars().count(), before.chars().take_while(|c| c.is_whitespace()).count());
        let start = if offset - indent > WIDTH * 2 / 3 { offset - WIDTH / 3 } else { indent };
        let code: String = before.chars().skip(start).chain(after.chars()).take(WIDTH).collect();
        Self {
            file: file.map(str::to_owned),
            line: Some(line),
            code: Some(code.trim_end().to_owned()),
            offset: u32::try_from(offset - start).ok(),
            indent: if start == indent { indent.min(WIDTH) as u32 } else { 0 },
        }
    }

    /// `file:line`, or as much of it as is known.
    pub fn place(&self) -> Option<String> {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => Some(format!("{file}:{line}")),
            (Some(file), None) => Some(file.clone()),
            (None, Some(line)) => Some(format!("line {line}")),
            (None, None) => None,
        }
    }
}

pub fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Impact {
    pub fn is_broken_or_critical(&self) -> bool {
        self.effect == Effect::Broken || self.criticality == Criticality::Critical
    }

    /// ` at file:line`, to follow its name in a sentence. Empty where its first use has no place.
    pub fn at_first_use(&self) -> String {
        let place = self.uses.first().and_then(|used| used.location.place());
        place.map(|place| format!(" at {place}")).unwrap_or_default()
    }
}
