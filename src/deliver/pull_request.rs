//! One commit on one branch, and one pull request. The ref is made last, so a failure leaves no half-made branch.

use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::{Errand, Failure};
use crate::{
    github::{Client, Error, again_if_lost, encoded},
    model::{Input, PLANS_FOLDER, PlanFile, same_name, text_digest},
};

struct Remote<'a> {
    errand: &'a Errand<'a>,
    github: &'a Client,
}

fn text(value: &Value) -> Result<String, Failure> {
    value
        .as_str()
        .map(str::to_owned)
        .ok_or_else(|| Failure::Unconfirmed("GitHub's answer lacks a field that its API promises".into()))
}

impl Errand<'_> {
    pub(super) async fn pull_request(
        &self,
        branch: &str,
        title: &str,
        body: &str,
        reviewers: &[String],
    ) -> Result<String, Failure> {
        let remote = self.remote()?;
        persisting(|| remote.publish(branch, title, body, reviewers)).await
    }

    pub(super) async fn merge(&self, branch: &str) -> Result<String, Failure> {
        let remote = self.remote()?;
        persisting(|| remote.merge(branch)).await
    }

    fn remote(&self) -> Result<Remote<'_>, Failure> {
        let github = self.courier.github.ok_or_else(|| Failure::Failed("GitHub is not configured".into()))?;
        Ok(Remote { errand: self, github })
    }
}

/// Every step first looks for what it makes, so after a lost reply the whole can safely start again.
async fn persisting<F: Future<Output = Result<String, Failure>>>(steps: impl Fn() -> F) -> Result<String, Failure> {
    again_if_lost(steps, |failure| matches!(failure, Failure::Unconfirmed(_))).await
}

impl Remote<'_> {
    /// GitHub is given the commit that was checked, and refuses if the branch has moved since.
    async fn merge(&self, branch: &str) -> Result<String, Failure> {
        let pulls = self.github.pulls_from(branch, "all").await?;
        let pull = pulls.iter().find(|pull| pull["state"] == "open").or(pulls.first());
        let pull = pull.ok_or_else(|| Failure::Failed(format!("there is no pull request from {branch}")))?;
        let (head, url) = (text(&pull["head"]["sha"])?, text(&pull["html_url"])?);
        // Anyone who can push can write our trailers, so only our own record says whose commit this is.
        let events = self.errand.courier.store.events(Some(self.errand.entry.plan_id), 0, i64::MAX).await?;
        if !events.iter().any(|event| event.detail["commit"] == head) || pull["base"]["ref"] != self.base().await? {
            return Err(Failure::Failed(format!(
                "{url} is no longer what this plan opened; review and merge it on GitHub"
            )));
        }
        if pull["merged_at"].is_string() {
            return Ok(url);
        }
        let repository = self.existing("", "the repository").await?;
        let methods =
            [("merge", "allow_merge_commit"), ("squash", "allow_squash_merge"), ("rebase", "allow_rebase_merge")];
        let (path, mut refusal) =
            (format!("/pulls/{}/merge", pull["number"]), "the repository allows no way to merge".into());
        for (method, _) in methods.iter().filter(|(_, setting)| repository[setting] != false) {
            match self.write(Method::PUT, &path, json!({"sha": head, "merge_method": method})).await? {
                // A branch's rules may forbid a way that the repository allows.
                Err(error) if error.has_status(StatusCode::METHOD_NOT_ALLOWED) => refusal = error.to_string(),
                merged => return Ok(merged.map(|_| url)?),
            }
        }
        Err(Failure::Failed(refusal))
    }

    async fn base(&self) -> Result<String, Failure> {
        match self.errand.permit.plan().destinations.github.as_ref().and_then(|planned| planned.base.as_ref()) {
            Some(base) => Ok(base.clone()),
            None => text(&self.existing("", "the repository").await?["default_branch"]),
        }
    }

    async fn publish(&self, branch: &str, title: &str, body: &str, reviewers: &[String]) -> Result<String, Failure> {
        let base = self.base().await?;
        let earlier = self.push(branch, &base, title).await?;

        let pulls = self.github.pulls_from(branch, "all").await?;
        let pull = match pulls.iter().find(|pull| pull["state"] == "open") {
            None if pulls.iter().any(|pull| earlier.as_ref().is_some_and(|commit| pull["head"]["sha"] == *commit)) => {
                return Err(Failure::Failed(format!(
                    "a person closed the pull request from {branch}; reopen it, or delete the branch"
                )));
            }
            None => match self
                .write(Method::POST, "/pulls", json!({"title": title, "body": body, "head": branch, "base": base}))
                .await?
            {
                // GitHub says both of these for a moment after our own write.
                Err(error)
                    if ["already exists", "No commits between", "head"].iter().any(|lag| {
                        error.has_status(StatusCode::UNPROCESSABLE_ENTITY) && error.to_string().contains(lag)
                    }) =>
                {
                    return Err(Failure::Unconfirmed(error.to_string()));
                }
                opened => opened?,
            },
            Some(pull) if pull["title"] == title && pull["body"] == body => pull.clone(),
            Some(pull) => {
                self.write(Method::PATCH, &format!("/pulls/{}", pull["number"]), json!({"title": title, "body": body}))
                    .await??
            }
        };
        self.ask_for_reviews(&pull, reviewers).await?;
        text(&pull["html_url"])
    }

    /// GitHub refuses a whole request for one person who cannot review, so each is asked alone, and a refusal is passed over.
    async fn ask_for_reviews(&self, pull: &Value, reviewers: &[String]) -> Result<(), Failure> {
        let number = pull["number"].as_u64().unwrap_or_default();
        let reviews = if reviewers.is_empty() { Vec::new() } else { self.github.reviews(number).await? };
        for reviewer in reviewers {
            let (name, list, member, asked) = match reviewer.split_once('/') {
                Some((_, slug)) => (slug, "requested_teams", "slug", "team_reviewers"),
                None => (reviewer.as_str(), "requested_reviewers", "login", "reviewers"),
            };
            let listed = pull[list].as_array().into_iter().flatten().filter_map(|own| own[member].as_str());
            let mut known = listed
                .chain(reviews.iter().map(|review| review.user.login.as_str()))
                .chain(pull["user"]["login"].as_str());
            // A name from a catalog may be a stranger's login.
            if !known.any(|known| same_name(known, name))
                && (member == "slug" || self.github.may_write(name).await.unwrap_or(false))
            {
                drop(
                    self.write(Method::POST, &format!("/pulls/{number}/requested_reviewers"), json!({asked: [name]}))
                        .await?,
                );
            }
        }
        Ok(())
    }

    /// Gives the plan's commit, where the branch held it already.
    async fn push(&self, branch: &str, base: &str, title: &str) -> Result<Option<String>, Failure> {
        let plan_trailer = format!("Shearpin-Plan: {}", self.errand.entry.plan_id);
        let head = self.github.tip(branch).await?;
        if let Some(head) = &head {
            let commit = self.commit(head).await?;
            if !is_ours(&commit) {
                return Err(Failure::Failed(format!(
                    "the branch {branch} has commits that Shearpin did not make; merge or delete it first"
                )));
            }
            if text(&commit["message"])?.lines().any(|line| line == plan_trailer) {
                return Ok(Some(head.clone()));
            }
        }

        let parent = self.github.tip(base).await?.ok_or_else(|| Error::missing(&format!("the branch {base}")))?;
        let plan = self.errand.permit.plan();
        let planned_head = if let Input::PullRequest { head, .. } = &plan.input { head.as_ref() } else { None };
        if planned_head.is_some_and(|head| *head != parent) {
            return Err(Failure::Failed(format!("{base} has been pushed to since the plan was made")));
        }
        let base_tree = text(&self.commit(&parent).await?["tree"]["sha"])?;
        for (path, digest) in plan.rests_on.iter().filter(|_| planned_head.is_none()) {
            if self.pushed(path, &parent).await?.1 != *digest {
                return Err(differs(path, base));
            }
        }
        let mut entries = Vec::new();
        for file in &plan.files {
            entries.push(self.entry(file, &parent, base).await?);
        }
        let tree = text(
            &self.write(Method::POST, "/git/trees", json!({"base_tree": base_tree, "tree": entries})).await??["sha"],
        )?;
        if tree == base_tree {
            return Err(Failure::Failed(format!("{base} already holds this plan's files")));
        }
        let message = format!("{title}\n\n{plan_trailer}\nShearpin-Tree: {tree}");
        let commit = text(
            &self
                .write(Method::POST, "/git/commits", json!({"message": message, "tree": tree, "parents": [parent]}))
                .await??["sha"],
        )?;
        self.errand.courier.store.record(self.errand.entry.plan_id, "committed", json!({"commit": commit})).await?;
        let moved = match head {
            Some(_) => {
                self.write(
                    Method::PATCH,
                    &format!("/git/refs/heads/{}", encoded(branch)),
                    json!({"sha": commit, "force": true}),
                )
                .await?
            }
            None => {
                self.write(Method::POST, "/git/refs", json!({"ref": format!("refs/heads/{branch}"), "sha": commit}))
                    .await?
            }
        };
        match moved {
            // A 422 may or may not mean that the ref exists, so it is looked for again.
            Err(error) if error.has_status(StatusCode::UNPROCESSABLE_ENTITY) => {
                Err(Failure::Unconfirmed(error.to_string()))
            }
            moved => Ok(moved.map(|_| None)?),
        }
    }

    /// A file's entry in the new tree, once what it replaces is seen to be what the plan was made from.
    async fn entry(&self, file: &PlanFile, commit: &str, base: &str) -> Result<Value, Failure> {
        let (path, pushed) = self.pushed(&file.path, commit).await?;
        // An earlier plan of this change may have been merged; its folder is ours to bring up to date.
        let is_ours = file.path.starts_with(PLANS_FOLDER);
        if pushed != file.replaces && pushed != Some(text_digest(&file.content)) && !is_ours {
            return Err(differs(&path, base));
        }
        Ok(json!({"path": path, "mode": "100644", "type": "blob", "content": file.content}))
    }

    /// A project file's path in the repository, and its digest at a commit.
    async fn pushed(&self, path: &str, commit: &str) -> Result<(String, Option<String>), Failure> {
        let path = format!("{}{path}", self.github.settings.repository.prefix);
        if path
            .split('/')
            .any(|part| matches!(part.to_ascii_lowercase().as_str(), "" | "." | ".." | ".git" | ".github"))
        {
            return Err(Failure::Failed(format!("{path} is outside the project, or under .github")));
        }
        let digest = self.github.file(&path, commit).await?.map(|text| text_digest(&text));
        Ok((path, digest))
    }

    async fn commit(&self, sha: &str) -> Result<Value, Failure> {
        self.existing(&format!("/git/commits/{sha}"), "a commit that it named").await
    }

    async fn existing(&self, path: &str, what: &str) -> Result<Value, Failure> {
        Ok(self.github.existing(path, what).await?)
    }

    async fn write(&self, method: Method, path: &str, body: Value) -> Result<Result<Value, Error>, Failure> {
        self.errand
            .send(&format!("{method} {path}"), self.github.send_write(method, path, &body), Error::may_have_applied)
            .await
    }
}

/// Our commit names its own tree, so one that a person has amended or added to does not pass for ours.
pub(super) fn is_ours(commit: &Value) -> bool {
    let (message, tree) = (commit["message"].as_str(), commit["tree"]["sha"].as_str());
    message.zip(tree).is_some_and(|(message, tree)| message.trim_end().ends_with(&format!("Shearpin-Tree: {tree}")))
}

fn differs(path: &str, base: &str) -> Failure {
    Failure::Failed(format!(
        "{path} on {base} is not the file that the plan was made from; push your work, merge the base branch into it, and try again"
    ))
}
