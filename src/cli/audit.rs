use anyhow::Result;
use clap::Args;

use super::output::{TextOrJson, print, print_json};
use crate::{
    render::{audit::in_words, one_line},
    service::Service,
};

#[derive(Args)]
pub struct Audit {
    /// A plan's id; every record, if this is left out
    plan: Option<String>,
    /// Only the records after this sequence number, for an export that goes on from the last
    #[arg(long, value_name = "N", default_value_t = 0)]
    after: i64,
    /// How to print it
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

impl Audit {
    pub async fn run(self, service: &Service) -> Result<bool> {
        let events = service.audit(self.plan.as_deref(), self.after, i64::MAX).await?;
        if matches!(self.format, TextOrJson::Json) {
            return print_json(&events).map(|()| true);
        }
        let lines = events.iter().map(|event| {
            let plan = if self.plan.is_some() { String::new() } else { format!("{:<30} ", event.plan_id) };
            format!("{} {plan}{:<16} {}\n", event.at, event.event, one_line(&in_words(&event.detail)))
        });
        print(&lines.collect::<String>()).map(|()| true)
    }
}
