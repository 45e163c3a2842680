use anyhow::Result;
use clap::Args;

use super::output::{TextOrJson, print, print_json};
use crate::{
    judge::Unbound,
    model::{counted, some_of},
    render::{one_line, terminal},
    service::{Diagnosis, Service},
};

#[derive(Args)]
pub struct Doctor {
    /// Also render each dbt model, and compare that with its compiled SQL
    #[arg(long)]
    render: bool,
    /// How to print it
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

impl Doctor {
    pub async fn run(self, service: &Service) -> Result<bool> {
        let diagnosis = service.doctor(self.render).await;
        match self.format {
            TextOrJson::Json => print_json(&diagnosis),
            TextOrJson::Text => print(&text(&diagnosis)),
        }?;
        Ok(diagnosis.healthy)
    }
}

fn text(diagnosis: &Diagnosis) -> String {
    let survey = &diagnosis.survey;
    let listed = |label: &str, model: &Unbound| {
        let place = model.location.place().map(|place| format!(" ({place})")).unwrap_or_default();
        format!("{label}: {}{place}: {}", model.id, model.reason)
    };
    let mut lines = Vec::new();
    lines.extend(survey.unbound.iter().map(|model| listed("not bound", model)));
    lines.extend(survey.differ_from_catalog.iter().map(|model| listed("catalog differs", model)));
    if !survey.open.is_empty() {
        let (count, names) = (counted(survey.open.len(), "table"), some_of(survey.open.iter().map(String::as_str), 5));
        lines.push(format!("columns not all known: {count} ({names}); for dbt, `dbt docs generate` lists them"));
    }
    if let Some(renderings) = &diagnosis.renderings {
        let before = lines.len();
        lines.extend(
            renderings
                .iter()
                .filter_map(|model| Some(format!("not rendered: {}: {}", model.id, model.difference.as_ref()?))),
        );
        lines.push(format!(
            "{} of {} models render as dbt compiled them",
            renderings.len() - (lines.len() - before),
            renderings.len()
        ));
    }
    lines.extend(diagnosis.warnings.iter().map(|warning| format!("warning: {warning}")));
    lines.extend(
        diagnosis
            .connections
            .iter()
            .map(|link| format!("{}: {}: {}", link.service, if link.works { "ok" } else { "FAILED" }, link.detail)),
    );
    lines.push(format!(
        "{}; {} of {} with code bind whole",
        counted(diagnosis.assets, "local asset"),
        survey.bound,
        survey.models
    ));
    let lines: String = lines.iter().map(|line| one_line(line) + "\n").collect();
    format!("{}{}{lines}", terminal::gaps(&diagnosis.unread), terminal::gaps(&diagnosis.gaps))
}
