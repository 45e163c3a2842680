//! A pull request, and what Shearpin remembers of it in its own comment, since a CI runner remembers nothing.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Effect, GapKind, Report, Verdict, digest, sha256};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PullState {
    Open,
    Merged,
    Closed,
}

#[derive(Clone, Debug)]
pub struct Pull {
    pub number: u64,
    pub url: String,
    pub state: PullState,
    pub author: u64,
    pub author_login: String,
    pub head: String,
    pub branch: String,
    /// Its branch is in another repository, where nothing can be pushed.
    pub is_fork: bool,
    pub base_branch: String,
    /// The base branch's commit as of the last push, and so from before a merge.
    pub base: String,
    pub default_branch: String,
    pub changed_files: usize,
    /// The folder that the run was pointed at. Each project in a repository has its own status, comment and fix.
    pub project: String,
}

const FIX_BRANCH: &str = "shearpin/pr-";

impl Pull {
    pub fn fix_branch(&self) -> String {
        format!("{FIX_BRANCH}{}{}", self.number, self.project_mark())
    }

    /// Empty for the repository's root, and fit for a branch's name otherwise.
    pub fn project_mark(&self) -> String {
        if self.project.is_empty() { String::new() } else { digest("", 8, &self.project) }
    }

    /// A status belongs to a commit, so one for another base or project must not take the place of this one.
    pub fn status_context(&self) -> String {
        let base =
            if self.base_branch == self.default_branch { String::new() } else { format!("/{}", self.base_branch) };
        let project = self.project.strip_suffix('/').map(|folder| format!(" ({folder})")).unwrap_or_default();
        format!("shearpin{base}{project}")
    }

    /// The pull request that this one's branch is named as the fix of.
    pub fn fixes(&self) -> Option<u64> {
        self.branch.strip_prefix(FIX_BRANCH)?.split('-').next()?.parse().ok().filter(|_| !self.is_fork)
    }
}

/// The harm that a report shows, small enough to keep in a comment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Harm {
    /// A digest of the pull request's data files.
    pub files: String,
    /// A source had failed, so the victims were not all known.
    pub is_blind: bool,
    /// A short hash for each victim, gap and blocking rule.
    pub marks: BTreeSet<String>,
}

/// Past this many, one mark stands for the exact set.
const MOST_MARKS: usize = 500;

impl Harm {
    pub fn of(report: &Report, files: String) -> Self {
        let victims = report.impacts.iter().flat_map(|impact| {
            // The local id, since the URN is known only while DataHub is up.
            let ids = std::iter::once(&impact.id).chain(&impact.aliases);
            let id = ids.min_by_key(|id| (id.starts_with("urn:"), *id)).unwrap_or(&impact.id);
            let stops = matches!(impact.effect, Effect::Broken | Effect::Stalled).then(|| format!("stops {id}"));
            stops.into_iter().chain([format!("touches {id}")])
        });
        let (failed, gaps): (Vec<_>, Vec<_>) = report.gaps.iter().partition(|gap| gap.kind == GapKind::SourceFailed);
        // Nothing says what lies behind a gap, so it is accepted only for the files as they are.
        let gaps = gaps.into_iter().map(|gap| format!("{} {files}", gap.kind));
        let rules = report.findings.iter().filter(|finding| finding.level > Verdict::Unknown);
        let mut marks: BTreeSet<_> = victims
            .chain(gaps)
            .chain(rules.map(|finding| finding.rule.clone()))
            .map(|mark| sha256(mark)[..10].to_owned())
            .collect();
        if marks.len() > MOST_MARKS {
            marks = [sha256(marks.into_iter().collect::<String>())].into();
        }
        Self { files, is_blind: !failed.is_empty(), marks }
    }

    /// Whether someone who accepted this has also accepted `now`.
    pub fn covers(&self, now: &Self) -> bool {
        let is_same_change = self.files == now.files;
        (self.is_blind && is_same_change) || (now.marks.is_subset(&self.marks) && (is_same_change || !now.is_blind))
    }
}

/// Something that the comment shows, and from when. An answer to it counts only if it came later.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shown<T> {
    pub value: T,
    /// `None` while that is the time of the comment's last edit.
    pub since: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memo {
    pub harm: Shown<Harm>,
    pub plan_id: Shown<String>,
    /// The id of the comment that accepted a harm, and that harm.
    pub accepted: Option<(u64, Harm)>,
    /// The assets that may hold this pull request's tags.
    pub tagged: BTreeSet<String>,
    /// It is closed, and nothing is left to write.
    pub is_settled: bool,
}

/// An approver's word that a break is intended.
#[derive(Clone, Debug)]
pub struct Acceptance {
    pub comment: u64,
    pub by: String,
    pub reason: String,
    pub harm: Harm,
}

impl Acceptance {
    /// Lets a report pass. Its verdict and findings stay as they are.
    pub fn apply(&self, report: &mut Report, fail_on: Verdict) {
        report.passes = true;
        for finding in report.findings.iter_mut().filter(|finding| finding.level >= fail_on) {
            finding.waived.get_or_insert_with(|| format!("accepted by {}: {}", self.by, self.reason));
        }
    }
}
