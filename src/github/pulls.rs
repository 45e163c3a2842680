//! Reading pull requests, and what people say on them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Client, Error, encoded};
use crate::model::{Pull, PullState, or_default};

/// GitHub lists no more files than this, and takes no more comments.
const MOST_PAGES: usize = 30;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct User {
    pub id: u64,
    pub login: String,
    #[serde(rename = "type")]
    kind: String,
}

impl User {
    pub fn is_bot(&self) -> bool {
        self.kind != "User"
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Comment {
    pub id: u64,
    #[serde(default, deserialize_with = "or_default")]
    pub body: String,
    #[serde(deserialize_with = "or_default")]
    pub user: User,
    pub created_at: String,
    pub updated_at: String,
    issue_url: String,
}

impl Comment {
    /// The number of its pull request or issue.
    pub fn number(&self) -> &str {
        self.issue_url.rsplit('/').next().unwrap_or_default()
    }
}

#[derive(Debug, Deserialize)]
pub struct Review {
    #[serde(deserialize_with = "or_default")]
    pub user: User,
    pub state: String,
    pub commit_id: Option<String>,
    pub submitted_at: Option<String>,
}

#[derive(Deserialize)]
struct Sent {
    number: u64,
    html_url: String,
    state: String,
    merged: bool,
    #[serde(deserialize_with = "or_default")]
    user: User,
    head: End,
    base: End,
    changed_files: usize,
}

#[derive(Deserialize)]
struct End {
    #[serde(rename = "ref")]
    branch: String,
    sha: String,
    /// Null once a fork is deleted.
    repo: Value,
}

impl Client {
    pub async fn pull(&self, number: u64) -> Result<Pull, Error> {
        let sent: Sent = self.existing(&format!("/pulls/{number}"), &format!("pull request {number}")).await?;
        let state = match sent.state.as_str() {
            "open" => PullState::Open,
            _ if sent.merged => PullState::Merged,
            _ => PullState::Closed,
        };
        Ok(Pull {
            number: sent.number,
            url: sent.html_url,
            state,
            author: sent.user.id,
            author_login: sent.user.login,
            is_fork: sent.head.repo["full_name"] != sent.base.repo["full_name"],
            default_branch: sent.base.repo["default_branch"].as_str().unwrap_or(&sent.base.branch).to_owned(),
            head: sent.head.sha,
            branch: sent.head.branch,
            base_branch: sent.base.branch,
            base: sent.base.sha,
            changed_files: sent.changed_files,
            project: self.settings.repository.prefix.clone(),
        })
    }

    /// Every path that it touches, old names included. `None` where the list is cut off, or has moved on to another push.
    pub async fn touched_paths(&self, pull: &Pull) -> Result<Option<Vec<String>>, Error> {
        #[derive(Deserialize)]
        struct File {
            filename: String,
            previous_filename: Option<String>,
        }
        if !(1..=MOST_PAGES * super::PAGE).contains(&pull.changed_files) {
            return Ok(None);
        }
        let files: Vec<File> = self.pages(&format!("/pulls/{}/files", pull.number), MOST_PAGES).await?;
        let is_whole = files.len() == pull.changed_files && self.pull(pull.number).await?.head == pull.head;
        Ok(is_whole.then(|| {
            files.into_iter().flat_map(|file| file.previous_filename.into_iter().chain([file.filename])).collect()
        }))
    }

    /// Oldest first.
    pub async fn comments(&self, number: u64) -> Result<Vec<Comment>, Error> {
        self.pages(&format!("/issues/{number}/comments"), MOST_PAGES).await
    }

    /// The latest comments on all of the repository's pull requests and issues.
    pub async fn recent_comments(&self) -> Result<Vec<Comment>, Error> {
        self.pages("/issues/comments?sort=updated&direction=desc", 10).await
    }

    /// Oldest first.
    pub async fn reviews(&self, number: u64) -> Result<Vec<Review>, Error> {
        self.pages(&format!("/pulls/{number}/reviews"), MOST_PAGES).await
    }

    /// Anyone who can read a repository can comment and review, so this is asked of each approver.
    pub async fn may_write(&self, login: &str) -> Result<bool, Error> {
        let found = self.get(&format!("/collaborators/{}/permission", encoded(login))).await?;
        Ok(found.is_some_and(|found| found["permission"] == "admin" || found["permission"] == "write"))
    }

    /// The pull requests from one of the repository's own branches, newest first. `state` is `open` or `all`.
    pub async fn pulls_from(&self, branch: &str, state: &str) -> Result<Vec<Value>, Error> {
        let owner = self.settings.repository.name.split('/').next().unwrap_or_default();
        self.existing(&format!("/pulls?state={state}&head={owner}:{}", encoded(branch)), "its pull requests").await
    }
}
