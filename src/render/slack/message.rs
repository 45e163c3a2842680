//! A Slack message that keeps within Slack's limits. Other people's words go only into rich text, which is never parsed.

use serde_json::{Value, json};

use crate::{
    model::shortened,
    render::{one_line, parts_of, printable},
};

/// Slack refuses blocks from about 13,000 characters, by a count that it does not publish.
const MOST_BYTES: usize = 10_000;
/// Of 50; the rest are for the ending.
const MOST_BLOCKS: usize = 44;
const LONGEST_RUN: usize = 600;
pub const LONGEST_CODE: usize = 2800;

pub struct Message {
    notification: String,
    blocks: Vec<Value>,
    bytes: usize,
}

/// As JSON with every other letter than ASCII's escaped, which is the most that Slack could count.
fn size(block: &Value) -> usize {
    block.to_string().chars().map(|c| if c.is_ascii() { 1 } else { 6 * c.len_utf16() }).sum()
}

pub fn plain(text: &str) -> Value {
    // Slack refuses an empty run.
    let text = if text.is_empty() { " ".into() } else { shortened(&one_line(text), LONGEST_RUN) };
    json!({"type": "text", "text": text})
}

fn styled(text: &str, style: &str) -> Value {
    let mut run = plain(text);
    run["style"] = json!({style: true});
    run
}

pub fn bold(text: &str) -> Value {
    styled(text, "bold")
}

pub fn name(text: &str) -> Value {
    styled(text, "code")
}

pub fn link(url: &str, label: &str) -> Value {
    json!({"type": "link", "url": url, "text": label})
}

/// A bold lead, and then words with names in backticks.
pub fn led(lead: &str, words: &str) -> Vec<Value> {
    let words = shortened(words, LONGEST_RUN);
    let parts = parts_of(&words).into_iter().filter(|(part, _)| !part.is_empty());
    let runs = parts.map(|(part, is_name)| if is_name { name(part) } else { plain(part) });
    (!lead.is_empty()).then(|| bold(lead)).into_iter().chain(runs).collect()
}

fn section(runs: Vec<Value>) -> Value {
    json!({"type": "rich_text_section", "elements": runs})
}

fn rich(element: Value) -> Value {
    json!({"type": "rich_text", "elements": [element]})
}

pub fn line(runs: Vec<Value>) -> Value {
    rich(section(runs))
}

pub fn code(text: &str, most_bytes: usize) -> Value {
    let text = shortened(printable(text).trim_end(), most_bytes.min(LONGEST_CODE)) + " ";
    rich(json!({"type": "rich_text_preformatted", "elements": [{"type": "text", "text": text}]}))
}

impl Message {
    pub fn new(notification: &str) -> Self {
        Self { notification: shortened(&one_line(notification), 300), blocks: Vec::new(), bytes: 0 }
    }

    /// Adds all of these blocks or none, and says which.
    pub fn add(&mut self, blocks: Vec<Value>) -> bool {
        let bytes = self.bytes + blocks.iter().map(size).sum::<usize>();
        let fits = bytes <= MOST_BYTES && self.blocks.len() + blocks.len() <= MOST_BLOCKS;
        if fits {
            self.bytes = bytes;
            self.blocks.extend(blocks);
        }
        fits
    }

    /// A short block of our own words, for which there is always room.
    pub fn end_with(&mut self, block: Value) {
        self.blocks.push(block);
    }

    /// As many of the items as fit in `most_bytes`, and a count of the rest.
    pub fn list(&mut self, items: impl ExactSizeIterator<Item = Vec<Value>>, most_bytes: usize) {
        let (count, mut room) = (items.len(), most_bytes.min(MOST_BYTES.saturating_sub(self.bytes + 300)));
        let fitting = items.map(section).map_while(|item| {
            room = room.checked_sub(size(&item) + 1)?;
            Some(item)
        });
        let mut shown: Vec<_> = fitting.collect();
        let left_out = count - shown.len();
        shown.extend((left_out > 0).then(|| section(vec![plain(&format!("and {left_out} more"))])));
        if count > 0 {
            self.add(vec![rich(json!({"type": "rich_text_list", "style": "bullet", "elements": shown}))]);
        }
    }

    /// Slack parses this for mentions and links, so its three control characters are escaped.
    pub fn notification(&self) -> String {
        self.notification.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
    }

    pub fn blocks(&self) -> &[Value] {
        &self.blocks
    }
}
