//! The queue, one change, a decision on it, and pasted SQL.

use axum::{
    extract::{Path, Query, State},
    http::StatusCode,
    response::{IntoResponse, Redirect},
};
use serde::Deserialize;

use super::{Answer, Shared, mishap, session::Posted, shown, view};
use crate::{
    model::{Decision, QueueFilter},
    service::Visitor,
    web::api::Problem,
};

/// A form sends an empty text for "all".
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Filters {
    repository: String,
    verdict: String,
    state: String,
    offset: u32,
}

pub async fn queue(State(page): Shared, visitor: Visitor, Query(asked): Query<Filters>) -> Answer {
    let filter = QueueFilter {
        place: Some(asked.repository).filter(|place| !place.is_empty()),
        verdict: asked.verdict.parse().ok(),
        phase: asked.state.parse().ok(),
        offset: asked.offset,
    };
    let queue = page.service.queue(&visitor.caller, &filter).await?;
    Ok(shown(view::queue::page(&visitor, &queue, &filter, page.service.github_sign_in().is_some())))
}

pub async fn show(
    State(page): Shared,
    visitor: Visitor,
    Path(id): Path<String>,
    Query(part): Query<view::consumers::Part>,
) -> Answer {
    let service = &page.service;
    let dossier = service.dossier(&visitor.caller, &id).await?;
    let objection = match &dossier.proceedings {
        Some(proceedings) => service.objection_to(&visitor, &proceedings.stored).await,
        None => None,
    };
    let notice = service.take_notice(&visitor).await?;
    Ok(shown(view::change::page(&visitor, &dossier, &part, objection.as_deref(), notice.as_deref())))
}

pub async fn decide(State(page): Shared, Path(id): Path<String>, posted: Posted) -> Answer {
    let decision = match posted.field("decision") {
        "approve" => Decision::Approve(posted.all("item").map(str::to_owned).collect()),
        "reject" => Decision::Reject(posted.field("reason").to_owned()),
        "revoke" => Decision::Revoke,
        _ => return Err(mishap(StatusCode::BAD_REQUEST, "a decision is approve, reject or revoke")),
    };
    // A task of its own, so that a closed tab cannot stop between a write and its record.
    let decided = tokio::spawn(async move {
        let notice = match page.service.decide_on_page(&posted.visitor, &id, decision).await.map_err(Problem::from) {
            Ok(notice) | Err(Problem(StatusCode::BAD_REQUEST, notice)) => notice,
            Err(problem) => return Err(problem.into()),
        };
        page.service.leave_notice(&posted.visitor, &notice).await?;
        Ok(Redirect::to(&format!("/changes/{}", id.trim())).into_response())
    });
    decided.await.map_err(anyhow::Error::from)?
}

pub async fn blank(State(page): Shared, visitor: Visitor) -> Answer {
    Ok(shown(view::forms::paste(&visitor, "", page.service.settings.dialect, None)))
}

pub async fn paste(State(page): Shared, posted: Posted) -> Answer {
    // Browsers send a box's lines with CRLF.
    let (sql, dialect) = (posted.field("sql").replace("\r\n", "\n"), posted.field("dialect").parse().ok());
    match page.service.paste(&posted.visitor, sql.clone(), dialect).await.map_err(Problem::from) {
        Ok(id) => Ok(Redirect::to(&format!("/changes/{id}")).into_response()),
        Err(Problem(status, why)) => {
            Ok((status, shown(view::forms::paste(&posted.visitor, &sql, dialect, Some(&why)))).into_response())
        }
    }
}
