use std::sync::Arc;

use anyhow::Result;
use clap::Args;

use super::output::{TextOrJson, tell};
use crate::{
    gate::random_key,
    mcp::Server,
    service::Service,
    web::{Site, host_page_when_needed},
};

#[derive(Args)]
pub struct Serve {
    /// Serve MCP at /mcp, the review page, webhooks and Slack on this address, or on this port of loopback
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    /// text logs errors; json also logs each request and tool call
    #[arg(long, value_enum, default_value_t)]
    pub log: TextOrJson,
}

impl Serve {
    pub async fn run(self, service: Service) -> Result<bool> {
        let service = Arc::new(service);
        let enrolling = service.clone();
        // At once, since whoever enrols first needs nobody to vouch for them.
        tokio::spawn(
            async move { enrolling.enrol_from_settings().await.inspect_err(|error| tracing::error!("{error:#}")) },
        );
        let Some(address) = self.http else {
            host_page_when_needed(&service);
            return Server::new(service, &random_key()?)?.serve_stdio().await.map(|()| true);
        };
        let site = Site::bind(service.clone(), &address).await?;
        let server = Server::new(service.clone(), &service.signing_key().await?)?;
        let mcp = server.routes(site.hosts.clone(), site.origins.clone(), site.closing.clone());
        let listening = format!("listening on {}/mcp", site.local_url);
        let announce = || match self.log {
            TextOrJson::Text => tell(&format!("{listening}\n")),
            TextOrJson::Json => tracing::info!("{listening}"),
        };
        site.serve(mcp, announce).await.map(|()| true)
    }
}
