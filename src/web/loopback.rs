//! The review page alone, on this machine, for `shearpin review` and for a server on stdio.

use std::{
    net::{Ipv4Addr, TcpListener},
    sync::{Arc, OnceLock},
};

use anyhow::{Context, Result};
use tokio_util::task::TaskTracker;

use super::{guard::Guard, page};
use crate::service::Service;

/// Serves until the process ends, and gives the page's address. Port 0 is any that is free.
pub fn host_page(service: Arc<Service>, port: u16) -> Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let listener = listener.with_context(|| format!("port {port} cannot be listened on; choose another"))?;
    listener.set_nonblocking(true)?;
    let url = format!("http://{}", listener.local_addr()?);
    let guard = Arc::new(Guard::new(service.clone(), true, TaskTracker::new())?);
    tokio::spawn(
        axum::serve(tokio::net::TcpListener::from_std(listener)?, page::routes(service, guard, true)).into_future(),
    );
    Ok(url)
}

/// No port is opened until a reply has to link to the page.
pub fn host_page_when_needed(service: &Arc<Service>) {
    let (weak, url) = (Arc::downgrade(service), OnceLock::new());
    service.offer_page(move || {
        let host = || {
            host_page(weak.upgrade()?, 0)
                .inspect_err(|error| tracing::error!("there is no review page: {error:#}"))
                .ok()
        };
        url.get_or_init(host).clone()
    });
}
