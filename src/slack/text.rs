//! What a person typed, from the form in which Slack sends it.

use serde::{Deserialize, Serialize};

use crate::model::{named, same_name};

/// Outside a code block, only what starts with one of these is taken for SQL.
const VERBS: &str = "alter create drop rename truncate delete update insert merge begin begin; exec execute revoke";

named! {
    /// What may be asked in a thread that has SQL.
    pub enum Topic {
        Report = "report",
        Severity = "severity",
        Downstream = "downstream",
        Patch = "patch",
        Fix = "fix",
    }
}

/// With neither part, it is a call for help.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Question {
    pub topic: Option<Topic>,
    pub sql: Option<String>,
}

impl Question {
    pub fn read(sent: &str) -> Self {
        let text = typed(sent);
        let (words, sql) = match text.split_once("```") {
            Some((words, _)) => {
                (words, text.split("```").skip(1).step_by(2).map(without_language).collect::<Vec<_>>().join("\n;\n"))
            }
            None => (text.as_str(), String::new()),
        };
        let (first, rest) = words.trim().split_once(char::is_whitespace).unwrap_or((words.trim(), ""));
        let topic = first.trim_matches(|c: char| c.is_ascii_punctuation()).parse().ok();
        let loose = if topic.is_some() { rest } else { words }.trim().trim_matches('`');
        let is_sql = loose
            .split_once(char::is_whitespace)
            .is_some_and(|(verb, _)| VERBS.split(' ').any(|own| same_name(own, verb)));
        // Outside a code block, Slack's clients curl quotes.
        let loose = is_sql.then(|| loose.replace(['“', '”'], "\"").replace(['‘', '’'], "'"));
        Self { topic, sql: Some(sql).filter(|sql| !sql.trim().is_empty()).or(loose) }
    }
}

fn without_language(code: &str) -> &str {
    code.split_once('\n').filter(|(first, _)| first.trim().eq_ignore_ascii_case("sql")).map_or(code, |(_, rest)| rest)
}

/// Mentions are dropped. Slack makes a link of a name such as `orders.id`, and its label is what was typed.
fn typed(sent: &str) -> String {
    let mut parts = sent.split('<');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.split_once('>') {
            Some((mention, rest)) if mention.starts_with(['@', '!']) => text += rest,
            Some((link, rest)) if link.starts_with('#') || link.contains("://") || link.starts_with("mailto:") => {
                text.extend([link.split_once('|').map_or(link, |(_, label)| label), rest]);
            }
            _ => text.extend(["<", part]),
        }
    }
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").replace('\u{a0}', " ")
}
