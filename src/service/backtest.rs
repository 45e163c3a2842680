//! Runs the gate over past commits, so that a team can see its noise before turning it on.

use anyhow::{Context, Result};

use super::{Progress, Service};
use crate::{model::*, tree::Git};

impl Service {
    pub async fn backtest(&self, branch: &str, most: usize, progress: Progress<'_>) -> Result<Backtest> {
        let root = &self.settings.root;
        let git = Git::around(root)
            .with_context(|| format!("{} is not in a git repository, so it has no past", root.display()))?;
        let (commits, mut judged) = (git.commits(branch, most)?, Vec::new());
        for (done, commit) in (1..).zip(&commits) {
            let (verdict, passes, title, reasons) = match self.judge_commit(&git, commit).await {
                Ok(None) => (None, true, String::new(), Vec::new()),
                Ok(Some(report)) => (Some(report.verdict), report.passes, report.title(), self.reasons(&report)),
                // The gate would have failed on it too.
                Err(error) => {
                    let reason = Reason { rule: "not-judged".into(), reason: format!("{error:#}") };
                    (Some(Verdict::Unknown), false, String::new(), vec![reason])
                }
            };
            let (id, day, subject) = (commit.id.clone(), commit.day.clone(), commit.subject.clone());
            judged.extend(verdict.map(|verdict| PastCommit {
                commit: id,
                day,
                subject,
                verdict,
                passes,
                title,
                reasons,
            }));
            progress(done, commits.len());
        }
        Ok(Backtest { commits_read: commits.len(), leaves_out_datahub: self.datahub.is_some(), judged })
    }

    /// The findings that block. The gaps say more than the finding that counts them.
    fn reasons(&self, report: &Report) -> Vec<Reason> {
        let blocks = |finding: &&Finding| finding.waived.is_none() && finding.level >= self.settings.policy.fail_on;
        let reasons = report.findings.iter().filter(blocks).flat_map(|finding| {
            let gaps = report.gaps.iter().filter(|_| finding.rule == "missing-evidence").map(|gap| &gap.message);
            let words = Some(gaps.collect::<Vec<_>>()).filter(|gaps| !gaps.is_empty()).unwrap_or(vec![&finding.reason]);
            words.into_iter().map(|reason| Reason { rule: finding.rule.clone(), reason: reason.clone() })
        });
        reasons.collect()
    }
}
