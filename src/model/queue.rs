//! Analyses and plans as the people who decide on them see them.

use super::{Verdict, Write, named};

named! {
    /// Where an entry of the queue stands.
    pub enum Phase {
        /// A person has been asked.
        Waiting = "waiting",
        Approved = "approved",
        Written = "written",
        Rejected = "rejected",
        /// Nobody has asked for its writes.
        Planned = "planned",
        /// Its change has a later plan, or its pull request has moved on.
        Replaced = "replaced",
        /// A report with no plan.
        Analysis = "analysis",
    }
}

pub const REPLACED: &str = "this plan is out of date; open the latest one of its change, or ask for this one again";

#[derive(Clone, Debug)]
pub struct Listing {
    /// The plan's, or else the report's.
    pub id: String,
    pub report_id: String,
    pub title: String,
    pub verdict: Verdict,
    /// Its consumers, counted.
    pub summary: String,
    pub repository: String,
    /// The repository, or else the name of the project's folder.
    pub place: String,
    pub project: String,
    pub phase: Phase,
    pub listed_at: i64,
}

#[derive(Clone, Debug, Default)]
pub struct QueueFilter {
    pub place: Option<String>,
    pub verdict: Option<Verdict>,
    pub phase: Option<Phase>,
    /// How many entries earlier pages held.
    pub offset: u32,
}

/// One write of a plan, and how far it has come.
#[derive(Clone, Debug)]
pub struct Item {
    pub write: Write,
    pub state: ItemState,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ItemState {
    Open,
    /// By these people, and not written yet.
    Approved(String),
    /// With the link or URN of what was made.
    Written(String),
    /// It was tried, and this went wrong.
    Failed(String),
    /// The plan was made with this service not connected.
    Unconnected(&'static str),
}

impl Item {
    pub fn can_be_approved(&self) -> bool {
        !matches!(self.state, ItemState::Written(_) | ItemState::Unconnected(_))
    }
}
