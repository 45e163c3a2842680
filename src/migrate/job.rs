//! Which of a report's changes are made with DDL, and under which names.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::{model::*, sql::identifier};

/// One change to one stored table, with all that its SQL is written from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub change: Change,
    pub dialect: Dialect,
    /// The table's name when this job runs, which an earlier job may have changed.
    pub table: RelationName,
    /// The column's type before the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data_type: Option<String>,
    /// The `USING` of a retype, where it does more than cast.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversion: Option<String>,
    #[serde(skip)]
    pub is_widening: bool,
    /// The author's statement for an added column, which may have a default or a key.
    #[serde(skip)]
    pub statement: Option<String>,
}

pub fn jobs(report: &Report, proposal: &Proposal, notes: &mut Vec<String>) -> Vec<Job> {
    let found: FxHashSet<_> = report.subjects.iter().map(|own| (&own.change.entity, own.change.kind)).collect();
    let is_found = |change: &Change| found.contains(&(&change.entity, change.kind));
    // Collected backwards, so that the first of each stays.
    let renames = report.subjects.iter().rev().filter(|subject| subject.change.kind == ChangeKind::RenameTable);
    let renames: FxHashMap<_, _> = renames.map(|subject| (&subject.id, subject.change.to())).collect();
    let additions = proposal.steps.iter().rev().filter_map(|step| match &step.changes[..] {
        [only] if only.kind == ChangeKind::AddColumn => Some((purpose(only), &step.sql)),
        _ => None,
    });
    let additions: FxHashMap<_, _> = additions.collect();
    for change in report.changes.iter().filter(|change| !is_found(change) && proposal.steps.is_empty()) {
        notes.push(format!("There is no SQL to {change}: the gaps say why it was not found."));
    }
    let (mut jobs, mut taken) = (Vec::new(), FxHashSet::default());
    for subject in report.subjects.iter().filter(|subject| matches!(subject.kind, AssetKind::Table | AssetKind::Source))
    {
        let Subject { change, name, .. } = subject;
        let (Some(dialect), Some(table), false) =
            (subject.dialect, &subject.relation, change.kind == ChangeKind::ChangeLogic)
        else {
            notes.push(format!(
                "This plan has no SQL for {name}: Shearpin does not write SQL for its platform, or for that change."
            ));
            continue;
        };
        if change.column.is_some() && !taken.insert((&subject.id, &change.column)) {
            notes.push(format!(
                "There is no SQL to {}: a column takes one change at a time, so plan it once the first has shipped.",
                subject.describe()
            ));
            continue;
        }
        let renamed = renames.get(&subject.id).filter(|_| change.kind != ChangeKind::RenameTable);
        let table = renamed.map_or(table.clone(), |to| table.renamed(&RelationName::parse(to)));
        let Subject { data_type, conversion, is_widening, .. } = subject.clone();
        let statement = additions.get(&purpose(change)).map(|&sql| sql.clone());
        jobs.push(Job { change: change.clone(), dialect, table, data_type, conversion, is_widening, statement });
    }
    jobs
}

/// What a job has in common with the statement that it stands for.
pub fn purpose(change: &Change) -> (ChangeKind, &str, String) {
    (change.kind, &change.entity, change.column().to_lowercase())
}

impl Job {
    pub fn describe(&self) -> String {
        self.change.describe(self.table.last())
    }

    /// The name that does not mean the real column until the contract step.
    pub fn unsettled_column(&self) -> Option<&str> {
        match self.change.kind {
            ChangeKind::RenameColumn => Some(self.change.to()),
            ChangeKind::ChangeType | ChangeKind::DropColumn => Some(self.change.column()),
            _ => None,
        }
    }

    /// The column's old type, where a source gives one that can be written into SQL.
    pub fn old_type(&self) -> Option<&str> {
        let old = self.data_type.as_deref().filter(|old| crate::sql::check_type(old, Some(self.dialect)).is_ok())?;
        // `serial` is a type only in CREATE TABLE.
        let serials = [("smallserial", "smallint"), ("serial", "integer"), ("bigserial", "bigint")];
        Some(serials.iter().find(|(serial, _)| old.eq_ignore_ascii_case(serial)).map_or(old, |(_, integer)| integer))
    }

    pub fn quoted(&self, name: &str) -> String {
        identifier(name, self.dialect)
    }

    /// A name for something that the migration makes, within the platform's limit and distinct even when it is cut.
    pub fn helper(&self, parts: &[&str]) -> String {
        let (name, longest) = (parts.join("_"), self.dialect.longest_name());
        if name.len() <= longest {
            name
        } else {
            format!("{}_{}", &name[..name.floor_char_boundary(longest - 9)], &sha256(&name)[..8])
        }
    }

    /// Something that the migration makes in the table's schema.
    pub fn beside(&self, suffix: &str) -> RelationName {
        let parts: Vec<_> =
            ["shearpin", self.table.last()].into_iter().chain(self.change.column.as_deref()).chain([suffix]).collect();
        self.table.renamed(&RelationName(vec![self.helper(&parts)]))
    }

    /// A table's name as a statement spells it. Most platforms cannot name another database there.
    pub fn qualified(&self, name: &RelationName) -> String {
        let most =
            if matches!(self.dialect, Dialect::Snowflake | Dialect::BigQuery | Dialect::Databricks) { 3 } else { 2 };
        // Catalogs write Snowflake's names in lower case, and a name with no quotes finds them.
        let is_folded = |part: &str| {
            self.dialect == Dialect::Snowflake
                && part.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
        };
        let spelt =
            |part: &String| self.quoted(&if is_folded(part) { part.to_ascii_uppercase() } else { part.clone() });
        name.0[name.0.len().saturating_sub(most)..].iter().map(spelt).collect::<Vec<_>>().join(".")
    }
}
