use anyhow::Result;
use clap::Args;

use super::output::{TextOrJson, print, print_json, progress};
use crate::{render::plain, service::Service};

#[derive(Args)]
pub struct Status {
    /// How to print it
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

impl Status {
    pub async fn run(self, service: &Service) -> Result<bool> {
        let flights = service.status(&progress).await?;
        match self.format {
            TextOrJson::Json => print_json(&flights),
            TextOrJson::Text => print(&(plain::flights(&flights) + "\n")),
        }
        .map(|()| true)
    }
}
