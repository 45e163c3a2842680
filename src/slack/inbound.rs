//! The three kinds of request that Slack sends to one URL: events, slash commands, and presses of a button.

use std::collections::HashMap;

use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Question;
use crate::{
    model::{Decision, is_signed},
    render::slack::{APPROVE, REASON, REJECT},
};

pub enum Inbound {
    /// Slack is testing the URL, and wants this back.
    Challenge(String),
    /// Each with an id that is the same when Slack sends it again.
    Said(String, Said),
    Click(String, Click),
    Nothing,
}

#[derive(Serialize, Deserialize)]
pub struct Said {
    pub channel: String,
    pub user: String,
    /// `None` for a slash command, which leaves no message.
    pub thread: Option<String>,
    pub question: Question,
    /// It was meant for the bot, and not only overheard.
    pub is_addressed: bool,
    pub response_url: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Click {
    pub channel: String,
    pub user: String,
    /// The timestamps of the message that has the button, and of its thread.
    pub message: String,
    pub thread: String,
    pub plan_id: String,
    pub decision: Decision,
    pub response_url: String,
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// Whether a request is Slack's, and new.
pub fn is_authentic(secret: &SecretString, timestamp: &str, signature: &str, body: &[u8]) -> bool {
    const REPLAY_WINDOW_SECONDS: u64 = 300;
    let age = timestamp.parse().map(|sent| jiff::Timestamp::now().as_second().abs_diff(sent));
    age.is_ok_and(|age| age <= REPLAY_WINDOW_SECONDS)
        && is_signed(secret, &[b"v0:", timestamp.as_bytes(), b":", body], "v0", signature)
}

pub fn parse(body: &[u8]) -> Inbound {
    let found = match serde_json::from_slice::<Value>(body) {
        Ok(envelope) if envelope["type"] == "url_verification" => text(&envelope["challenge"]).map(Inbound::Challenge),
        Ok(envelope) => event(&envelope),
        Err(_) => {
            let form: HashMap<_, _> = form_urlencoded::parse(body).into_owned().collect();
            match form.get("payload") {
                Some(payload) => serde_json::from_str(payload).ok().and_then(|payload| click(&payload)),
                None => command(form),
            }
        }
    };
    found.unwrap_or(Inbound::Nothing)
}

fn event(envelope: &Value) -> Option<Inbound> {
    let event = &envelope["event"];
    let is_a_persons = event["bot_id"].is_null()
        && event["edited"].is_null()
        && matches!(event["subtype"].as_str(), None | Some("thread_broadcast" | "file_share"));
    // In a channel that is shared with another organisation, its people can mention the bot too.
    let is_outsider = envelope["is_ext_shared_channel"] == true
        && event.get("user_team").unwrap_or(&event["team"]) != &envelope["authorizations"][0]["team_id"];
    let (sent, is_addressed) =
        (event["text"].as_str()?, event["type"] == "app_mention" || event["channel_type"] == "im");
    let question = Question::read(sent);
    let is_follow_up =
        event["thread_ts"].is_string() && question.topic.is_some() && !sent.trim().contains([' ', '\n', '<']);
    if !is_a_persons || is_outsider || !(is_addressed || is_follow_up) {
        return None;
    }
    let (channel, timestamp) = (text(&event["channel"])?, text(&event["ts"])?);
    let id = format!("message {channel} {timestamp}");
    let thread = text(&event["thread_ts"]).or(Some(timestamp));
    Some(Inbound::Said(
        id,
        Said { channel, user: text(&event["user"])?, thread, question, is_addressed, response_url: None },
    ))
}

fn command(mut form: HashMap<String, String>) -> Option<Inbound> {
    let said = Said {
        channel: form.remove("channel_id")?,
        user: form.remove("user_id")?,
        thread: None,
        question: Question::read(form.get("text").map_or("", String::as_str)),
        is_addressed: true,
        response_url: form.remove("response_url"),
    };
    Some(Inbound::Said(format!("command {}", form.get("trigger_id")?), said))
}

fn click(payload: &Value) -> Option<Inbound> {
    let action = &payload["actions"][0];
    let mut ids = action["value"].as_str()?.split(' ').map(str::to_owned);
    let plan_id = ids.next()?;
    let decision = match action["action_id"].as_str()? {
        APPROVE => Decision::Approve(ids.collect()),
        REJECT => Decision::Reject(text(&payload["state"]["values"][REASON][REASON]["value"]).unwrap_or_default()),
        _ => return None,
    };
    let (user, message) = (text(&payload["user"]["id"])?, text(&payload["container"]["message_ts"])?);
    let id = format!("click {user} {}", action["action_ts"].as_str()?);
    let thread = text(&payload["message"]["thread_ts"]).unwrap_or_else(|| message.clone());
    let (channel, response_url) = (text(&payload["container"]["channel_id"])?, text(&payload["response_url"])?);
    Some(Inbound::Click(id, Click { channel, user, message, thread, plan_id, decision, response_url }))
}
