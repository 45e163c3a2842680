//! The smaller parts of a change's page: findings, gaps, owners, exposure, and the record.

use maud::{Markup, html};

use super::{ago, badge, card, prose, source_line};
use crate::{
    model::*,
    render::{self, audit::in_words, one_line, plain, tally},
    store::Event,
};

const MOST_OPEN: usize = 8;
/// The downloads have the rest.
const MOST_FOLDED: usize = 500;

/// The first few entries, and the others behind a click.
pub fn entries(all: impl ExactSizeIterator<Item = Markup>) -> Markup {
    let (count, mut all) = (all.len(), all);
    html! {
        ul.entries { @for entry in all.by_ref().take(MOST_OPEN) { li { (entry) } } }
        @if count > MOST_OPEN {
            details {
                summary { (count - MOST_OPEN) " more" }
                ul.entries { @for entry in all.take(MOST_FOLDED) { li { (entry) } } }
                @if count > MOST_OPEN + MOST_FOLDED { p.quiet { "The JSON download has the rest." } }
            }
        }
    }
}

pub fn findings(report: &Report) -> Markup {
    let findings = report.findings.iter().map(|finding| {
        html! {
            (badge(finding.level.as_str(), finding.level.as_str()))
            div {
                p { (prose(&finding.reason)) }
                @match &finding.waived {
                    Some(waiver) => p.quiet { "Waived: " (one_line(waiver)) },
                    None => p.quiet { (prose(&finding.advice)) " " span.rule { (finding.rule) } },
                }
            }
        }
    });
    let changes = report.changes.iter().map(|change| {
        let is_it = |subject: &&Subject| {
            subject.change.entity == change.entity && same_name(subject.change.column(), change.column())
        };
        let subject = report.subjects.iter().find(is_it);
        html! {
            (badge("change", "change"))
            div.change {
                p { code { (one_line(&subject.map_or_else(|| change.to_string(), Subject::describe))) } }
                @if let Some(subject) = subject { (source_line(&subject.location, change.column())) }
            }
        }
    });
    let context = plain::history(&report.history);
    let body = html! {
        (entries(changes))
        (entries(findings))
        @for line in &context { p.quiet { (one_line(line)) } }
    };
    card("findings", "What changes, and why it matters", html! {}, body)
}

pub fn gaps(report: &Report) -> Markup {
    let gaps =
        report.gaps.iter().map(|gap| (gap.kind.as_str().replace('_', " "), gap.message.clone(), Some(&gap.location)));
    let spots = report.blind_spots.iter().map(|spot| ("blind spot".to_owned(), plain::blind_spot(spot), None));
    let limits = report.limits.iter().map(|limit| ("confidence".to_owned(), limit.clone(), None));
    let all: Vec<_> = gaps.chain(spots).chain(limits).collect();
    let items = all.iter().map(|(kind, words, location)| {
        html! { (badge("unknown", kind)) div { p { (prose(words)) } @if let Some(location) = location { (source_line(location, "")) } } }
    });
    html! { @if !all.is_empty() { (card("gaps", "What is not known", html! {}, entries(items))) } }
}

pub fn owners(report: &Report) -> Markup {
    let mut owners = Vec::from_iter(render::owners(report));
    owners.sort_by_key(|(_, assets)| std::cmp::Reverse(assets.len()));
    let items = owners.iter().map(|(owner, assets)| {
        html! { div { strong { (one_line(owner)) } p.quiet { (one_line(&some_of(assets.iter().copied(), 3))) } } }
    });
    html! { @if !owners.is_empty() { (card("owners", "Whom to ask", html! {}, entries(items))) } }
}

pub fn exposure(report: &Report) -> Markup {
    let items = report.exposure.iter().map(|Exposure { property, value, rating, counts }| {
        let tone = match rating {
            Rating::High => "broken",
            Rating::Review => "unknown",
            Rating::Medium => "stalled",
            Rating::Low => "altered",
        };
        html! {
            (badge(tone, rating.as_str()))
            div {
                @match value {
                    Some(value) => { strong { (one_line(value)) } " " span.quiet { (property) } },
                    None => strong { "no " (property) },
                }
                p.quiet { (tally(counts)) }
            }
        }
    });
    html! { @if !report.exposure.is_empty() { (card("exposure", "Exposure", html! {}, entries(items))) } }
}

pub fn trail(events: &[Event]) -> Markup {
    let newest_first = events.iter().rev().map(|event| {
        html! {
            span.quiet.when { (ago(event.at.parse().unwrap_or_default())) }
            div { strong { (event.event.replace('_', " ")) } " " span.quiet { (one_line(&shortened(&in_words(&event.detail), 240))) } }
        }
    });
    card("record", "Audit trail", html! { "newest first" }, entries(newest_first))
}
