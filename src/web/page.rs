//! The review page. It is rendered here, every link and form works with no script, and nothing comes from elsewhere.

mod changes;
mod downloads;
mod session;
mod sign_in;
mod view;

use std::{num::NonZeroU32, sync::Arc};

use axum::{
    Router,
    extract::{DefaultBodyLimit, Request, State},
    http::{HeaderName, HeaderValue, Method, StatusCode, header, uri::Authority},
    middleware::{self, Next},
    response::{Html, IntoResponse, Response},
    routing::{get, post},
};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use maud::Markup;

use super::{api::Problem, guard::Guard, header_text};
use crate::service::Service;

const LARGEST_FORM: usize = 64 << 10;
const LARGEST_PASTE: usize = 16 << 20;
const STYLES: &str = concat!(include_str!("page/assets/frame.css"), include_str!("page/assets/change.css"));
const HEADERS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

pub struct Page {
    service: Arc<Service>,
    guard: Arc<Guard>,
    /// Only this machine's user can reach it, so a passphrase, which could be guessed, is enough.
    is_private: bool,
    attempts: DefaultDirectRateLimiter,
}

type Shared = State<Arc<Page>>;
type Answer = Result<Response, Mishap>;

/// A problem, as a page.
struct Mishap(Problem);

impl<E: Into<Problem>> From<E> for Mishap {
    fn from(problem: E) -> Self {
        Self(problem.into())
    }
}

impl IntoResponse for Mishap {
    fn into_response(self) -> Response {
        let Problem(status, why) = self.0;
        (status, shown(view::forms::mishap(status, &why))).into_response()
    }
}

fn mishap(status: StatusCode, why: &str) -> Mishap {
    Mishap(Problem(status, why.into()))
}

fn shown(markup: Markup) -> Response {
    Html(markup.into_string()).into_response()
}

pub fn routes(service: Arc<Service>, guard: Arc<Guard>, is_private: bool) -> Router {
    let attempts = NonZeroU32::new(if is_private { 10 } else { 600 }).unwrap_or(NonZeroU32::MIN);
    let page =
        Arc::new(Page { service, guard, is_private, attempts: RateLimiter::direct(Quota::per_minute(attempts)) });
    let asset = |kind: &'static str, text: &'static str| get(async move || ([(header::CONTENT_TYPE, kind)], text));
    Router::new()
        .route("/", get(changes::queue))
        .route("/check", get(changes::blank).post(changes::paste).layer(DefaultBodyLimit::max(LARGEST_PASTE)))
        .route("/changes/{id}", get(changes::show).post(changes::decide))
        .route("/changes/{id}/{download}", get(downloads::download))
        .route("/sign-in", get(sign_in::form).post(sign_in::with_secret))
        .route("/sign-out", post(sign_in::out))
        .route("/auth/github", get(sign_in::to_github))
        .route("/auth/github/callback", get(sign_in::from_github))
        .route("/connect", get(sign_in::connect))
        .route("/page.css", asset("text/css; charset=utf-8", STYLES))
        .route("/page.js", asset("text/javascript; charset=utf-8", include_str!("page/assets/page.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("page/assets/icon.svg")))
        .layer(DefaultBodyLimit::max(LARGEST_FORM))
        .route_layer(middleware::from_fn_with_state(page.clone(), protect))
        .with_state(page)
}

async fn protect(State(page): Shared, request: Request, next: Next) -> Response {
    let [host, origin] = ["host", "origin"].map(|name| header_text(request.headers(), name));
    let is_loopback =
        host.parse::<Authority>().is_ok_and(|own| ["localhost", "127.0.0.1", "[::1]"].contains(&own.host()));
    let is_public_origin = page.service.settings.server.url.as_deref() == Some(origin);
    let is_own_origin = is_public_origin || origin.split_once("://").is_some_and(|(_, own)| own == host);
    let mut response = match *request.method() {
        // Another site's name can be made to lead to this machine.
        _ if page.is_private && !is_loopback => {
            mishap(StatusCode::FORBIDDEN, "this page answers to 127.0.0.1 and localhost only").into_response()
        }
        Method::POST if !is_own_origin => {
            let why = "this form came from another site; if a proxy stands before the server, set SHEARPIN_URL";
            mishap(StatusCode::FORBIDDEN, why).into_response()
        }
        _ => next.run(request).await,
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
