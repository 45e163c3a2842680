use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AssetKind, BlindSpot, Change, Confidence, Criticality, Dialect, Effect, Exposure, History, Impact, Location,
    RelationName, digest, named,
};

named! {
    /// Best first, so that the worst is the maximum.
    pub enum Verdict {
        Safe = "safe",
        Risky = "risky",
        Unknown = "unknown",
        Breaking = "breaking",
        Critical = "critical",
    }
}

named! {
    pub enum GapKind {
        SourceFailed = "source_failed",
        UnreadSql = "unread_sql",
        Unresolved = "unresolved",
        Ambiguous = "ambiguous",
        Stale = "stale",
        NoSource = "no_source",
    }
}

/// Something that could not be established.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gap {
    pub kind: GapKind,
    pub message: String,
    #[serde(flatten)]
    #[schemars(skip)]
    pub location: Location,
}

impl Gap {
    pub fn new(kind: GapKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), location: Location::default() }
    }

    pub fn at(self, location: Location) -> Self {
        Self { location, ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub rule: String,
    /// The verdict that this finding alone would give.
    pub level: Verdict,
    pub reason: String,
    pub advice: String,
    #[serde(flatten)]
    #[schemars(skip)]
    pub location: Location,
    /// The waiver that keeps it from blocking.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waived: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    pub broken: usize,
    pub stalled: usize,
    pub unknown: usize,
    pub altered: usize,
    /// Consumers below the change that it does not reach.
    pub unaffected: usize,
    /// Critical consumers among those that are affected.
    pub critical: usize,
}

impl Counts {
    pub fn of<'i>(impacts: impl Iterator<Item = &'i Impact> + Clone, unaffected: usize) -> Self {
        let with = |effect| impacts.clone().filter(|impact| impact.effect == effect).count();
        Self {
            broken: with(Effect::Broken),
            stalled: with(Effect::Stalled),
            unknown: with(Effect::Unknown),
            altered: with(Effect::Altered),
            unaffected,
            critical: impacts.clone().filter(|impact| impact.criticality == Criticality::Critical).count(),
        }
    }
}

/// A change with the asset that it was found to mean.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    /// With the column spelt as the asset spells it.
    pub change: Change,
    pub id: String,
    pub aliases: Vec<String>,
    pub name: String,
    pub kind: AssetKind,
    pub dialect: Option<Dialect>,
    pub relation: Option<RelationName>,
    pub file: Option<String>,
    pub owners: Vec<String>,
    /// The column's type before the change.
    pub data_type: Option<String>,
    /// Tags and terms on the column.
    pub column_tags: Vec<String>,
    /// The URNs of the DataHub tags among them that mark personal data. Only a plan has these.
    pub personal_tags: Vec<String>,
    /// The `USING` of a retype, where it does more than cast.
    pub conversion: Option<String>,
    /// A retype that every value survives.
    pub is_widening: bool,
    /// Where the proposal makes the change.
    pub location: Location,
}

impl Subject {
    pub fn describe(&self) -> String {
        self.change.describe(&self.name)
    }
}

/// The whole judgement of one proposal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub verdict: Verdict,
    pub passes: bool,
    pub confidence: Confidence,
    /// Why the confidence is not higher.
    pub limits: Vec<String>,
    pub changes: Vec<Change>,
    pub subjects: Vec<Subject>,
    pub counts: Counts,
    pub findings: Vec<Finding>,
    pub gaps: Vec<Gap>,
    /// Worst first.
    pub impacts: Vec<Impact>,
    pub exposure: Vec<Exposure>,
    pub blind_spots: Vec<BlindSpot>,
    /// It changes from day to day, so no plan holds any of it.
    pub history: Vec<History>,
}

impl Report {
    /// Names the change, however its assets were spelt and whatever order its parts came in.
    pub fn change_key(&self) -> String {
        let mut parts: Vec<_> = self
            .changes
            .iter()
            .map(|change| {
                let subject = self.subjects.iter().find(|subject| subject.change.entity == change.entity);
                let entity = subject.map_or(&change.entity, |subject| &subject.id);
                format!("{} {entity} {} {}", change.kind, change.column(), change.to()).to_lowercase()
            })
            .collect();
        parts.sort_unstable();
        digest("change", 12, &parts)
    }

    /// The critical consumers, and then the others, each worst first.
    pub fn critical_first(&self) -> Vec<&Impact> {
        let mut impacts: Vec<_> = self.impacts.iter().collect();
        impacts.sort_by_key(|impact| impact.criticality);
        impacts
    }

    /// The owners of the changed assets, and of the broken or critical consumers. One may come several times.
    pub fn owners_to_ask(&self) -> impl Iterator<Item = &String> {
        let hurt = self.impacts.iter().filter(|impact| impact.is_broken_or_critical());
        self.subjects.iter().flat_map(|subject| &subject.owners).chain(hurt.flat_map(|impact| &impact.owners))
    }

    /// The changes in one line.
    pub fn title(&self) -> String {
        let first =
            self.subjects.first().map(Subject::describe).or_else(|| self.changes.first().map(Change::to_string));
        match (first, self.changes.len()) {
            (None, _) if self.gaps.is_empty() && self.findings.is_empty() && self.impacts.is_empty() => {
                "no change to a table or model".to_owned()
            }
            (None, _) => {
                let places =
                    self.gaps.iter().map(|gap| &gap.location).chain(self.findings.iter().map(|own| &own.location));
                let file = places.into_iter().find_map(|location| location.file.as_ref());
                file.map_or("a change to something other than a column".to_owned(), |file| {
                    format!("a change that concerns {file}")
                })
            }
            (Some(first), ..=1) => first,
            (Some(first), count) => format!("{first}, and {} more", count - 1),
        }
    }
}
