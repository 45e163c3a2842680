use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Effect, GapKind, Input, Stage, Subject, Verdict, digest, named};

named! {
    /// In the order that the files run.
    pub enum Role {
        Expand = "expand",
        Backfill = "backfill",
        Verify = "verify",
        Edit = "edit",
        Contract = "contract",
        Rollback = "rollback",
        // What a migration tool needs beside a migration, and nobody runs by hand.
Config = "config", Doc = "doc",
    }
}

named! {
    pub enum Strategy {
        Direct = "direct",
        ExpandContract = "expand_contract",
    }
}

named! {
    pub enum WriteKind {
        PullRequest = "pull_request",
        Incident = "incident",
        Tag = "tag",
        Link = "link", Description = "description", Document = "document",
    }
}

/// Stands in a preview for the link that exists only once the pull request does.
pub const PULL_REQUEST_URL: &str = "{{pull_request_url}}";
/// Stands for where the request came in, so that one proposal has one plan whatever the door.
pub const DOOR: &str = "{{door}}";

/// The id of the write that merges a plan's pull request.
pub const MERGE: &str = "merge";

/// The lines around a change's own text in a description.
pub fn block_markers(change_key: &str) -> (String, String) {
    (format!("<!-- shearpin {change_key} -->"), format!("<!-- end shearpin {change_key} -->"))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PlanFile {
    /// Relative to the project.
    pub path: String,
    pub role: Role,
    pub content: String,
    /// The `text_digest` of the file that it replaces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub replaces: Option<String>,
}

/// One outside mutation, which a person approves or does not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Write {
    pub id: String,
    /// Where it lands, in words.
    pub target: String,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Action {
    PullRequest {
        branch: String,
        title: String,
        body: String,
        /// Logins, and teams as `organisation/slug`.
        reviewers: Vec<String>,
    },
    /// Of the plan's own pull request. No plan lists it, so no tool can ask for it.
    Merge {
        branch: String,
    },
    Incident {
        urns: Vec<String>,
        title: String,
        description: String,
        priority: String,
    },
    Resolve {
        urn: String,
        message: String,
    },
    Tag {
        tag: String,
        urns: Vec<String>,
        replaces: Option<String>,
    },
    /// Each tag, with the asset that loses it.
    Untag {
        tags: Vec<(String, String)>,
    },
    TagColumns {
        columns: Vec<TaggedColumn>,
    },
    Link {
        urn: String,
        label: String,
        url: String,
    },
    Describe {
        notes: Vec<Note>,
    },
    Document {
        title: String,
        text: String,
        urns: Vec<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaggedColumn {
    pub urn: String,
    pub path: String,
    pub tags: Vec<String>,
}

/// A marked block in the description of a dataset or of one of its columns.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Note {
    pub urn: String,
    pub column: Option<String>,
    /// With its markers. `None` takes the block out.
    pub text: Option<String>,
}

impl Write {
    pub fn kind(&self) -> WriteKind {
        match self.action {
            Action::PullRequest { .. } | Action::Merge { .. } => WriteKind::PullRequest,
            Action::Incident { .. } | Action::Resolve { .. } => WriteKind::Incident,
            Action::Tag { .. } | Action::Untag { .. } | Action::TagColumns { .. } => WriteKind::Tag,
            Action::Describe { .. } => WriteKind::Description,
            Action::Document { .. } => WriteKind::Document,
            Action::Link { .. } => WriteKind::Link,
        }
    }

    /// The exact text that would be written.
    pub fn preview(&self) -> String {
        match &self.action {
            Action::PullRequest { title, body, .. } => format!("{title}\n\n{body}"),
            Action::Incident { title, description, .. } => format!("{title}\n\n{description}"),
            Action::Document { title, text, .. } => format!("{title}\n\n{text}"),
            Action::Resolve { message, .. } => message.clone(),
            Action::Merge { branch } => format!("{branch} is merged, if it still holds exactly this plan's commit."),
            Action::Tag { tag, urns, replaces } => {
                let other = replaces.as_ref().map(|other| format!(", in place of {other},")).unwrap_or_default();
                format!("{tag}{other} on:\n{}", urns.join("\n"))
            }
            Action::Untag { tags } => tags.iter().map(|(tag, urn)| format!("{tag} off {urn}\n")).collect(),
            Action::TagColumns { columns } => {
                columns.iter().map(|own| format!("{} on {} of {}\n", own.tags.join(", "), own.path, own.urn)).collect()
            }
            Action::Describe { notes } => notes
                .iter()
                .map(|Note { urn, column, text }| {
                    let column = column.as_ref().map(|path| format!("{path} of ")).unwrap_or_default();
                    format!("In {column}{urn}:\n{}\n", text.as_deref().unwrap_or("Shearpin's block is taken out."))
                })
                .collect(),
            Action::Link { label, url, .. } => format!("{label}: {url}"),
        }
    }
}

/// Where a plan's writes would go. `None` is a service that is not configured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Destinations {
    pub datahub: Option<String>,
    pub github: Option<Repository>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repository {
    pub api_url: String,
    /// `owner/name`.
    pub name: String,
    /// The branch to merge into; the repository's default if `None`.
    pub base: Option<String>,
    /// The project's folder in the repository: empty, or ending in `/`.
    pub prefix: String,
}

/// What was asked for, as the planner understood it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    /// The person's own words.
    pub words: String,
    /// What you assumed in turning them into a change.
    pub assumptions: Vec<String>,
    /// What you could not settle.
    pub open_questions: Vec<String>,
    /// How sure you are that the change is what they meant: high, medium or low.
    #[serde(deserialize_with = "as_text")]
    pub confidence: String,
}

/// Models give a confidence as a number as readily as a word.
fn as_text<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let value = serde_json::Value::deserialize(deserializer)?;
    Ok(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}

/// Files and writes that never change once they have an id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// Names the change across plans, in branches and incidents.
    pub change_key: String,
    pub title: String,
    pub input: Input,
    pub subjects: Vec<Subject>,
    /// Set on the plan that ends a change.
    pub closes: Option<Closing>,
    pub verdict: Verdict,
    pub verdict_after_fix: Verdict,
    pub strategy: Strategy,
    /// The consumers that were known to be hurt, by id.
    pub victims: BTreeMap<String, Effect>,
    /// The owners of each critical consumer among them, by its name.
    pub critical_owners: BTreeMap<String, Vec<String>>,
    /// The kinds of gap that the evidence had.
    pub gaps: BTreeSet<GapKind>,
    /// The proposal's own files, each with its `text_digest`. They must have been pushed as they are.
    pub rests_on: BTreeMap<String, Option<String>>,
    /// What the plan leaves to a person, and what it could not do.
    pub notes: Vec<String>,
    pub files: Vec<PlanFile>,
    pub writes: Vec<Write>,
    pub destinations: Destinations,
    /// The files hold SQL or words that the proposal's author wrote.
    pub has_free_text: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Closing {
    pub stage: Stage,
    /// It was withdrawn on somebody's word, which no check can confirm.
    pub is_on_request: bool,
}

impl Destinations {
    /// Empty where there is none.
    pub fn repository(&self) -> &str {
        self.github.as_ref().map_or("", |repository| &repository.name)
    }
}

impl Plan {
    pub fn id(&self) -> String {
        digest("plan", 24, self)
    }

    /// What an approver may do once the pull request is open.
    pub fn merge(&self) -> Option<Write> {
        self.writes.iter().find_map(|write| match &write.action {
            Action::PullRequest { branch, .. } => Some(Write {
                id: MERGE.into(),
                target: "merging the pull request".into(),
                action: Action::Merge { branch: branch.clone() },
            }),
            _ => None,
        })
    }
}

/// A plan as its caller is shown it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Offer {
    pub plan_id: String,
    pub verdict: Verdict,
    /// The verdict of the finished change, once the edits are made.
    pub verdict_after_fix: Verdict,
    pub strategy: Strategy,
    pub notes: Vec<String>,
    pub files: Vec<PlanFile>,
    pub writes: Vec<Preview>,
    /// The resource that holds every document and preview whole.
    pub plan_uri: String,
    pub next_step: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Preview {
    pub id: String,
    pub kind: WriteKind,
    pub target: String,
    pub preview: String,
}

named! {
    pub enum Status {
        Done = "done",
        ApprovalRequired = "approval_required",
        Refused = "refused",
        Partial = "partial",
    }
}

named! {
    pub enum ItemStatus {
        Done = "done",
        NotApproved = "not_approved",
        Failed = "failed",
        Unconfirmed = "unconfirmed",
    }
}

/// What became of one write.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Outcome {
    pub id: String,
    pub status: ItemStatus,
    /// The link or URN of what was made, or why it was not.
    pub detail: String,
}

/// The answer of a writing tool.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Delivery {
    pub status: Status,
    pub plan_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// Where a person can approve.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review_url: Option<String>,
    pub items: Vec<Outcome>,
    pub next_step: String,
}
