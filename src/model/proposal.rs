use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{Asset, AssetKind, Change, Dialect, Gap, Location, Redeclared, RelationName};

/// A proposal as its author gave it. A plan keeps this, to judge it again before anything is written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Changes(Vec<Change>),
    Sql {
        scripts: Vec<Script>,
        dialect: Option<Dialect>,
    },
    /// The working tree against a git ref.
    Base(String),
    /// `head` is the commit that a plan was made for.
    PullRequest {
        number: u64,
        head: Option<String>,
    },
    /// What is left of a staged change. A rename here may find its new name taken by the twin.
    Contract(Vec<Change>),
}

impl Input {
    /// SQL that comes from no file.
    pub fn pasted(sql: String, dialect: Option<Dialect>) -> Self {
        Self::Sql { scripts: vec![Script { file: None, sql }], dialect }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Script {
    /// Relative to the project, where the SQL came from a file.
    pub file: Option<String>,
    pub sql: String,
}

/// What would be different afterwards.
#[derive(Clone, Debug, Default)]
pub struct Proposal {
    /// The net effect, under the names that held before.
    pub changes: Vec<Proposed>,
    /// Assets that it makes, or gives new code.
    pub definitions: Vec<Arc<Asset>>,
    /// The routines, triggers, keys and tests that it removes, by kind and by name or id.
    pub retired: Vec<(AssetKind, RelationName)>,
    /// For each routine that it defines, by its last name, the words that may be parameters.
    pub parameters: BTreeMap<String, Vec<String>>,
    /// The tables that lose a key, or come to require a column.
    pub redeclared: Vec<Redeclared>,
    /// The views and routines that it drops by name, even if it makes them again.
    pub dropped: Vec<Dropped>,
    /// The views that it replaces where they stand.
    pub replaced: Vec<RelationName>,
    /// The sequences and types whose names it frees.
    pub vacated: Vec<Vacated>,
    pub hazards: Vec<Hazard>,
    pub gaps: Vec<Gap>,
    /// Gaps that keep it from being safe, and do not block it.
    pub cautions: Vec<Gap>,
    pub dialect: Option<Dialect>,
    /// Its SQL, statement by statement.
    pub steps: Vec<Step>,
    /// Its migration files that are new, in order.
    pub scripts: Vec<Script>,
    /// The files that it consists of, each with its `text_digest`, or `None` if it is deleted.
    pub files: BTreeMap<String, Option<String>>,
}

impl Proposal {
    /// Whether it could matter to any consumer.
    pub fn needs_sources(&self) -> bool {
        let reshapes = !(self.changes.is_empty() && self.definitions.is_empty() && self.retired.is_empty());
        reshapes || !(self.hazards.is_empty() && self.redeclared.is_empty() && self.vacated.is_empty())
    }
}

#[derive(Clone, Debug)]
pub struct Dropped {
    pub kind: AssetKind,
    pub name: RelationName,
    /// How many a routine has, where the statement lists them.
    pub parameters: Option<usize>,
    pub cascades: bool,
    /// The views and routines that the proposal makes after this, each with its number of parameters.
    pub followed_by: Vec<(RelationName, usize)>,
}

/// What SQL names, and is neither a table nor a routine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Sequence,
    Type,
}

#[derive(Clone, Debug)]
pub struct Vacated {
    pub kind: ObjectKind,
    pub name: RelationName,
    /// `None` where it is dropped.
    pub renamed_to: Option<RelationName>,
}

#[derive(Clone, Debug)]
pub struct Proposed {
    pub change: Change,
    /// The table as DDL named it. `change.entity` is then matched against tables only.
    pub relation: Option<RelationName>,
    pub location: Option<Location>,
    /// The statement does nothing where its target is absent.
    pub if_exists: bool,
    /// The `USING` expression of a retype.
    pub conversion: Option<String>,
    /// An added column is `NOT NULL` and has no default.
    pub must_be_written: bool,
    /// A dbt model's table takes another name, while `ref()` goes on finding it.
    pub is_followed_by_refs: bool,
    /// The column that an added one is kept equal to, or that a renamed one merges into. Only our own stages have one.
    pub twin: Option<String>,
}

impl From<Change> for Proposed {
    fn from(change: Change) -> Self {
        Self {
            change,
            relation: None,
            location: None,
            if_exists: false,
            conversion: None,
            must_be_written: false,
            is_followed_by_refs: false,
            twin: None,
        }
    }
}

/// A statement, or one action of an `ALTER TABLE`.
#[derive(Clone, Debug)]
pub struct Step {
    pub sql: String,
    /// Its changes, where they say all that it does.
    pub changes: Vec<Change>,
    /// It only defines a view or a routine.
    pub is_definition: bool,
    /// It drops, renames or retypes something.
    pub reshapes: bool,
}

/// Something that a statement does besides changing the shape of a table.
#[derive(Clone, Debug)]
pub struct Hazard {
    pub kind: HazardKind,
    pub table: Option<RelationName>,
    pub location: Location,
}

#[derive(Clone, Debug, PartialEq)]
pub enum HazardKind {
    /// Every row goes, or a whole partition.
    EmptiesTable,
    DeletesRows,
    /// A lock is held while the table is scanned or rewritten, for this reason.
    HoldsLock(&'static str),
    NotNullWithoutDefault(String),
    /// Statements that still bind may fail or do something else, for this reason.
    ChangesBehaviour(&'static str),
    /// The database will not run the statement, for this reason.
    Refused(String),
    Cascade,
    MissingCommit,
}
