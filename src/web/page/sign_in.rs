//! Signing in with a passphrase, a key or GitHub, and signing out.

use axum::{
    Form,
    extract::{Query, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Redirect},
};
use serde::Deserialize;

use super::{
    Answer, Mishap, Page, Shared, mishap,
    session::{Posted, SESSION, STATE},
    shown,
    view::forms::{self, Ways},
};
use crate::{model::is_same_secret, service::Visitor, web::api::Problem};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Attempt {
    next: String,
    secret: String,
    state: String,
    code: String,
}

impl Attempt {
    /// A path on this server, and nothing that a browser could take for another host.
    fn next(&self) -> &str {
        let is_plain = self.next.chars().all(|c| c.is_ascii_graphic() && c != '\\');
        let is_ours = ["/?", "/check", "/changes/"].iter().any(|start| self.next.starts_with(start));
        if is_plain && is_ours { &self.next } else { "/" }
    }
}

impl Page {
    async fn sign_in_form(&self, next: &str, complaint: Option<String>) -> Answer {
        let problem = if self.is_private { self.service.enrol_from_settings().await.err() } else { None };
        let ways = Ways {
            passphrase: self.is_private.then_some(!self.service.approvers().await?.is_empty()),
            github: !self.is_private && self.service.github_sign_in().is_some(),
        };
        Ok(shown(forms::sign_in(&ways, next, complaint.or(problem.map(|why| Problem::from(why).1)).as_deref())))
    }

    fn count_attempt(&self) -> Result<(), Mishap> {
        self.attempts
            .check()
            .map_err(|_| mishap(StatusCode::TOO_MANY_REQUESTS, "there have been too many tries; wait a minute"))
    }
}

pub async fn form(State(page): Shared, Query(attempt): Query<Attempt>) -> Answer {
    page.sign_in_form(attempt.next(), None).await
}

pub async fn with_secret(State(page): Shared, Form(attempt): Form<Attempt>) -> Answer {
    page.count_attempt()?;
    match page.service.sign_in(&attempt.secret.as_str().into(), page.is_private).await.map_err(Problem::from) {
        Ok(token) => Ok(page.redirect_with(SESSION, &token, attempt.next())),
        Err(Problem(status, why)) => Ok((status, page.sign_in_form(attempt.next(), Some(why)).await?).into_response()),
    }
}

pub async fn to_github(State(page): Shared, Query(attempt): Query<Attempt>) -> Answer {
    page.count_attempt()?;
    let (state, url) = page.service.leave_for_github(attempt.next()).await?;
    Ok(page.redirect_with(STATE, &state, &url))
}

pub async fn from_github(State(page): Shared, headers: HeaderMap, Query(attempt): Query<Attempt>) -> Answer {
    // The cookie is never empty, so a state that is missing on both sides is not equal.
    if !page.cookie(&headers, STATE).is_some_and(|held| is_same_secret(&attempt.state, &held)) {
        return Err(mishap(StatusCode::FORBIDDEN, "this sign-in was not started in this browser; start it again"));
    }
    if attempt.code.is_empty() {
        return Err(mishap(StatusCode::FORBIDDEN, "the sign-in was cancelled on GitHub"));
    }
    let (token, next) = page.service.return_from_github(&attempt.state, &attempt.code).await?;
    Ok(page.redirect_with(SESSION, &token, &next))
}

pub async fn connect(State(page): Shared, _: Visitor) -> Answer {
    let sign_in =
        page.service.github_sign_in().ok_or_else(|| mishap(StatusCode::NOT_FOUND, "this server has no GitHub App"))?;
    Ok(Redirect::to(&sign_in.installation_url().await.map_err(anyhow::Error::from)?).into_response())
}

pub async fn out(State(page): Shared, posted: Posted) -> Answer {
    page.service.sign_out(&posted.visitor).await?;
    Ok(page.redirect_with(SESSION, "", "/sign-in"))
}
