//! Our own marks on a pull request. Each looks at what is there first, so there is one of each however often it is sent.

use anyhow::Result;
use http::Method;
use secrecy::SecretString;
use serde_json::{Value, json};

use super::pull_request::is_ours;
use crate::{
    gate::{ReportPermit, Thread},
    github::{Client, Error, again_if_lost, encoded},
    model::{Memo, shortened},
    store::Store,
};

const LONGEST_DESCRIPTION: usize = 130;

pub struct Reporter<'a> {
    pub store: &'a Store,
    pub github: &'a Client,
    pub permit: ReportPermit,
    pub secret: Option<&'a SecretString>,
}

async fn persisting<F: Future<Output = Result<()>>>(step: impl Fn() -> F) -> Result<()> {
    again_if_lost(step, |error: &anyhow::Error| error.downcast_ref().is_some_and(Error::may_have_applied)).await
}

impl Reporter<'_> {
    /// `state` is `success`, `failure` or `error`. None is ever `pending`, so a run that dies leaves none.
    pub async fn status(&self, state: &str, description: &str) -> Result<()> {
        let (pull, description) = (self.permit.pull(), shortened(description, LONGEST_DESCRIPTION));
        persisting(|| async {
            let path = format!("/commits/{}/status?per_page=100", pull.head);
            let combined: Value = self.github.existing(&path, "the commit's status").await?;
            let ours = combined["statuses"].as_array().into_iter().flatten().find(|own| own["context"] == pull.status_context());
            if ours.is_some_and(|ours| ours["state"] == state && ours["description"] == description) {
                return Ok(());
            }
            let status =
                json!({"state": state, "context": pull.status_context(), "description": description, "target_url": pull.url});
            self.write(Method::POST, &format!("/statuses/{}", pull.head), status).await
        })
        .await
    }

    pub async fn comment(&self, text: &str, memo: &Memo) -> Result<()> {
        let number = self.permit.pull().number;
        persisting(|| async {
            let thread = Thread::read(self.github, self.permit.pull(), self.secret).await?;
            if let Some(body) = thread.revision(text, memo.clone()) {
                let (method, path) = match thread.own.first() {
                    Some(own) => (Method::PATCH, format!("/issues/comments/{}", own.id)),
                    None => (Method::POST, format!("/issues/{number}/comments")),
                };
                self.write(method, &path, json!({"body": body})).await?;
            }
            for extra in thread.own.iter().skip(1) {
                self.write(Method::DELETE, &format!("/issues/comments/{}", extra.id), Value::Null).await?;
            }
            Ok(())
        })
        .await
    }

    /// Closes the fix, and deletes its branch unless a person has committed to it.
    pub async fn withdraw_fix(&self) -> Result<()> {
        let branch = self.permit.pull().fix_branch();
        persisting(|| async {
            let Some(tip) = self.github.tip(&branch).await? else { return Ok(()) };
            for fix in self.github.pulls_from(&branch, "open").await? {
                self.write(Method::PATCH, &format!("/pulls/{}", fix["number"]), json!({"state": "closed"})).await?;
            }
            if is_ours(&self.github.existing(&format!("/git/commits/{tip}"), "the fix's commit").await?) {
                self.write(Method::DELETE, &format!("/git/refs/heads/{}", encoded(&branch)), Value::Null).await?;
            }
            Ok(())
        })
        .await
    }

    async fn write(&self, method: Method, path: &str, body: Value) -> Result<()> {
        let detail = json!({"pull_request": self.permit.pull().url, "request": format!("{method} {path}")});
        self.store.record("", "reporting", detail).await?;
        Ok(self.github.send_write(method, path, &body).await.map(drop)?)
    }
}
