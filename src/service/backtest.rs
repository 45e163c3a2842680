//! Runs the gate over past commits, so that a team can see its noise before turning it on.

use anyhow::{Context, Result};
use indexmap::IndexSet;

use super::{Progress, Service, checkout::Past};
use crate::{model::*, tree::Git};

impl Service {
    pub async fn backtest(&self, branch: &str, most: usize, progress: Progress<'_>) -> Result<Backtest> {
        let root = &self.settings.root;
        let git = Git::around(root)
            .with_context(|| format!("{} is not in a git repository, so it has no past", root.display()))?;
        let (commits, mut judged, mut before_sources) = (git.commits(branch, most)?, Vec::new(), 0);
        for (done, commit) in (1..).zip(&commits) {
            let past = self.judge_commit(&git, commit).await;
            progress(done, commits.len());
            before_sources += usize::from(matches!(past, Ok(Past::NoSources)));
            let (verdict, passes, title, reasons) = match past {
                Ok(Past::NoData | Past::NoSources) => continue,
                Ok(Past::Judged(report)) => (report.verdict, report.passes, report.title(), self.reasons(&report)),
                // The gate would have failed on it too.
                Err(error) => {
                    let reason = Reason { rule: "not-judged".into(), reason: format!("{error:#}") };
                    (Verdict::Unknown, false, String::new(), vec![reason])
                }
            };
            let (id, day, subject) = (commit.id.clone(), commit.day.clone(), commit.subject.clone());
            judged.push(PastCommit { commit: id, day, subject, verdict, passes, title, reasons });
        }
        Ok(Backtest { before_sources, commits_read: commits.len(), leaves_out_datahub: self.datahub.is_some(), judged })
    }

    fn reasons(&self, report: &Report) -> Vec<Reason> {
        let blocks = |finding: &&Finding| finding.waived.is_none() && finding.level >= self.settings.policy.fail_on;
        let reasons = report.findings.iter().filter(blocks).flat_map(|finding| {
            particulars(finding, report).into_iter().map(|reason| Reason { rule: finding.rule.clone(), reason })
        });
        reasons.collect()
    }
}

/// The gaps and the broken consumers say more than the findings that count them.
fn particulars(finding: &Finding, report: &Report) -> IndexSet<String> {
    let gaps = report.gaps.iter().map(|gap| {
        let file = gap.location.file.as_ref().filter(|file| !gap.message.contains(*file));
        file.map_or(gap.message.clone(), |file| format!("{file}: {}", gap.message))
    });
    let broken = report.impacts.iter().filter(|impact| impact.effect == Effect::Broken);
    let all = match finding.rule.as_str() {
        "missing-evidence" => gaps.collect(),
        "broken-consumer" => broken.map(|own| format!("{}{}: {}", own.name, own.at_first_use(), own.reason)).collect(),
        _ => IndexSet::new(),
    };
    if all.is_empty() { [finding.reason.clone()].into() } else { all }
}
