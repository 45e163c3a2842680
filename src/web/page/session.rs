//! Cookies, and the extractors that let nobody past without a session, and no form without its token.

use std::sync::Arc;

use axum::{
    Form,
    extract::{FromRequest, FromRequestParts, Request},
    http::{HeaderMap, Method, StatusCode, header, request::Parts},
    response::{IntoResponse, Redirect, Response},
};
use cookie::{Cookie, SameSite};

use super::{Mishap, Page, mishap, view::query};
use crate::{model::is_same_secret, service::Visitor, web::guard::Turn};

pub const SESSION: &str = "shearpin";
pub const STATE: &str = "shearpin-state";

impl Page {
    fn is_secure(&self) -> bool {
        !self.is_private && self.service.settings.server.url.as_ref().is_some_and(|url| url.starts_with("https:"))
    }

    /// With this prefix, no sibling domain can plant one.
    fn cookie_name(&self, name: &str) -> String {
        if self.is_secure() { format!("__Host-{name}") } else { name.to_owned() }
    }

    pub(super) fn cookie(&self, headers: &HeaderMap, name: &str) -> Option<String> {
        let (name, lines) = (self.cookie_name(name), headers.get_all(header::COOKIE));
        let mut cookies = lines.iter().filter_map(|line| line.to_str().ok()).flat_map(Cookie::split_parse).flatten();
        cookies
            .find(|cookie| cookie.name() == name)
            .map(|cookie| cookie.value().to_owned())
            .filter(|value| !value.is_empty())
    }

    /// Lax, so that a link in Slack or in a chat opens signed in.
    pub(super) fn redirect_with(&self, name: &str, value: &str, to: &str) -> Response {
        let cookie = Cookie::build((self.cookie_name(name), value)).path("/").http_only(true).same_site(SameSite::Lax);
        ([(header::SET_COOKIE, cookie.secure(self.is_secure()).to_string())], Redirect::to(to)).into_response()
    }
}

impl FromRequestParts<Arc<Page>> for Visitor {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, page: &Arc<Page>) -> Result<Self, Response> {
        let visitor = match page.cookie(&parts.headers, SESSION) {
            Some(token) => page.service.visitor(&token).await.map_err(|error| Mishap::from(error).into_response())?,
            None => None,
        };
        let Some(visitor) = visitor else {
            let whole = parts.uri.path_and_query().filter(|_| parts.method == Method::GET);
            let next = whole.map_or(parts.uri.path(), |whole| whole.as_str());
            return Err(Redirect::to(&format!("/sign-in{}", query(&[("next", next)]))).into_response());
        };
        page.guard.pace(&visitor.caller).map_err(too_many)?;
        Ok(visitor)
    }
}

fn too_many((_, why): (u64, String)) -> Response {
    mishap(StatusCode::TOO_MANY_REQUESTS, &why).into_response()
}

/// A form that a signed-in person sent from one of our own pages.
pub struct Posted {
    pub visitor: Visitor,
    fields: Vec<(String, String)>,
    _turn: Turn,
}

impl Posted {
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.fields.iter().filter(move |(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub fn field(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }
}

impl FromRequest<Arc<Page>> for Posted {
    type Rejection = Response;

    async fn from_request(request: Request, page: &Arc<Page>) -> Result<Self, Response> {
        let (mut parts, body) = request.into_parts();
        let visitor = Visitor::from_request_parts(&mut parts, page).await?;
        let turn = page.guard.turn(&visitor.caller).map_err(too_many)?;
        let form = Form::from_request(Request::from_parts(parts, body), page).await;
        let Form(fields) = form.map_err(|error| mishap(error.status(), &error.body_text()).into_response())?;
        let posted = Self { visitor, fields, _turn: turn };
        if !is_same_secret(posted.field("token"), &posted.visitor.form_token) {
            let why = "this form is from another session; go back, load the page again, and resend it";
            return Err(mishap(StatusCode::FORBIDDEN, why).into_response());
        }
        Ok(posted)
    }
}
