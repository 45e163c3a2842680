//! How any service is reached over HTTP.

use std::time::Duration;

/// A client for one service. It follows no redirect, which would drop a request's body or pass its token on.
pub fn http_client(url: &str) -> reqwest::Result<reqwest::Client> {
    http_builder(url).redirect(reqwest::redirect::Policy::none()).build()
}

pub fn http_builder(url: &str) -> reqwest::ClientBuilder {
    let mut builder = reqwest::Client::builder().connect_timeout(Duration::from_secs(10));
    builder = builder.user_agent(concat!("shearpin/", env!("CARGO_PKG_VERSION")));
    if url.starts_with("http://") {
        // Plain HTTP needs no certificates, and they take long to load.
        builder = builder.tls_certs_only([]);
    }
    if reqwest::Url::parse(url).is_ok_and(|url| is_local(&url)) { builder.no_proxy() } else { builder }
}

fn is_local(url: &reqwest::Url) -> bool {
    matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}

/// Whether nobody on the network can read or alter what goes there.
pub fn is_private(url: &reqwest::Url) -> bool {
    url.scheme() == "https" || is_local(url)
}
