//! Reports and change documents in Markdown, for pull requests, incidents and people.

pub use super::escape::markdown as text;
use super::{
    escape::{block, code},
    mermaid, parts_of, plain,
    rollout::Rollout,
    tally,
};
use crate::model::*;

/// How much of each list is shown. The default keeps a report within what GitHub takes as a body.
const MOST_CONSUMERS: usize = 60;
const MOST_ITEMS: usize = 15;
const MOST_NODES: usize = 30;

pub(super) fn short(words: &str) -> String {
    text(&shortened(words, 300))
}

fn name(name: &str) -> String {
    code(&shortened(name, 120))
}

/// Words with names in backticks, as findings and gaps are written.
pub(super) fn prose(words: &str) -> String {
    let words = shortened(words, 500);
    parts_of(&words).into_iter().map(|(part, is_name)| if is_name { code(part) } else { text(part) }).collect()
}

fn section(title: &str, items: impl ExactSizeIterator<Item = String>) -> String {
    let count = items.len();
    let list: String = items.take(MOST_ITEMS).map(|item| format!("- {item}\n")).collect();
    match count {
        0 => String::new(),
        1..=MOST_ITEMS => format!("\n### {title}\n\n{list}"),
        _ => format!("\n### {title}\n\n{list}- and {} more\n", count - MOST_ITEMS),
    }
}

fn consumers(report: &Report) -> String {
    if report.impacts.is_empty() {
        return String::new();
    }
    let impacts = report.critical_first();
    let mut table =
        String::from("\n### Consumers\n\n| consumer | effect | why | where | owners |\n|---|---|---|---|---|\n");
    for impact in impacts.iter().take(MOST_CONSUMERS) {
        let critical = if impact.criticality == Criticality::Critical { ", **critical**" } else { "" };
        let place = impact
            .uses
            .first()
            .and_then(|used| Some(format!("{} ({})", name(&used.location.place()?), used.clause)))
            .unwrap_or_default();
        let owners = text(&shortened(&impact.owners.join(", "), 100));
        let why = prose(&shortened(&impact.reason, 200));
        table += &format!(
            "| {} {} | {}{critical} | {why} | {place} | {owners} |\n",
            name(&impact.name),
            text(impact.kind.as_str()),
            impact.effect
        );
    }
    if impacts.len() > MOST_CONSUMERS {
        table +=
            &format!("\nAnd {} more. `shearpin check --format json` lists them all.\n", impacts.len() - MOST_CONSUMERS);
    }
    table
}

fn owners(report: &Report) -> String {
    section(
        "Whom to ask",
        super::owners(report)
            .into_iter()
            .map(|(owner, assets)| format!("{}: {}", short(owner), short(&some_of(assets.into_iter(), 4)))),
    )
}

pub(super) fn headline(report: &Report) -> String {
    let passes = if report.passes { "passes" } else { "blocked" };
    let limits = if report.limits.is_empty() { String::new() } else { format!(" ({})", report.limits.join("; ")) };
    format!(
        "**Verdict: {}** ({passes}). Consumers: {}. Confidence: {}{limits}.\n",
        report.verdict,
        tally(&report.counts),
        report.confidence
    )
}

/// Everything but a title. DataHub does not draw Mermaid, so the graph is optional.
pub fn findings(report: &Report, with_graph: bool) -> String {
    let findings = report.findings.iter().map(|finding| {
        let advice = finding
            .waived
            .as_ref()
            .map_or_else(|| prose(&finding.advice), |waiver| format!("Waived: {}", short(waiver)));
        let place = finding.location.place().map(|place| format!(" {}", name(&place))).unwrap_or_default();
        format!("**{}** `{}`{place}: {} {advice}", finding.level, finding.rule, prose(&finding.reason))
    });
    let graph = if with_graph && !report.impacts.is_empty() {
        format!("\n{}", block("mermaid", &mermaid::graph(report, MOST_NODES)))
    } else {
        String::new()
    };
    let changes = report.changes.iter().map(|change| {
        let subject = report.subjects.iter().find(|subject| subject.change.entity == change.entity);
        name(&change.describe(subject.map_or(&change.entity, |subject| &subject.name)))
    });
    [
        headline(report),
        section("Changes", changes),
        section("Findings", findings),
        section("Gaps", report.gaps.iter().map(|gap| format!("`{}`: {}", gap.kind, prose(&gap.message)))),
        consumers(report),
        graph,
        section("Exposure", report.exposure.iter().map(|exposure| short(&plain::exposure(exposure)))),
        section("Blind spots", report.blind_spots.iter().map(|spot| short(&plain::blind_spot(spot)))),
        owners(report),
    ]
    .concat()
}

pub fn report(report: &Report) -> String {
    format!("## Shearpin: {}\n\n{}", short(&report.title()), findings(report, true))
}

fn request(request: &Request) -> String {
    let list = |title, items: &[String]| section(title, items.iter().map(|item| short(item)));
    let confidence = if request.confidence.is_empty() {
        String::new()
    } else {
        format!("\nThe planner's confidence: {}\n", short(&request.confidence))
    };
    let words = text(&shortened(&request.words, 2000));
    format!(
        "\n## Request\n\n> {words}\n{confidence}{}{}",
        list("Assumptions", &request.assumptions),
        list("Open questions", &request.open_questions)
    )
}

pub fn rollout(report: &Report, files: &[PlanFile]) -> String {
    let Rollout { steps, rollback } = Rollout::new(report, files, name, text);
    let steps: String = (1..).zip(steps).map(|(number, step)| format!("{number}. {step}\n")).collect();
    format!(
        "\n## Rollout\n\n{}\n## Rollback\n\n{rollback}\n",
        if steps.is_empty() { "There is nothing to run.\n" } else { &steps }
    )
}

/// The document that goes with a plan's files.
pub fn change_document(
    report: &Report,
    asked: Option<&Request>,
    files: &[PlanFile],
    notes: &[String],
    after: Option<&Report>,
) -> String {
    let after = after
        .map(|after| {
            format!("\n## After the fix\n\nWith this plan's edits made, and its contract step run: {}", headline(after))
        })
        .unwrap_or_default();
    let notes = section("For a person", notes.iter().map(|note| prose(note)));
    let asked = asked.map(request).unwrap_or_default();
    format!(
        "# {}\n{asked}\n## Impact\n\n{}{after}{}{notes}",
        short(&report.title()),
        findings(report, true),
        rollout(report, files)
    )
}

/// A stored plan, whole.
pub fn plan(id: &str, plan: &Plan) -> String {
    let language = |file: &PlanFile| {
        file.path
            .rsplit('.')
            .next()
            .filter(|ending| ending.chars().all(char::is_alphanumeric))
            .unwrap_or_default()
            .to_owned()
    };
    let files = plan
        .files
        .iter()
        .map(|file| format!("\n## {} ({})\n\n{}", code(&file.path), file.role, block(&language(file), &file.content)));
    let writes = plan.writes.iter().map(|write| {
        format!("\n## Write `{}`: {}\n\n{}", write.id, text(&write.target), block("text", &write.preview()))
    });
    let head =
        format!("# {}\n\nPlan `{id}`, verdict {}, strategy `{}`.\n", text(&plan.title), plan.verdict, plan.strategy);
    [head].into_iter().chain(files).chain(writes).collect()
}
