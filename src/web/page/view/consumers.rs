//! The consumers that are hurt, a page at a time, each with the lines that are at fault.

use maud::{Markup, html};
use serde::Deserialize;

use super::{badge, prose, query, select, source_line};
use crate::{
    model::*,
    render::{lineage::Lineage, one_line},
};

const A_PAGE: usize = 15;
const MOST_USES: usize = 3;

/// Which of a change's consumers are asked for.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Part {
    /// The id of the consumer that they are below.
    pub under: String,
    effect: String,
    find: String,
    offset: usize,
}

pub fn card(lineage: &Lineage<'_>, Part { under, effect, find, offset }: &Part) -> Markup {
    let sought = find.trim().to_lowercase();
    let fits = |own: &&&Impact| {
        let is_named = || [&own.name].into_iter().chain(&own.owners).any(|text| text.to_lowercase().contains(&sought));
        (effect.is_empty() || own.effect.as_str() == effect) && is_named()
    };
    let found: Vec<_> = lineage.consumers.iter().filter(fits).collect();
    let (start, end) = (found.len().min(*offset), found.len().min(offset.saturating_add(A_PAGE)));
    let from = |offset: usize| {
        query(&[("under", under), ("effect", effect), ("find", find), ("offset", &offset.to_string())]) + "#consumers"
    };
    let aside = html! {
        @if let Some(focus) = lineage.focus { span { "From " code { (one_line(&focus.name)) } " down. " a href="?#consumers" { "Show all" } } }
    };
    let body = html! {
        @if lineage.consumers.len() > A_PAGE {
            form.row.filters action="#consumers" {
                input type="hidden" name="under" value=(under);
                label.field { span { "Name or owner" } input type="search" name="find" value=(find); }
                (select("effect", "Effect", "all", effect, Effect::ALL.iter().map(|own| (own.as_str(), own.as_str()))))
                button { "Find" }
            }
        }
        ul.entries { @for impact in &found[start..end] { (entry(impact)) } }
        @if found.is_empty() { p.quiet { "No consumer fits." } }
        @if found.len() > A_PAGE {
            nav.pager aria-label="Pages of consumers" {
                span.quiet { (start + 1) "–" (end) " of " (found.len()) }
                @if start > 0 { a href=(from(start.saturating_sub(A_PAGE))) { "Previous" } }
                @if end < found.len() { a href=(from(end)) { "Next" } }
            }
        }
    };
    super::card("consumers", "Consumers", aside, body)
}

fn entry(impact: &Impact) -> Markup {
    let mut uses: Vec<_> = impact.uses.iter().filter(|used| used.location.place().is_some()).collect();
    uses.dedup_by_key(|used| used.location.place());
    html! {
        li {
            (badge(impact.effect.as_str(), impact.effect.as_str()))
            div.(impact.effect.as_str()) {
                p.meta {
                    strong.name title=(impact.id) { (one_line(&impact.name)) }
                    @if impact.criticality == Criticality::Critical { (badge("critical", "critical")) }
                    span.quiet { (impact.kind.as_str().replace('_', " ")) }
                    span.quiet.owners { (one_line(&some_of(impact.owners.iter().map(String::as_str), 3))) }
                }
                p.quiet { (prose(&impact.reason)) }
                @for used in uses.iter().take(MOST_USES) { (source_line(&used.location, &used.column)) }
                @if uses.len() > MOST_USES { p.quiet { "And " (counted(uses.len() - MOST_USES, "more line")) "." } }
            }
        }
    }
}
