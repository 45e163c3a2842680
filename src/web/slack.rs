//! `/slack/events`, for events, the slash command and buttons alike. Slack waits three seconds, so nothing is judged here.

use std::sync::Arc;

use axum::{
    Router,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, StatusCode},
    routing::post,
};

use super::{api::Problem, header_text};
use crate::{
    service::{Chat, Service},
    slack::{Inbound, is_authentic, parse},
};

/// A message holds 40,000 characters, and comes twice over in its event.
const LARGEST_REQUEST: usize = 2 << 20;

pub fn routes() -> Router<Arc<Service>> {
    Router::new().route("/slack/events", post(receive).layer(DefaultBodyLimit::max(LARGEST_REQUEST)))
}

async fn receive(State(service): State<Arc<Service>>, headers: HeaderMap, body: Bytes) -> Result<String, Problem> {
    let header = |name| header_text(&headers, name);
    let (timestamp, signature) = (header("x-slack-request-timestamp"), header("x-slack-signature"));
    if !service
        .settings
        .slack
        .as_ref()
        .is_some_and(|slack| is_authentic(&slack.signing_secret, timestamp, signature, &body))
    {
        let why = "the signature is wrong or over five minutes old; the server needs SLACK_SIGNING_SECRET and SLACK_BOT_TOKEN";
        return Err(Problem(StatusCode::UNAUTHORIZED, why.into()));
    }
    match parse(&body) {
        Inbound::Challenge(challenge) => return Ok(challenge),
        Inbound::Said(id, said) => service.receive_chat(&id, &Chat::Said(said)).await?,
        Inbound::Click(id, click) => service.receive_chat(&id, &Chat::Click(click)).await?,
        Inbound::Nothing => {}
    }
    Ok(String::new())
}
