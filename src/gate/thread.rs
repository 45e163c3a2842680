//! What has been said on a pull request: our own comment with its memo, and the approvers' answers to it.

use std::collections::BTreeSet;

use anyhow::Result;
use indexmap::IndexMap;
use secrecy::SecretString;

use crate::{
    config::variable,
    github::{Client, Comment, User},
    model::*,
};

const CLOSING: &str = " -->";

pub struct Thread {
    /// Oldest first. There is more than one only after a race.
    pub own: Vec<Comment>,
    /// With the times from which each thing has been shown.
    pub memo: Memo,
    /// As it stands in the comment.
    written: Memo,
    commands: Vec<Comment>,
    number: u64,
    /// What our comment starts with.
    opening: String,
    login: String,
    /// Anyone who may push can edit our comment, so a server signs its memo.
    secret: Option<SecretString>,
}

/// Those whose word counts on one pull request.
pub struct Panel<'a> {
    pub github: &'a Client,
    pub pull: &'a Pull,
    pub approvers: &'a [String],
}

/// Why a GitHub user's word does not count. `author` is that of the pull request, where there is one.
pub async fn objection(
    github: &Client,
    approvers: &[String],
    author: Option<u64>,
    user: &User,
) -> Result<Option<&'static str>> {
    let names_them =
        |listed: &String| same_name(listed.trim_start_matches('@'), &user.login) || *listed == user.id.to_string();
    Ok(match () {
        () if Some(user.id) == author => Some("they are its author"),
        () if user.is_bot() || !approvers.iter().any(names_them) => Some("they are not an approver"),
        () if !github.may_write(&user.login).await? => Some("they cannot write to this repository"),
        () => None,
    })
}

impl Panel<'_> {
    async fn objection(&self, user: &User) -> Result<Option<&'static str>> {
        objection(self.github, self.approvers, Some(self.pull.author), user).await
    }

    async fn objection_to(&self, comment: &Comment) -> Result<Option<&'static str>> {
        // Someone else may have made the edit.
        if comment.updated_at != comment.created_at {
            return Ok(Some("the comment was edited"));
        }
        self.objection(&comment.user).await
    }
}

/// What follows `/shearpin VERB`, where a comment starts with that. A quotation of it is no command.
fn argument<'c>(comment: &'c Comment, verb: &str) -> Option<&'c str> {
    let word = |text: &'c str, word: &str| {
        let text = text.trim_start();
        let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        first.eq_ignore_ascii_case(word).then_some(rest)
    };
    word(word(&comment.body, "/shearpin")?, verb).map(str::trim)
}

impl Thread {
    pub fn is_command(body: &str) -> bool {
        body.trim_start().get(.."/shearpin".len()).is_some_and(|start| start.eq_ignore_ascii_case("/shearpin"))
    }

    pub async fn read(github: &Client, pull: &Pull, secret: Option<&SecretString>) -> Result<Self> {
        let (number, opening) = (pull.number, format!("<!-- shearpin{} ", pull.project_mark()));
        let (marked, mut commands): (Vec<_>, Vec<_>) =
            github.comments(number).await?.into_iter().partition(|comment| comment.body.starts_with(&opening));
        commands.retain(|comment| Self::is_command(&comment.body));
        // An installation's token cannot ask whose it is.
        let gates = variable("SHEARPIN_GITHUB_LOGIN").unwrap_or("github-actions[bot]".into());
        let login = if marked.is_empty() { None } else { github.login().await? }.unwrap_or(gates.clone());
        let mut thread = Self {
            own: Vec::new(),
            memo: Memo::default(),
            written: Memo::default(),
            commands,
            number,
            opening,
            login,
            secret: secret.cloned(),
        };
        thread.own = marked.iter().filter(|comment| thread.is_own(comment)).cloned().collect();
        // A person who checks with their own token reads the gate's comment.
        if let Some(comment) = thread.own.first().or(marked.iter().find(|comment| comment.user.login == gates)) {
            thread.written = thread.memo_in(comment).unwrap_or_default();
            thread.memo = thread.written.clone();
            for since in [&mut thread.memo.harm.since, &mut thread.memo.plan_id.since] {
                since.get_or_insert_with(|| comment.updated_at.clone());
            }
        }
        Ok(thread)
    }

    fn is_own(&self, comment: &Comment) -> bool {
        self.login == comment.user.login
    }

    fn signature(&self, number: &str, json: &str) -> String {
        // The label keeps this from ever being the signature of a webhook's body.
        let memo = format!("memo {number} {json}");
        self.secret
            .as_ref()
            .and_then(|secret| signature(secret, &[memo.as_bytes()]))
            .unwrap_or_else(|| "unsigned".into())
    }

    fn memo_in(&self, comment: &Comment) -> Option<Memo> {
        let (signature, json) = comment.body.strip_prefix(&self.opening)?.split_once(CLOSING)?.0.split_once(' ')?;
        serde_json::from_str(json)
            .ok()
            .filter(|_| self.secret.is_none() || signature == self.signature(comment.number(), json))
    }

    /// The whole comment for this text and memo, or `None` if that is what stands there.
    pub fn revision(&self, text: &str, mut memo: Memo) -> Option<String> {
        let body = |memo: &Memo| {
            let json = serde_json::json!(memo).to_string().replace('>', "\\u003e");
            format!(
                "{}{} {json}{CLOSING}\n{}",
                self.opening,
                self.signature(&self.number.to_string(), &json),
                text.trim_end()
            )
        };
        let mut dated = |known: &Memo| {
            memo.harm.since = known.harm.since.clone().filter(|_| known.harm.value == memo.harm.value);
            memo.plan_id.since = known.plan_id.since.clone().filter(|_| known.plan_id.value == memo.plan_id.value);
            body(&memo)
        };
        let is_current = self.own.first().is_some_and(|own| own.body.trim_end() == dated(&self.written));
        (!is_current).then(|| dated(&self.memo))
    }

    /// The assets that other pull requests of ours have tagged.
    pub async fn tagged_by_others(&self, github: &Client) -> Result<Vec<String>> {
        let mut comments = github.recent_comments().await?;
        comments.retain(|comment| self.is_own(comment) && comment.number() != self.number.to_string());
        Ok(comments.iter().filter_map(|comment| self.memo_in(comment)).flat_map(|memo| memo.tagged).collect())
    }

    /// The latest acceptance that counts, and why a later one does not. It is for the harm that its author was shown.
    pub async fn acceptance(&self, panel: &Panel<'_>) -> Result<(Option<Acceptance>, Option<String>)> {
        let (mut ignored, shown) = (None, &self.memo.harm);
        for (comment, reason) in
            self.commands.iter().rev().filter_map(|comment| Some((comment, argument(comment, "accept")?)))
        {
            let bound = self.memo.accepted.as_ref().filter(|(id, _)| *id == comment.id).map(|(_, harm)| harm);
            let has_seen =
                !shown.value.files.is_empty() && shown.since.as_ref().is_some_and(|since| *since <= comment.created_at);
            let why = match (panel.objection_to(comment).await?, bound.or(has_seen.then_some(&shown.value))) {
                (Some(why), _) => why,
                _ if reason.is_empty() => "it gives no reason",
                (None, None) => "it was written before this report",
                (None, Some(harm)) => {
                    let (by, reason) = (comment.user.login.clone(), shortened(reason, 300));
                    return Ok((Some(Acceptance { comment: comment.id, by, reason, harm: harm.clone() }), ignored));
                }
            };
            ignored.get_or_insert(format!("The acceptance by {} does not count, because {why}.", comment.user.login));
        }
        Ok((None, ignored))
    }

    /// Those who have approved this plan: by its id, which covers the head commit, or in a review of that commit.
    pub(super) async fn approvers_of(&self, plan_id: &str, panel: &Panel<'_>) -> Result<BTreeSet<String>> {
        let mut approvers = BTreeSet::new();
        for comment in &self.commands {
            let named = argument(comment, "approve").and_then(|rest| rest.split_whitespace().next());
            if named.is_some_and(|id| id.trim_matches('`') == plan_id) && panel.objection_to(comment).await?.is_none() {
                approvers.insert(comment.user.login.clone());
            }
        }
        let shown = &self.memo.plan_id;
        if shown.value != plan_id || panel.approvers.is_empty() {
            return Ok(approvers);
        }
        let reviews = panel.github.reviews(panel.pull.number).await?.into_iter();
        let decisions = reviews.filter(|review| !["COMMENTED", "PENDING"].contains(&review.state.as_str()));
        for review in decisions.map(|review| (review.user.id, review)).collect::<IndexMap<_, _>>().into_values() {
            let is_current = review.commit_id.as_ref() == Some(&panel.pull.head) && review.submitted_at >= shown.since;
            if review.state == "APPROVED" && is_current && panel.objection(&review.user).await?.is_none() {
                approvers.insert(review.user.login);
            }
        }
        Ok(approvers)
    }
}
