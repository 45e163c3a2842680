//! A backtest as text: the commits that would have been blocked, and then the counts.

use std::collections::{BTreeMap, BTreeSet};

use super::one_line;
use crate::model::*;

const MOST_REASONS: usize = 3;

pub fn text(Backtest { commits_read, before_sources, leaves_out_datahub, judged }: &Backtest) -> String {
    let (mut lines, mut by_rule) = (Vec::new(), BTreeMap::<&str, usize>::new());
    let blocked: Vec<_> = judged.iter().filter(|commit| !commit.passes).collect();
    for PastCommit { commit, day, subject, verdict, title, reasons, .. } in &blocked {
        lines.push(format!("{commit:.10} {day} {verdict}: {}", shortened(subject, 100)));
        lines.extend((!title.is_empty()).then(|| format!("    {}", shortened(title, 200))));
        lines.extend(
            reasons.iter().take(MOST_REASONS).map(|own| format!("    {}: {}", own.rule, shortened(&own.reason, 300))),
        );
        lines.extend((reasons.len() > MOST_REASONS).then(|| format!("    and {} more", reasons.len() - MOST_REASONS)));
        lines.push(String::new());
        for rule in BTreeSet::from_iter(reasons.iter().map(|own| own.rule.as_str())) {
            *by_rule.entry(rule).or_default() += 1;
        }
    }
    let counts =
        Verdict::ALL.iter().map(|verdict| (verdict, judged.iter().filter(|own| own.verdict == *verdict).count()));
    let counts: Vec<_> =
        counts.filter(|(_, count)| *count > 0).map(|(verdict, count)| format!("{count} {verdict}")).collect();
    let counts = if counts.is_empty() { String::new() } else { format!(": {}", counts.join(", ")) };
    lines.push(format!("Of {}, {} changed data{counts}.", counted(*commits_read, "commit"), judged.len()));
    let rules: Vec<_> = by_rule.iter().map(|(rule, count)| format!("{count} by {rule}")).collect();
    let rules = if rules.is_empty() { String::new() } else { format!(": {}", rules.join(", ")) };
    lines.push(format!("{} would have been blocked{rules}.", blocked.len()));
    let unjudged = format!(
        "{} could not be judged, since git held none of today's sources then.",
        counted(*before_sources, "other commit")
    );
    lines.extend((*before_sources > 0).then_some(unjudged));
    lines.extend(
        leaves_out_datahub.then(|| "DataHub knows only the present, so its consumers were left out.".to_owned()),
    );
    lines.iter().map(|line| one_line(line) + "\n").collect()
}
