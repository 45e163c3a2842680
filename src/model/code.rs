use super::{Dialect, RelationName};

/// The SQL that makes an asset a consumer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Code {
    pub sql: String,
    /// `None` on a platform whose dialect is not one of ours.
    pub dialect: Option<Dialect>,
    pub kind: CodeKind,
    /// The file that holds `sql`.
    pub file: Option<String>,
    /// How many lines of `file` come before `sql`.
    pub lines_before: u32,
    /// `sql` was put together from settings in `file`, so its lines are nowhere.
    pub is_assembled: bool,
    /// The file that a person edits, where `sql` was generated from it.
    pub template: Option<Template>,
    /// Names given to the outputs outside the query, as in `CREATE VIEW v (a, b)`.
    pub output_names: Vec<String>,
    /// Outputs that `ALTER VIEW` has renamed since, in order.
    pub renamed_outputs: Vec<(String, String)>,
    /// It is in another language, and any SQL is in its strings.
    pub is_foreign: bool,
    /// How many a routine has, where that tells it from another of its name.
    pub parameters: usize,
    /// How many arguments a call may pass, where the routine's heading says.
    pub arguments: Option<std::ops::RangeInclusive<usize>>,
    /// The columns that a function's heading says that it returns.
    pub returns: Vec<String>,
    /// The tables that a trigger's `NEW` and `OLD` stand for.
    pub trigger_tables: Vec<RelationName>,
    /// What a stored view saw when it was made, where later migrations have changed that.
    pub pins: Vec<Pin>,
    /// A catalog's SQL names tables in the catalog's own terms, so only its recorded parents can be meant.
    pub reads_recorded_parents_only: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum CodeKind {
    /// One query that is bound afresh on each run, as a dbt model is.
    #[default]
    Query,
    /// One query stored in the database, under that platform's rules for views.
    View,
    /// Any number of statements, with or without procedural code around them.
    Script,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Template {
    pub file: String,
    pub text: String,
    /// Its Jinja asks the warehouse for columns or rows, so it may render differently after a change.
    pub reads_warehouse: bool,
    /// The code of the macros that it calls, where it reads the warehouse.
    pub macros: Vec<std::sync::Arc<str>>,
    /// Text of branches that run only on incremental builds and that `sql` lacks.
    pub unrendered: String,
}

/// A table as a view saw it.
#[derive(Clone, Debug, PartialEq)]
pub struct Pin {
    pub name_then: RelationName,
    pub name_now: RelationName,
    /// Each column's name then and now, where they were all known.
    pub columns: Option<Vec<(String, String)>>,
}
