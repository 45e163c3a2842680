//! What the bot says in Slack. `page` is the same thing's address on the review page.

mod message;

pub use message::Message;
use message::{bold, code, led, line, link, name, plain};
use serde_json::{Value, json};

use super::{plain::exposure, tally};
use crate::model::*;

/// The ids of the buttons, and of the box for a reason.
pub const APPROVE: &str = "approve";
pub const REJECT: &str = "reject";
pub const REASON: &str = "reason";

const FOLLOW_UPS: &str = "Reply in the thread with `report`, `severity`, `downstream`, `patch` or `fix`.";

pub fn note(words: &str) -> Message {
    let mut message = Message::new(words);
    message.add(vec![line(led("", words))]);
    message
}

pub fn help() -> Message {
    let mut message =
        note("Give me a migration's SQL in a code block, for one table or several, and I say what it breaks:");
    message.add(vec![code("ALTER TABLE customers DROP COLUMN email;", usize::MAX), line(led("", FOLLOW_UPS))]);
    message
}

fn opening(report: &Report) -> Message {
    let lead = format!("{} ({})", report.verdict, if report.passes { "passes" } else { "blocked" });
    let mut message = Message::new(&format!("{lead}: {}", report.title()));
    let counts = format!("Consumers: {}. Confidence: {}.", tally(&report.counts), report.confidence);
    message.add(vec![line(vec![bold(&lead), plain(": "), name(&report.title())]), line(vec![plain(&counts)])]);
    message
}

fn ending(mut message: Message, page: Option<&str>) -> Message {
    if let Some(url) = page {
        message.end_with(line(vec![link(url, "See it whole on the review page")]));
    }
    message
}

fn add_reasons(message: &mut Message, report: &Report, with_advice: bool, most_bytes: usize) {
    let findings = report.findings.iter().map(|finding| {
        let advice = finding.waived.as_ref().map(|waiver| format!(" Waived: {waiver}"));
        let advice = advice.or_else(|| with_advice.then(|| format!(" {}", finding.advice))).unwrap_or_default();
        led(finding.level.as_str(), &format!(" {}{advice}", finding.reason))
    });
    message.list(findings, most_bytes);
    message.list(report.gaps.iter().map(|gap| led("gap", &format!(" {}", gap.message))), most_bytes / 2);
}

fn add_consumers(message: &mut Message, report: &Report, most_bytes: usize) {
    let impacts = report.critical_first();
    let items = impacts.into_iter().map(|impact| {
        let critical = if impact.criticality == Criticality::Critical { ", critical" } else { "" };
        let owners = if impact.owners.is_empty() { String::new() } else { format!("; {}", impact.owners.join(", ")) };
        vec![
            name(&impact.name),
            plain(&format!(" {}{critical} ({}{}{owners})", impact.effect, impact.kind, impact.at_first_use())),
        ]
    });
    message.list(items, most_bytes);
}

/// The first answer to SQL.
pub fn verdict(report: &Report, page: Option<&str>) -> Message {
    let mut message = opening(report);
    add_reasons(&mut message, report, false, 1500);
    add_consumers(&mut message, report, 1200);
    message.end_with(line(led("", FOLLOW_UPS)));
    ending(message, page)
}

pub fn report(report: &Report, page: Option<&str>) -> Message {
    let mut message = opening(report);
    message.list(report.changes.iter().map(|change| vec![name(&change.to_string())]), 1200);
    add_reasons(&mut message, report, true, 3000);
    message.list(report.exposure.iter().map(|own| vec![plain(&exposure(own))]), 800);
    add_consumers(&mut message, report, usize::MAX);
    ending(message, page)
}

pub fn severity(report: &Report, page: Option<&str>) -> Message {
    let mut message = opening(report);
    add_reasons(&mut message, report, true, 5000);
    message.list(report.limits.iter().map(|limit| led("confidence", &format!(" {limit}"))), 1000);
    ending(message, page)
}

pub fn downstream(report: &Report, page: Option<&str>) -> Message {
    let mut message = opening(report);
    add_consumers(&mut message, report, usize::MAX);
    ending(message, page)
}

/// Each file is shown whole or not at all, since half a migration must never be run.
pub fn patch(plan: &Plan, page: Option<&str>) -> Message {
    let words = format!("The migration is {}. After it the verdict is {}.", plan.strategy, plan.verdict_after_fix);
    let mut message = note(&words);
    message.list(plan.notes.iter().map(|note| led("", note)), 1200);
    let mut left_out = Vec::new();
    for file in plan.files.iter().filter(|file| file.role != Role::Doc) {
        let blocks =
            vec![line(vec![bold(file.role.as_str()), plain(" "), name(&file.path)]), code(&file.content, usize::MAX)];
        if file.content.len() > message::LONGEST_CODE || !message.add(blocks) {
            left_out.push(file.path.as_str());
        }
    }
    if !left_out.is_empty() {
        message.end_with(line(vec![plain(&format!("Too long for Slack: {}.", some_of(left_out.into_iter(), 4)))]));
    }
    ending(message, page)
}

fn button(action: &str, label: &str, value: String) -> Value {
    let style = if action == APPROVE { "primary" } else { "danger" };
    let button = json!({"type": "button", "action_id": action, "text": {"type": "plain_text", "text": label}, "style": style, "value": value});
    json!({"type": "actions", "elements": [button]})
}

/// A plan's writes as they stand, with a button for each that is open. `rejection` says who rejected it, and why.
pub fn request(plan_id: &str, report: &Report, items: &[Item], rejection: Option<&str>, page: Option<&str>) -> Message {
    let mut message = opening(report);
    if let Some(rejection) = rejection {
        message.add(vec![line(vec![bold("Rejected: "), plain(rejection)])]);
        return ending(message, page);
    }
    let mut left_out = 0;
    for item @ Item { write, state } in items {
        let standing = match state {
            ItemState::Open => String::new(),
            ItemState::Approved(names) => format!(" Approved by {names}."),
            ItemState::Written(detail) => format!(" Written: {detail}"),
            ItemState::Failed(why) => format!(" Not written: {why}"),
            ItemState::Unconnected(service) => format!(" Not written: {service} is not connected."),
        };
        let mut blocks = vec![line(vec![bold(&write.id), plain(&format!(": {}.{standing}", write.target))])];
        if item.can_be_approved() {
            blocks.push(code(&write.preview(), 300));
            blocks.push(button(APPROVE, &format!("Approve {}", write.id), format!("{plan_id} {}", write.id)));
        }
        left_out += usize::from(!message.add(blocks));
    }
    if left_out > 0 {
        message.end_with(line(vec![plain(&format!("And {}.", counted(left_out, "more write")))]));
    }
    if items.iter().any(Item::can_be_approved) {
        let field = json!({"type": "plain_text_input", "action_id": REASON, "max_length": 2000});
        let label = json!({"type": "plain_text", "text": "Or reject it, with a reason"});
        message
            .end_with(json!({"type": "input", "block_id": REASON, "label": label, "element": field, "optional": true}));
        message.end_with(button(REJECT, "Reject the plan", plan_id.to_owned()));
    }
    ending(message, page)
}
