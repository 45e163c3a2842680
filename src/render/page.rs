//! The part of a report that one reply carries. The whole is always judged, and stays behind a link.

use schemars::JsonSchema;
use serde::Serialize;

use super::plain;
use crate::model::*;

pub const DEFAULT_LIMIT: usize = 20;
pub const MOST_LIMIT: usize = 500;
/// What a default reply may weigh in both its forms, leaving room for the protocol's envelope under 20 kB.
const BUDGET: usize = 19_000;
const MOST_LISTED: usize = 8;
const MOST_USES: usize = 3;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Page {
    #[serde(flatten)]
    #[schemars(skip)]
    pub judgement: Option<Judgement>,
    pub counts: Counts,
    pub impacts: Vec<Impact>,
    pub gaps: Vec<Gap>,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub gaps_omitted: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
    /// The resource that holds the whole report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report_uri: Option<String>,
    pub next_step: String,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Judgement {
    pub verdict: Verdict,
    pub passes: bool,
    pub confidence: Confidence,
    pub confidence_limits: Vec<String>,
    pub changes: Vec<Change>,
    pub findings: Vec<Finding>,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub findings_omitted: usize,
    #[serde(flatten)]
    #[schemars(skip)]
    pub context: Context,
}

#[derive(Debug, Serialize)]
pub struct Context {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exposure: Vec<Exposure>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blind_spots: Vec<BlindSpot>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<History>,
    #[serde(skip_serializing_if = "is_zero")]
    pub context_omitted: usize,
}

impl Context {
    /// At most this many of each part.
    pub fn of(report: &Report, most: usize) -> Self {
        let Report { exposure, blind_spots, history, .. } = report;
        Self {
            exposure: exposure.iter().take(most).cloned().collect(),
            blind_spots: blind_spots.iter().take(most).cloned().collect(),
            history: history.iter().take(most).cloned().collect(),
            context_omitted: [exposure.len(), blind_spots.len(), history.len()]
                .into_iter()
                .map(|count| count.saturating_sub(most))
                .sum(),
        }
    }
}

/// The schema of a page that has its judgement.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is made")]
pub struct Scored {
    #[serde(flatten)]
    pub judgement: Judgement,
    #[serde(flatten)]
    pub page: Page,
}

pub fn report_uri(id: &str) -> String {
    format!("shearpin://reports/{id}")
}

pub fn plan_uri(id: &str) -> String {
    format!("shearpin://plans/{id}")
}

impl Page {
    /// Nothing cut. A trace leaves out the judgement.
    pub fn whole(report: &Report, is_judged: bool) -> Self {
        let mut page = Self::of(report, is_judged, usize::MAX);
        page.impacts.clone_from(&report.impacts);
        page
    }

    /// The worst few impacts, for a reader who has no way to ask for more.
    pub fn first(report: &Report, count: usize) -> Self {
        Self {
            impacts: report.impacts.iter().take(count).map(trimmed).collect(),
            ..Self::of(report, true, MOST_LISTED)
        }
    }

    fn of(report: &Report, is_judged: bool, most: usize) -> Self {
        let judgement = is_judged.then(|| Judgement {
            verdict: report.verdict,
            passes: report.passes,
            confidence: report.confidence,
            confidence_limits: report.limits.clone(),
            changes: report.changes.clone(),
            findings: report.findings.iter().take(most).cloned().collect(),
            findings_omitted: report.findings.len().saturating_sub(most),
            context: Context::of(report, most),
        });
        Self {
            judgement,
            counts: report.counts.clone(),
            impacts: Vec::new(),
            gaps: report.gaps.iter().take(most).cloned().collect(),
            gaps_omitted: report.gaps.len().saturating_sub(most),
            next_cursor: None,
            report_uri: None,
            next_step: next_step(report, is_judged).to_owned(),
        }
    }

    /// Up to `limit` impacts from `offset`, with its text. At the default limit or below, it also keeps to the budget.
    pub fn cut(report: &Report, id: &str, is_judged: bool, offset: usize, limit: usize) -> (Self, String) {
        let rest = report.impacts.get(offset..).unwrap_or_default();
        let (mut count, mut most) = (limit.min(rest.len()), MOST_LISTED);
        loop {
            let mut page = Self::of(report, is_judged, most);
            page.impacts = rest[..count].iter().map(trimmed).collect();
            page.next_cursor = (count < rest.len()).then(|| format!("{id}:{}", offset + count));
            page.report_uri = Some(report_uri(id));
            page.gaps.iter_mut().for_each(|gap| gap.message = shortened(&gap.message, 1200));
            page.judgement
                .iter_mut()
                .flat_map(|judgement| &mut judgement.findings)
                .for_each(|finding| finding.reason = shortened(&finding.reason, 500));
            let text = plain::page(&page, offset);
            // The changes are never cut, so their weight is not taken out of the rest beyond a point.
            let changes = page.judgement.as_ref().map_or(0, |judgement| weight(&judgement.changes));
            let excess = if limit > DEFAULT_LIMIT {
                0
            } else {
                (weight(&page) + weight(&text) - changes + changes.min(BUDGET / 2)).saturating_sub(BUDGET)
            };
            if excess == 0 || (count <= 1 && most == 1) {
                return (page, text);
            }
            if count > 5 || most == 1 { count -= (count / 8).max(1) } else { most /= 2 }
        }
    }
}

fn weight(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

fn trimmed(impact: &Impact) -> Impact {
    let some = |list: &[String]| list.iter().take(MOST_LISTED).map(|item| shortened(item, 100)).collect();
    Impact {
        name: shortened(&impact.name, 200),
        reason: shortened(&impact.reason, 400),
        owners: some(&impact.owners),
        tags: some(&impact.tags),
        loses_columns: some(&impact.loses_columns),
        uses: impact.uses.iter().take(MOST_USES).cloned().collect(),
        uses_omitted: impact.uses.len().saturating_sub(MOST_USES),
        ..impact.clone()
    }
}

fn next_step(report: &Report, is_judged: bool) -> &'static str {
    let is_misnamed = report.gaps.iter().any(|gap| matches!(gap.kind, GapKind::Unresolved | GapKind::Ambiguous));
    match (is_judged, report.verdict) {
        _ if is_misnamed && report.impacts.is_empty() => {
            "Settle the name with resolve_entity, asking the person if it is ambiguous, and call again."
        }
        (false, _) => "Call score_change with the change that you intend, for its verdict.",
        (true, Verdict::Safe) => "Nothing is hurt. Make the change, or call generate_migration for its SQL.",
        (true, Verdict::Unknown) => {
            "Do not make the change yet. Tell the person about the gaps and findings, and call again once they are settled."
        }
        _ if report.passes => {
            "Tell the person about the findings, then call generate_migration with the same proposal."
        }
        _ => "Do not make this change as it stands. Call generate_migration with the same proposal for a staged plan.",
    }
}
