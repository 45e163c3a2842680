//! What the gate would have said of past commits.

use serde::Serialize;

use super::Verdict;

#[derive(Serialize)]
pub struct Backtest {
    pub commits_read: usize,
    /// Those that change data and were not judged, since git held none of today's sources then.
    pub before_sources: usize,
    /// DataHub is configured, and was not asked, since it knows only the present.
    pub leaves_out_datahub: bool,
    /// Those that change data, newest first.
    pub judged: Vec<PastCommit>,
}

#[derive(Serialize)]
pub struct PastCommit {
    pub commit: String,
    pub day: String,
    pub subject: String,
    pub verdict: Verdict,
    pub passes: bool,
    /// Its changes in one line.
    pub title: String,
    /// Why it is blocked.
    pub reasons: Vec<Reason>,
}

#[derive(Serialize)]
pub struct Reason {
    pub rule: String,
    pub reason: String,
}
