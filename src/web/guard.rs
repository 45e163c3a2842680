//! Who gets in, and how often. A caller's credential goes no further than this file.

use std::{
    collections::HashMap,
    num::NonZeroU32,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use anyhow::Result;
use axum::{
    extract::{Request, State},
    http::{Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter, clock::Clock};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::task::{TaskTracker, task_tracker::TaskTrackerToken};

use super::{api::Problem, oauth::Verifier};
use crate::{
    model::{Caller, Rank},
    service::Service,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Door {
    Mcp,
    Api,
    Metrics,
}

pub struct Guard {
    service: Arc<Service>,
    verifier: Option<Verifier>,
    /// It has been public, or has seen a key. It never goes back.
    needs_sign_in: AtomicBool,
    allowances: Mutex<HashMap<String, Arc<Allowance>>>,
    work: TaskTracker,
}

/// One of a caller's calls at once, which a server that is stopping waits for.
pub struct Turn {
    _work: TaskTrackerToken,
    _call: Option<OwnedSemaphorePermit>,
}

struct Allowance {
    rate: DefaultDirectRateLimiter,
    calls: Arc<Semaphore>,
}

pub async fn admit(
    State((guard, door)): State<(Arc<Guard>, Door)>,
    mut request: Request,
    next: Next,
) -> Result<Response, Response> {
    let credential = request.headers_mut().remove(header::AUTHORIZATION);
    let token = credential.as_ref().and_then(|value| value.to_str().ok()?.split_once(' '));
    let token = token.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    let caller = guard.identify(token, door).await?;
    // A tool call outlasts this function, and keeps the request's extensions until it is done.
    let held = match request.method() == Method::GET {
        true => None,
        false => Some(Arc::new(match &caller {
            Some(caller) => guard.turn(caller).map_err(too_many)?,
            None => Turn { _work: guard.work.token(), _call: None },
        })),
    };
    if let Some(caller) = &caller {
        guard.pace(caller).map_err(too_many)?;
        request.extensions_mut().insert(caller.clone());
    }
    request.extensions_mut().insert(held.clone());
    let mut response = next.run(request).await;
    response.extensions_mut().insert(caller);
    Ok(response)
}

fn too_many((seconds, why): (u64, String)) -> Response {
    ([(header::RETRY_AFTER, seconds.to_string())], Problem(StatusCode::TOO_MANY_REQUESTS, why)).into_response()
}

impl Guard {
    pub fn new(service: Arc<Service>, is_private: bool, work: TaskTracker) -> Result<Self> {
        let server = &service.settings.server;
        let verifier =
            server.oauth.clone().zip(server.url.as_ref()).map(|(oauth, url)| Verifier::new(oauth, url)).transpose()?;
        Ok(Self { service, verifier, needs_sign_in: (!is_private).into(), allowances: Mutex::default(), work })
    }

    /// `None` is this machine's own user, on a loopback server that has no sign-in.
    async fn identify(&self, token: Option<&str>, door: Door) -> Result<Option<Caller>, Response> {
        let failed = |error| Problem::from(error).into_response();
        if !self.needs_sign_in.load(Relaxed) && door != Door::Api {
            if self.service.keys().await.map_err(failed)?.is_empty() {
                return Ok(None);
            }
            self.needs_sign_in.store(true, Relaxed);
        }
        let caller = match (token, &self.verifier) {
            (Some(token), Some(verifier)) if !token.starts_with("spk_") => {
                verifier.caller(token).await.map_err(failed)?
            }
            (Some(token), _) => self.service.key_holder(token).await.map_err(failed)?,
            (None, _) => None,
        };
        let caller = caller.ok_or_else(|| self.challenge(door, token.is_some()))?;
        let why = match door {
            // So that no credential that can approve is ever handed to an agent.
            Door::Mcp if !caller.is_agent => {
                "this credential is a person's; give an agent a requester's key, or a token for /mcp"
            }
            Door::Mcp if !caller.holds(Rank::Requester, self.service.repository()) => {
                "this credential has no role in this server's repository"
            }
            _ if caller.grants.is_empty() => "this account has no role; add it to `members` under [server.oauth]",
            _ => return Ok(Some(caller)),
        };
        Err(Problem(StatusCode::FORBIDDEN, why.into()).into_response())
    }

    fn challenge(&self, door: Door, has_token: bool) -> Response {
        let mut challenge = "Bearer realm=\"shearpin\"".to_owned();
        if has_token {
            challenge += ", error=\"invalid_token\"";
        }
        if let Some(url) = self.service.settings.server.url.as_ref().filter(|_| self.verifier.is_some()) {
            let resource = if door == Door::Mcp { "mcp" } else { "api" };
            challenge += &format!(", resource_metadata=\"{url}/.well-known/oauth-protected-resource/{resource}\"");
        }
        let why = "send `Authorization: Bearer` with an API key that is not revoked, or an unexpired token that was issued for this server";
        ([(header::WWW_AUTHENTICATE, challenge)], Problem(StatusCode::UNAUTHORIZED, why.into())).into_response()
    }

    fn allowance(&self, caller: &Caller) -> Arc<Allowance> {
        let server = &self.service.settings.server;
        let fresh = || Allowance {
            rate: RateLimiter::direct(Quota::per_minute(
                NonZeroU32::new(server.requests_per_minute).unwrap_or(NonZeroU32::MIN),
            )),
            calls: Arc::new(Semaphore::new(server.concurrent_calls as usize)),
        };
        // An agent that runs wild must not keep its person from rejecting its plan.
        let key = format!("{} {}", caller.is_agent, caller.name);
        self.allowances
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(key)
            .or_insert_with(|| Arc::new(fresh()))
            .clone()
    }

    /// The error is how many seconds to wait, and why.
    pub fn turn(&self, caller: &Caller) -> Result<Turn, (u64, String)> {
        let most = self.service.settings.server.concurrent_calls;
        self.allowance(caller)
            .calls
            .clone()
            .try_acquire_owned()
            .map(|call| Turn { _work: self.work.token(), _call: Some(call) })
            .map_err(|_| (1, format!("a caller may have {most} calls at once")))
    }

    pub fn pace(&self, caller: &Caller) -> Result<(), (u64, String)> {
        let (allowance, most) = (self.allowance(caller), self.service.settings.server.requests_per_minute);
        allowance.rate.check().map_err(|later| {
            (
                later.wait_time_from(allowance.rate.clock().now()).as_secs() + 1,
                format!("a caller may make {most} requests a minute"),
            )
        })
    }
}
