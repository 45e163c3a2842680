use anyhow::Result;
use clap::Args;

use super::output::{TextOrJson, count, print, print_json};
use crate::{render::backtest, service::Service};

#[derive(Args)]
pub struct Backtest {
    /// The branch or commit to look back from
    #[arg(default_value = "HEAD", value_name = "REF")]
    branch: String,
    /// How many commits to read; a merge counts as one
    #[arg(long, value_name = "N", default_value_t = 100)]
    commits: usize,
    /// How to print it
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

impl Backtest {
    /// What is past blocks nothing, so any result is a success.
    pub async fn run(self, service: &Service) -> Result<bool> {
        let result = service.backtest(&self.branch, self.commits, &|done, total| count(done, total, "commits")).await?;
        match self.format {
            TextOrJson::Text => print(&backtest::text(&result)),
            TextOrJson::Json => print_json(&result),
        }
        .map(|()| true)
    }
}
