//! The HTTP server: where it listens, its routes besides `/mcp`, its workers, and how it stops.

mod api;
mod github;
mod guard;
mod loopback;
mod oauth;
mod observe;
mod page;
mod slack;

use std::{net::ToSocketAddrs, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail};
use axum::{Router, middleware, serve::ListenerExt};
pub use loopback::{host_page, host_page_when_needed};
use tokio::{net::TcpListener, time::timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::guard::{Door, Guard};
use crate::service::Service;

/// How many pull requests one server works on at once, and how many Slack messages.
const WORKERS: usize = 4;
/// Less than the 30 seconds after which Kubernetes kills a process.
const DRAIN_TIME: Duration = Duration::from_secs(25);

pub struct Site {
    service: Arc<Service>,
    listener: TcpListener,
    /// Only this machine's user can reach it.
    is_private: bool,
    pub local_url: String,
    /// The names that requests may come under, and the pages that they may come from.
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
    /// Ends the streams that clients hold open, once every call has finished.
    pub closing: CancellationToken,
}

impl Site {
    pub async fn bind(service: Arc<Service>, address: &str) -> Result<Self> {
        let address = if address.parse::<u16>().is_ok() { format!("127.0.0.1:{address}") } else { address.to_owned() };
        let addresses: Vec<_> = address
            .to_socket_addrs()
            .with_context(|| format!("--http takes a port, or an address such as 127.0.0.1:8700, and not `{address}`"))?
            .collect();
        let (settings, server) = (&service.settings, &service.settings.server);
        let is_public = server.url.is_some() || addresses.iter().any(|address| !address.ip().is_loopback());
        let has_provider = server.oauth.is_some() || service.github_sign_in().is_some();
        if is_public && !has_provider && service.keys().await?.iter().all(|key| key.is_revoked) {
            bail!(
                "with no way to sign in, the server is for loopback only; make a key with `shearpin key add NAME`, or set [server.oauth]"
            );
        }
        if server.oauth.is_some() && server.url.is_none() {
            bail!("OAuth tokens are issued for the server's URL; set `url` under [server], or SHEARPIN_URL");
        }
        if settings.github_client.is_some() && service.github_sign_in().is_none() {
            bail!("sign-in with GitHub needs SHEARPIN_URL, GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY as well");
        }
        if settings.webhook_secret.is_some() && settings.github_access.is_none() {
            bail!("webhooks need a way in to GitHub: set GITHUB_TOKEN, or GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY");
        }
        if settings.webhook_secret.is_some() && settings.served_repositories().is_empty() {
            bail!(
                "whoever installs the App would reach DataHub through it; set `repositories` under [server], such as [\"acme/*\"]"
            );
        }
        let listener = TcpListener::bind(&addresses[..])
            .await
            .with_context(|| format!("{address} cannot be listened on; choose another port"))?;
        let local = listener.local_addr()?;
        // A public server wants a credential, which a page that has borrowed its name does not have.
        let hosts = ["localhost", "127.0.0.1", "::1", &local.ip().to_string()]
            .into_iter()
            .filter(|_| !is_public)
            .map(String::from)
            .collect();
        let origins = ["localhost", "127.0.0.1", "[::1]"].map(|host| format!("http://{host}:{}", local.port()));
        let origins = origins.into_iter().chain(server.url.clone()).collect();
        let (local_url, closing) = (format!("http://{local}"), CancellationToken::new());
        let url = server.url.clone().unwrap_or_else(|| local_url.clone());
        // An address such as 0.0.0.0 is no use in a link.
        let url = (server.url.is_some() || !local.ip().is_unspecified()).then_some(url);
        service.offer_page(move || url.clone());
        // Webhooks and Slack come from outside, so a proxy stands before this server even where it listens on loopback.
        let is_private = !is_public && settings.webhook_secret.is_none() && settings.slack.is_none();
        Ok(Self { service, listener, is_private, local_url, hosts, origins, closing })
    }

    /// `announce` is called once a signal would stop it gracefully.
    pub async fn serve(self, mcp: Router, announce: impl FnOnce()) -> Result<()> {
        let Self { service, listener, is_private, closing, .. } = self;
        let (work, stopping) = (TaskTracker::new(), CancellationToken::new());
        start_workers(&service, &work, &stopping);
        let guard = Arc::new(Guard::new(service.clone(), is_private, work.clone())?);
        let guarded = |routes: Router, door| {
            routes.route_layer(middleware::from_fn_with_state((guard.clone(), door), guard::admit))
        };
        let router = github::routes()
            .merge(slack::routes())
            .merge(observe::probes())
            .merge(oauth::metadata(&service.settings))
            .with_state(service.clone())
            .merge(page::routes(service.clone(), guard.clone(), is_private))
            .merge(guarded(mcp, Door::Mcp))
            .merge(guarded(api::routes().with_state(service.clone()), Door::Api))
            .merge(guarded(observe::metrics().with_state(service.clone()), Door::Metrics))
            .layer(middleware::from_fn_with_state(service, observe::record));

        let signal = signal()?;
        announce();
        // A reply goes out in several small writes, which would otherwise wait on one another's acknowledgements.
        let serving = axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), router);
        let serving = tokio::spawn(serving.with_graceful_shutdown(stopping.clone().cancelled_owned()).into_future());
        signal.await;
        tracing::info!("stopping");
        stopping.cancel();
        work.close();
        // What is cut off here is claimed in the store, and another replica takes it over.
        drop(timeout(DRAIN_TIME, work.wait()).await);
        // The last replies are still on their way out.
        tokio::time::sleep(Duration::from_millis(100)).await;
        closing.cancel();
        drop(timeout(Duration::from_secs(2), serving).await);
        Ok(())
    }
}

/// Empty where it is missing, or is no text.
fn header_text<'h>(headers: &'h http::HeaderMap, name: &str) -> &'h str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn start_workers(service: &Arc<Service>, work: &TaskTracker, stopping: &CancellationToken) {
    let for_slack = [true; WORKERS].into_iter().filter(|_| service.settings.slack.is_some());
    for is_for_slack in
        [false; WORKERS].into_iter().filter(|_| service.settings.webhook_secret.is_some()).chain(for_slack)
    {
        let (service, stopping) = (service.clone(), stopping.clone());
        work.spawn(async move {
            while !stopping.is_cancelled() {
                if is_for_slack { service.chat().await } else { service.work().await }
            }
        });
    }
    const PAUSE: Duration = Duration::from_secs(5);
    const PAUSES_AN_HOUR: u64 = 720;
    let (service, stopping) = (service.clone(), stopping.clone());
    work.spawn(async move {
        for round in 0.. {
            let tidied = if round % PAUSES_AN_HOUR == 0 { service.tidy().await } else { Ok(()) };
            if let Err(error) = tidied.and(service.take_over().await) {
                tracing::error!("upkeep failed: {error:#}");
            }
            if timeout(PAUSE, stopping.cancelled()).await.is_ok() {
                break;
            }
        }
    });
}

#[cfg(unix)]
fn signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn signal() -> Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
