use std::{io::IsTerminal, sync::Arc};

use anyhow::Result;
use clap::Args;

use super::output::{print, tell};
use crate::{service::Service, web::host_page};

#[derive(Args)]
pub struct Review {
    /// A plan's id; the queue, if this is left out
    plan: Option<String>,
    /// The port on 127.0.0.1; any that is free by default
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Print the address, and open no browser
    #[arg(long)]
    no_open: bool,
}

impl Review {
    pub async fn run(self, service: Service) -> Result<bool> {
        service.enrol_from_settings().await?;
        let path = match &self.plan {
            Some(id) => format!("changes/{}", service.stored_plan(id).await?.id),
            None => String::new(),
        };
        if service.approvers().await?.is_empty() {
            tell("Nobody can sign in yet. Enrol yourself with `shearpin approver add NAME`.\n");
        }
        let url = format!("{}/{path}", host_page(Arc::new(service), self.port)?);
        print(&format!("{url}\n"))?;
        tell("The review page runs until you press Ctrl-C.\n");
        if !self.no_open && std::io::stdout().is_terminal() {
            // With no browser here, the address is all that is needed.
            tokio::task::spawn_blocking(move || webbrowser::open(&url));
        }
        Ok(tokio::signal::ctrl_c().await.map(|()| true)?)
    }
}
