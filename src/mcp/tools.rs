//! The six tools. Each has a file here for its arguments and its handler, and one in `tools/` for its description.

mod generate_migration;
mod open_fix_pr;
mod resolve_entity;
mod score_change;
mod trace_impact;
mod write_back_incident;

use anyhow::{Context, Result, bail};
use rmcp::model::{CallToolResponse, JsonObject, MetaObject, Tool, ToolAnnotations};
use schemars::JsonSchema;

use super::{
    call::{Call, reply},
    schema,
};
use crate::{
    model::{Change, Dialect, Input, Report},
    render::page::{DEFAULT_LIMIT, MOST_LIMIT, Page},
};

/// What a tool does outside Shearpin.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Reads,
    Writes,
}

macro_rules! tools {
    ($($name:ident: $title:literal, $reach:ident;)+) => {
        pub fn definitions() -> Vec<Tool> {
            vec![$(definition::<$name::Arguments, $name::Output>(
                stringify!($name),
                $title,
                include_str!(concat!("../../tools/", stringify!($name), ".md")),
                Reach::$reach,
            )),+]
        }

        /// `None` where there is no such tool.
        pub async fn run(call: &Call<'_>) -> Option<Result<CallToolResponse>> {
            match &*call.request.name {
                $(stringify!($name) => Some(async { $name::run(call, call.arguments()?).await }.await),)+
                _ => None,
            }
        }
    };
}

tools! {
    resolve_entity: "Find a table or model", Reads;
    trace_impact: "Trace what reads it", Reads;
    score_change: "Judge a schema change", Reads;
    generate_migration: "Plan a safe migration", Reads;
    open_fix_pr: "Open the fix pull request", Writes;
    write_back_incident: "Record the change in DataHub", Writes;
}

fn definition<A: JsonSchema, O: JsonSchema>(name: &'static str, title: &str, description: &str, reach: Reach) -> Tool {
    let paragraphs: Vec<_> =
        description.trim().replace('\r', "").split("\n\n").map(|paragraph| paragraph.replace('\n', " ")).collect();
    let mut tool = Tool::new(name, paragraphs.join("\n\n"), schema::of_input::<A>());
    let writes = reach == Reach::Writes;
    tool.title = Some(title.into());
    tool.output_schema = Some(schema::of_output::<O>());
    tool.annotations =
        Some(ToolAnnotations::new().read_only(!writes).destructive(writes).idempotent(true).open_world(true));
    tool.meta =
        writes.then(|| MetaObject(JsonObject::from_iter([("anthropic/requiresUserInteraction".into(), true.into())])));
    tool
}

/// The one proposal among a tool's arguments.
fn proposal(
    changes: Option<Vec<Change>>,
    sql: Option<String>,
    dialect: Option<Dialect>,
    base: Option<String>,
    pull_request: Option<u64>,
) -> Result<Input> {
    // Some clients fill every argument, the unused ones with nothing.
    let is_alone = changes.is_none() && base.is_none() && pull_request.is_none();
    match (
        changes.filter(|changes| !changes.is_empty()),
        sql.filter(|sql| is_alone || !sql.trim().is_empty()),
        base.filter(|base| !base.trim().is_empty()),
        pull_request.filter(|number| *number > 0),
    ) {
        (Some(changes), None, None, None) => Ok(Input::Changes(changes)),
        (None, Some(sql), None, None) => Ok(Input::pasted(sql, dialect)),
        (None, None, Some(base), None) => Ok(Input::Base(base.trim().to_owned())),
        (None, None, None, Some(number)) => Ok(Input::PullRequest { number, head: None }),
        _ => bail!("give exactly one of `changes`, `sql`, `base` or `pull_request`"),
    }
}

/// A page of the stored report that a cursor points into, or else the first page of a new one.
async fn paged(
    call: &Call<'_>,
    is_judged: bool,
    (limit, cursor): (Option<usize>, Option<String>),
    judge: impl Future<Output = Result<Report>>,
) -> Result<CallToolResponse> {
    let limit = limit.unwrap_or(DEFAULT_LIMIT);
    if !(1..=MOST_LIMIT).contains(&limit) {
        bail!("`limit` must be from 1 to {MOST_LIMIT}; follow `next_cursor` for more");
    }
    let (report, id, offset) = match cursor.filter(|cursor| !cursor.is_empty()) {
        Some(cursor) => {
            let advice = "`cursor` is not one that a recent reply gave; call again without it";
            let (id, offset) =
                cursor.split_once(':').and_then(|(id, offset)| Some((id, offset.parse().ok()?))).context(advice)?;
            (call.service.report(id).await?.context(advice)?, id.to_owned(), offset)
        }
        None => {
            let report = judge.await?;
            let id = call.service.keep(&report, is_judged).await?;
            (report, id, 0)
        }
    };
    let (page, text) = Page::cut(&report, &id, is_judged, offset, limit);
    reply(&page, text)
}
