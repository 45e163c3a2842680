//! One change: the verdict and why, the evidence on the left, and the decision on the right.

use maud::{Markup, html};

use super::{approval, badge, consumers, evidence, files, frame, graph, listed_ago, phase_name, prose, sentence};
use crate::{
    model::*,
    render::{lineage::Lineage, one_line},
    service::{Dossier, Visitor},
};

/// `objection` is why this visitor cannot decide, and `notice` what came of their last decision.
pub fn page(
    visitor: &Visitor,
    dossier: &Dossier,
    part: &consumers::Part,
    objection: Option<&str>,
    notice: Option<&str>,
) -> Markup {
    let Dossier { listing, report, proceedings } = dossier;
    let lineage = Lineage::new(report, Some(&part.under));
    let body = html! {
        @if let Some(notice) = notice { p.notice.approved role="status" { (sentence(notice)) } }
        (summary(dossier))
        div.columns {
            div.side {
                (approval::panel(visitor, dossier, objection))
            }
            div.evidence {
                @if !lineage.nodes.is_empty() { (graph::card(&lineage)) }
                (evidence::findings(report))
                (evidence::gaps(report))
                @if !lineage.consumers.is_empty() { (consumers::card(&lineage, part)) }
                div.pair { (evidence::owners(report)) (evidence::exposure(report)) }
                @if let Some(proceedings) = proceedings {
                    (files::rollout(report, &proceedings.stored.plan))
                    (files::diffs(proceedings))
                    @if objection.is_none() { (evidence::trail(&proceedings.events)) }
                }
            }
        }
    };
    frame(&shortened(&listing.title, 100), Some(visitor), body)
}

fn summary(Dossier { listing, report, proceedings }: &Dossier) -> Markup {
    let Counts { broken, stalled, unknown, altered, unaffected, critical } = report.counts;
    let tiles =
        [("broken", broken), ("stalled", stalled), ("unknown", unknown), ("altered", altered), ("critical", critical)];
    let worst = report.findings.iter().rev().max_by_key(|finding| (finding.waived.is_none(), finding.level));
    let why = worst.map(|finding| finding.reason.as_str()).or(report.gaps.first().map(|gap| gap.message.as_str()));
    let download =
        |name: &str, label: &str| html! { a href={ "/changes/" (listing.id) "/" (name) } download { (label) } };
    html! {
        section.summary.(report.verdict.as_str()) aria-label="Verdict" {
            div.words {
                p.meta {
                    (badge(report.verdict.as_str(), report.verdict.as_str()))
                    strong { @if report.passes { "Passes" } @else { "Blocked" } }
                    span.phase.(listing.phase.as_str()) { (phase_name(listing.phase)) }
                    span.quiet { (listing.place) }
                    span.quiet { (listed_ago(listing.listed_at)) }
                }
                h1 { (one_line(&shortened(&listing.title, 300))) }
                p.why { (prose(&shortened(why.unwrap_or("No known consumer is hurt."), 400))) }
                p.meta.quiet {
                    span title=(report.limits.join("; ")) { "Confidence " (report.confidence) }
                    @if let Some(own) = proceedings.as_ref().map(|own| &own.stored.plan).filter(|plan| plan.verdict_after_fix != plan.verdict) {
                        span { "After the fix: " strong { (own.verdict_after_fix) } }
                    }
                    span { "Download: " (download("report.md", "report")) ", " (download("report.json", "JSON"))
                        @if proceedings.is_some() { ", " (download("files.patch", "patch")) }
                    }
                }
            }
            dl.tiles {
                @for (effect, count) in tiles.into_iter().filter(|(_, count)| *count > 0).chain([("unaffected", unaffected)]) {
                    div.(effect) { dt { (effect) } dd { (count) } }
                }
            }
        }
    }
}
