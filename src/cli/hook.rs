//! Answers an agent's hook: Claude Code's after each edit, and Cursor's when its agent stops.

use anyhow::{Context, Result};
use clap::Args;
use serde_json::{Value, json};

use super::output::print;
use crate::{
    model::{Input, Verdict},
    proposal::may_matter,
    render::page::Page,
    service::Service,
};

const MOST_CONSUMERS: usize = 10;

#[derive(Args)]
pub struct Hook {
    /// The git ref that the working tree is compared with
    #[arg(long, value_name = "REF", default_value = "HEAD")]
    base: String,
}

impl Hook {
    /// Both clients read the verdict from the JSON, and only when the exit status is 0.
    pub async fn run(self, service: &Service) -> Result<bool> {
        let event: Value = serde_json::from_reader(std::io::stdin())
            .context("a hook's event, as JSON, is expected on standard input")?;
        let is_cursor = event["hook_event_name"] == "stop";
        let is_relevant = match is_cursor {
            // Asking once is enough: the person may have meant the break.
            true => event["status"] == "completed" && event["loop_count"].as_u64().unwrap_or(0) == 0,
            false => {
                event["tool_input"]["file_path"].as_str().is_none_or(|path| may_matter(path) && !path.ends_with(".md"))
            }
        };
        let answer = match is_relevant.then_some(Input::Base(self.base)) {
            Some(input) => answer(service, &input, is_cursor).await,
            None => json!({}),
        };
        print(&format!("{answer}\n")).map(|()| true)
    }
}

async fn answer(service: &Service, input: &Input, is_cursor: bool) -> Value {
    let (text, passes) = match service.score(input, &|_, _| {}).await.map(|judged| judged.report) {
        Ok(report) if report.verdict == Verdict::Safe => return json!({}),
        Ok(report) => (crate::render::plain::page(&Page::first(&report, MOST_CONSUMERS), 0), report.passes),
        Err(error) => (format!("They could not be judged: {error:#}"), false),
    };
    let text = format!("Shearpin checked the edits to migrations and dbt models.\n{text}");
    match (is_cursor, passes) {
        (true, true) => json!({}),
        (true, false) => json!({"followup_message": text}),
        (false, true) => json!({"hookSpecificOutput": {"hookEventName": "PostToolUse", "additionalContext": text}}),
        (false, false) => json!({"decision": "block", "reason": text}),
    }
}
