//! `/webhooks/github`. An event says only which pull request to look at again.

use std::sync::Arc;

use axum::{
    Router,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, StatusCode},
    routing::post,
};
use serde_json::Value;

use super::header_text;
use crate::{
    gate::Thread,
    model::{is_signed, matches_pattern, sha256},
    service::Service,
};

/// GitHub sends no larger event.
const LARGEST_EVENT: usize = 25 << 20;

pub fn routes() -> Router<Arc<Service>> {
    Router::new().route("/webhooks/github", post(receive).layer(DefaultBodyLimit::max(LARGEST_EVENT)))
}

async fn receive(State(service): State<Arc<Service>>, headers: HeaderMap, body: Bytes) -> (StatusCode, &'static str) {
    let header = |name| header_text(&headers, name);
    if !service
        .settings
        .webhook_secret
        .as_ref()
        .is_some_and(|secret| is_signed(secret, &[&body], "sha256", header("x-hub-signature-256")))
    {
        return (
            StatusCode::UNAUTHORIZED,
            "The signature is wrong. The webhook's secret must be the server's GITHUB_WEBHOOK_SECRET.\n",
        );
    }
    let Ok(event) = serde_json::from_slice::<Value>(&body) else {
        return (StatusCode::BAD_REQUEST, "Set the webhook's content type to application/json.\n");
    };
    let Some((repository, number)) = subject(header("x-github-event"), &event) else {
        return (StatusCode::OK, "This event needs nothing.\n");
    };
    if !service.settings.served_repositories().iter().any(|pattern| matches_pattern(pattern, repository)) {
        return (StatusCode::FORBIDDEN, "This repository is not among the server's `repositories`.\n");
    }
    let id = Some(header("x-github-delivery")).filter(|id| !id.is_empty()).map_or_else(|| sha256(&body), str::to_owned);
    let is_push = event["action"] == "synchronize" || event["action"] == "opened";
    match service.receive(&id, repository, number, is_push).await {
        Ok(()) => (StatusCode::ACCEPTED, "Queued.\n"),
        Err(error) => {
            tracing::error!("a delivery cannot be stored: {error:#}");
            (StatusCode::SERVICE_UNAVAILABLE, "The event cannot be stored. Deliver it again.\n")
        }
    }
}

/// The repository and the pull request, where the event could change what Shearpin says of it.
fn subject<'e>(kind: &str, event: &'e Value) -> Option<(&'e str, u64)> {
    let is_command = |body: &Value| body.as_str().is_some_and(Thread::is_command);
    let pull = match (kind, event["action"].as_str()?) {
        ("pull_request", "opened" | "reopened" | "synchronize" | "closed") => &event["pull_request"],
        ("pull_request", "edited") if !event["changes"]["base"].is_null() => &event["pull_request"],
        ("pull_request_review", "submitted" | "dismissed") => &event["pull_request"],
        ("issue_comment", _)
            if !event["issue"]["pull_request"].is_null()
                && (is_command(&event["comment"]["body"]) || is_command(&event["changes"]["body"]["from"])) =>
        {
            &event["issue"]
        }
        _ => return None,
    };
    event["repository"]["full_name"].as_str().zip(pull["number"].as_u64())
}
