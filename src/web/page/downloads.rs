//! A change's report and files, to keep.

use axum::{
    extract::{Path, State},
    http::{StatusCode, header},
    response::IntoResponse,
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Answer, Shared, mishap};
use crate::{
    render::{comment, markdown, page::Page},
    service::{Dossier, Proceedings, Visitor},
};

pub async fn download(State(page): Shared, visitor: Visitor, Path((id, name)): Path<(String, String)>) -> Answer {
    let found = content(&page.service.dossier(&visitor.caller, &id).await?, &name);
    let (name, text) = found.ok_or_else(|| mishap(StatusCode::NOT_FOUND, "this change has no such file"))?;
    let disposition = format!("attachment; filename*=UTF-8''{}", utf8_percent_encode(&name, NON_ALPHANUMERIC));
    Ok(([(header::CONTENT_TYPE, "application/octet-stream".into()), (header::CONTENT_DISPOSITION, disposition)], text)
        .into_response())
}

/// A plan's file is asked for by its place in the plan, so no path comes from the browser.
fn content(Dossier { listing, report, proceedings }: &Dossier, name: &str) -> Option<(String, String)> {
    let text = match (name, proceedings) {
        ("report.md", _) => markdown::report(report),
        ("report.json", _) => serde_json::to_string_pretty(&Page::whole(report, true)).ok()?,
        ("files.patch", Some(Proceedings { stored, originals, .. })) => {
            let prefix = stored.plan.destinations.github.as_ref().map_or("", |repository| &repository.prefix);
            comment::patch(&stored.plan.files, prefix, |path| originals.get(path).cloned())
        }
        (_, proceedings) => {
            let file = proceedings.as_ref()?.stored.plan.files.get(name.parse::<usize>().ok()?)?;
            return Some((file.path.rsplit('/').next()?.to_owned(), file.content.clone()));
        }
    };
    Some((format!("{}-{name}", listing.id), text))
}
