//! A plan's files as diffs, and the order in which to run them.

use std::time::Duration;

use maud::{Markup, html};
use similar::{ChangeTag, TextDiff};

use super::{badge, card, evidence::entries, prose};
use crate::{
    model::*,
    render::{one_line, printable, rollout::Rollout},
    service::Proceedings,
};

/// The download has the rest.
const MOST_LINES: usize = 600;
const MOST_FILES: usize = 100;
/// A plan with no more files than this shows them all open.
const FEW_FILES: usize = 3;

pub fn rollout(report: &Report, plan: &Plan) -> Markup {
    let Rollout { steps, rollback } = Rollout::new(report, &plan.files, |path| format!("`{path}`"), str::to_owned);
    let body = html! {
        ol.steps { @for step in &steps { li { (prose(step)) } } }
        h3 { "Rollback" }
        p { (prose(&rollback)) }
        @if !plan.notes.is_empty() {
            h3 { "For a person" }
            (entries(plan.notes.iter().map(|note| html! { div { (prose(note)) } })))
        }
    };
    html! { @if !plan.files.is_empty() { (card("rollout", "Rollout", html! { (plan.strategy.as_str().replace('_', ", then ")) }, body)) } }
}

pub fn diffs(Proceedings { stored, originals, .. }: &Proceedings) -> Markup {
    let files = &stored.plan.files;
    let body = html! {
        @for (index, file) in files.iter().enumerate().take(MOST_FILES) {
            @let before = originals.get(&file.path).map_or("", String::as_str);
            @let is_open = file.role != Role::Doc && (files.len() <= FEW_FILES || (file.replaces.is_some() && index < 10));
            (diff(file, before, is_open, &format!("/changes/{}/{index}", stored.id)))
        }
        @if files.len() > MOST_FILES { p.quiet { "The patch has " (counted(files.len() - MOST_FILES, "more file")) "." } }
    };
    html! { @if !files.is_empty() { (card("files", "Files", html! { (counted(files.len(), "file")) }, body)) } }
}

fn diff(file: &PlanFile, before: &str, is_open: bool, download: &str) -> Markup {
    let diff = TextDiff::configure().timeout(Duration::from_millis(200)).diff_lines(before, &file.content);
    let hunks = diff.grouped_ops(3);
    // `None` parts one hunk from the next.
    let lines = hunks
        .iter()
        .flat_map(|hunk| [None].into_iter().chain(hunk.iter().flat_map(|op| diff.iter_changes(op)).map(Some)));
    let lines: Vec<_> = lines.skip(1).collect();
    let count = |tag| lines.iter().flatten().filter(|line| line.tag() == tag).count();
    let number = |index: Option<usize>| html! { td.number { @if let Some(index) = index { (index + 1) } } };
    html! {
        details.file open[is_open] {
            summary {
                (badge("planned", file.role.as_str()))
                span.path { (one_line(&file.path)) }
                span.added { "+" (count(ChangeTag::Insert)) }
                @if !before.is_empty() { span.removed { "−" (count(ChangeTag::Delete)) } }
            }
            div.scroll tabindex="0" {
                table.diff {
                    @for line in lines.iter().take(MOST_LINES) {
                        @match line {
                            None => tr.gap { td colspan="3" { "⋯" } },
                            Some(line) => tr.added[line.tag() == ChangeTag::Insert].removed[line.tag() == ChangeTag::Delete] {
                                (number(line.old_index())) (number(line.new_index()))
                                td { (line.tag()) " " (printable(line.value()).trim_end()) }
                            },
                        }
                    }
                }
            }
            p.quiet {
                @if lines.len() > MOST_LINES { (counted(lines.len() - MOST_LINES, "more line")) ". " }
                a href=(download) download { "Download this file" }
            }
        }
    }
}
