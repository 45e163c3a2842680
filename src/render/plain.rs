//! The text form of each tool's result. A client may show the model only this, so it stands alone.

use super::{
    escape::one_line,
    page::{Context, Page},
    tally,
};
use crate::model::*;

const MOST_CHANGES: usize = 10;

fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| one_line(&line)).collect::<Vec<_>>().join("\n")
}

fn gap(gap: &Gap) -> String {
    format!("Gap ({}): {}", gap.kind, gap.message)
}

fn omitted(count: usize, noun: &str) -> Option<String> {
    (count > 0).then(|| format!("And {}.", counted(count, noun)))
}

/// `offset` is how many impacts came on earlier pages.
pub fn page(page: &Page, offset: usize) -> String {
    let mut text = Vec::new();
    if let Some(judgement) = &page.judgement {
        let passes = if judgement.passes { "passes" } else { "does not pass" };
        text.push(format!("Verdict: {} ({passes}). Confidence: {}.", judgement.verdict, judgement.confidence));
        text.extend(
            judgement.changes.iter().take(MOST_CHANGES).map(|change| shortened(&format!("Change: {change}"), 300)),
        );
        text.extend(omitted(judgement.changes.len().saturating_sub(MOST_CHANGES), "more change"));
        text.extend(judgement.findings.iter().map(|finding| {
            let waived = if finding.waived.is_some() { ", waived" } else { "" };
            format!("Finding {} ({}{waived}): {}", finding.rule, finding.level, finding.reason)
        }));
        text.extend(omitted(judgement.findings_omitted, "more finding"));
        text.extend(context(&judgement.context));
    }
    text.extend(page.gaps.iter().map(gap).chain(omitted(page.gaps_omitted, "more gap")));
    text.push(format!("Consumers: {}.", tally(&page.counts)));
    text.extend((offset + 1..).zip(&page.impacts).map(|(number, impact)| {
        let critical = if impact.criticality == Criticality::Critical { ", critical" } else { "" };
        let used = impact
            .uses
            .first()
            .and_then(|used| Some(format!(" [{} at {}]", used.clause, used.location.place()?)))
            .unwrap_or_default();
        let owners = if impact.owners.is_empty() {
            String::new()
        } else {
            format!(" Owner: {}", some_of(impact.owners.iter().map(String::as_str), 2))
        };
        format!(
            "{number}. {} ({}) {}{critical}: {}{used}.{owners}",
            impact.name, impact.kind, impact.effect, impact.reason
        )
    }));
    text.extend(page.next_cursor.as_ref().map(|cursor| format!("For more, call again with cursor \"{cursor}\".")));
    text.extend(page.report_uri.as_ref().map(|uri| format!("Whole report: {uri}")));
    text.push(format!("Next: {}", page.next_step));
    lines(text)
}

pub(super) fn exposure(exposure: &Exposure) -> String {
    let group = exposure
        .value
        .as_ref()
        .map_or(format!("no {}", exposure.property), |value| format!("{} {value}", exposure.property));
    format!("{group}: {}, with {}", exposure.rating, tally(&exposure.counts))
}

pub fn blind_spot(spot: &BlindSpot) -> String {
    format!("{} hides {}: {}", spot.name, counted(spot.hides, "consumer"), spot.reason)
}

pub(super) fn context(context: &Context) -> Vec<String> {
    let mut text: Vec<_> = context.exposure.iter().map(|own| format!("Exposure of {}.", exposure(own))).collect();
    text.extend(
        context
            .blind_spots
            .iter()
            .filter(|spot| spot.hides > 1)
            .map(|spot| format!("Blind spot: {}.", blind_spot(spot))),
    );
    text.extend(history(&context.history));
    text.extend(omitted(context.context_omitted, "more line of context"));
    text
}

pub fn history(histories: &[History]) -> Vec<String> {
    let mut text = Vec::new();
    for History { name, usage, incidents, decisions, unread } in histories {
        let usage = usage.as_ref().map_or("not known".to_owned(), |Usage { queries, users, column_queries }| {
            let users = users.map(|users| format!(" by {}", counted(users as usize, "user"))).unwrap_or_default();
            let column = column_queries.map(|count| format!(", {count} naming a changed column")).unwrap_or_default();
            format!("{queries} queries{users} in 30 days{column}")
        });
        let lists = [("Incidents", Some(incidents)), ("Decisions", decisions.as_ref()), ("Not read", Some(unread))];
        let lists = lists.into_iter().filter_map(|(label, list)| {
            Some(format!(" {label}: {}.", list.filter(|list| !list.is_empty())?.join("; ")))
        });
        text.push(format!("Usage of {name}: {usage}.{}", lists.collect::<String>()));
    }
    text
}

pub fn flights(flights: &[Flight]) -> String {
    let mut text = Vec::new();
    for Flight { plan_id, title, stage, to_move, gaps, .. } in flights {
        let next = match stage {
            Stage::Waiting => format!("{} to move", counted(to_move.len(), "consumer")),
            Stage::Unknown => "the sources cannot say how far it has come".to_owned(),
            Stage::Ready => format!("the contract step is safe to run; then `shearpin plan --close {plan_id}`"),
            Stage::Landed | Stage::Withdrawn => format!("close it with `shearpin plan --close {plan_id}`"),
        };
        text.extend([format!("{title} ({plan_id})"), format!("  {stage}: {next}")]);
        text.extend(to_move.iter().map(|impact| {
            let place = impact.at_first_use();
            format!("  - {} ({}{place}); owners: {}", impact.name, impact.effect, or_none(&impact.owners))
        }));
        text.extend(gaps.iter().map(|own| format!("  {}", gap(own))));
    }
    if text.is_empty() { "No change is in flight.".to_owned() } else { lines(text) }
}

pub fn resolution(resolution: &Resolution) -> String {
    let described = |found: &Candidate| {
        format!("{} ({}, {}): {}", found.name, found.kind, found.platform.as_deref().unwrap_or("no platform"), found.id)
    };
    let mut text = Vec::new();
    match (&resolution.entity, resolution.status) {
        (Some(entity), _) => {
            let columns = entity.columns.iter().map(|column| {
                format!("{} {}", column.name, column.data_type.as_deref().unwrap_or_default()).trim_end().to_owned()
            });
            let more = if entity.columns_complete { "" } else { " (there may be more)" };
            text.push(format!("Resolved: {}", described(&entity.identity)));
            text.push(format!("Columns{more}: {}", columns.collect::<Vec<_>>().join(", ")));
            text.push(format!("Owners: {}. Tags: {}.", or_none(&entity.owners), or_none(&entity.tags)));
        }
        (None, ResolutionStatus::Ambiguous) => text.push("Ambiguous. It could be:".into()),
        (None, _) => {
            text.push(if resolution.candidates.is_empty() { "Not found." } else { "Not found. Near names:" }.into())
        }
    }
    text.extend(resolution.candidates.iter().map(|candidate| format!("- {}", described(candidate))));
    text.extend(
        omitted(resolution.candidates_omitted, "more candidate").into_iter().chain(resolution.gaps.iter().map(gap)),
    );
    text.push(format!("Next: {}", resolution.next_step));
    lines(text)
}

fn or_none(names: &[String]) -> String {
    if names.is_empty() { "none".to_owned() } else { names.join(", ") }
}

pub fn delivery(delivery: &Delivery) -> String {
    let items = delivery.items.iter().map(|item| format!("- {} {}: {}", item.id, item.status, item.detail));
    lines(
        [format!("Status: {} ({})", delivery.status, delivery.plan_id)]
            .into_iter()
            .chain(items)
            .chain([format!("Next: {}", delivery.next_step)]),
    )
}

pub fn offer(offer: &Offer) -> String {
    let head = [format!(
        "Plan {}: verdict {}, and {} after the fix; strategy {}. Nothing has been written.",
        offer.plan_id, offer.verdict, offer.verdict_after_fix, offer.strategy
    )];
    let writes = offer.writes.iter().map(|write| format!("Write `{}`: {}", write.id, write.target));
    let head = lines(head.into_iter().chain(offer.notes.iter().map(|note| format!("Note: {note}"))).chain(writes));
    let files = offer.files.iter().map(|file| match file.role {
        Role::Doc => format!("\n--- {} (doc)\n", one_line(&file.path)),
        role => format!("\n--- {} ({role})\n{}", one_line(&file.path), file.content),
    });
    format!(
        "{head}\n{}\nWhole plan, with its document and previews: {}\nNext: {}",
        files.collect::<String>(),
        offer.plan_uri,
        offer.next_step
    )
}
