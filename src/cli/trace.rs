use anyhow::Result;
use clap::{Args, ValueEnum};

use super::output::{print, print_json, progress, warn};
use crate::{
    render::{mermaid, page::Page, terminal},
    service::Service,
};

/// Mermaid refuses a graph with more than 500 edges.
const MOST_NODES: usize = 400;

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Mermaid,
}

#[derive(Args)]
pub struct Trace {
    /// A table or model name, a dbt unique id, or a DataHub URN
    entity: String,
    /// The whole table, if this is left out
    column: Option<String>,
    /// How to print it
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Trace {
    /// Fails where the trace is incomplete.
    pub async fn run(self, service: &Service) -> Result<bool> {
        let report = service.trace(&self.entity, self.column.as_deref(), &progress).await?;
        match self.format {
            Format::Text => print(&terminal::trace(&report)),
            Format::Json => print_json(&Page::whole(&report, false)),
            Format::Mermaid => {
                report.gaps.iter().for_each(|gap| warn(&gap.message));
                print(&mermaid::graph(&report, MOST_NODES))
            }
        }?;
        Ok(report.gaps.is_empty())
    }
}
