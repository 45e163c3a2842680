//! Every outside mutation. Each takes a [`Permit`], is claimed in the journal, and looks before it repeats itself.

mod chat;
mod incident;
mod labels;
mod notes;
mod pull_request;
mod reports;

use std::time::Duration;

use anyhow::Result;
pub use chat::Speaker;
pub use reports::Reporter;
use serde_json::json;

use crate::{
    datahub,
    gate::Permit,
    github,
    model::*,
    store::{Claim, Entry, LEASE, Step, Store, from_now},
};

/// How long a call waits for another that is making the same write.
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Courier<'a> {
    pub store: &'a Store,
    pub datahub: Option<&'a datahub::Client>,
    pub github: Option<&'a github::Client>,
    pub settle_time: Duration,
    pub project: &'a str,
}

/// Why a write is not done.
enum Failure {
    /// It was not made.
    Failed(String),
    /// It may have been.
    Unconfirmed(String),
    Store(anyhow::Error),
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::Store(error)
    }
}

/// A read that fails has written nothing.
impl From<datahub::Error> for Failure {
    fn from(error: datahub::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<github::Error> for Failure {
    fn from(error: github::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

/// One permitted write in progress.
struct Errand<'a> {
    courier: &'a Courier<'a>,
    permit: &'a Permit,
    entry: Entry<'a>,
}

impl Courier<'_> {
    pub async fn deliver(&self, permit: &Permit) -> Result<Outcome> {
        let (plan_id, item) = (permit.plan_id(), &permit.write().id);
        let entry = Entry { plan_id, item, change_key: &permit.plan().change_key, project: self.project };
        let outcome = |status, detail| Outcome { id: item.clone(), status, detail };

        self.store.turn(permit.plan()).await?;
        let started = tokio::time::Instant::now();
        loop {
            match self.store.claim(entry, from_now(LEASE)).await? {
                Claim::Won => break,
                Claim::Done(detail) => return Ok(outcome(ItemStatus::Done, detail)),
                Claim::Busy if started.elapsed() > PATIENCE => {
                    return Ok(outcome(ItemStatus::Unconfirmed, "another call is making this write".into()));
                }
                Claim::Busy => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
        let renewals = async {
            loop {
                tokio::time::sleep(LEASE / 3).await;
                self.store.hold(entry, from_now(LEASE)).await?;
            }
        };
        let errand = Errand { courier: self, permit, entry };
        let result = tokio::select! {
            result = errand.run() => result,
            failed = renewals => failed,
        };
        let outcome = match result {
            Ok(made) => Ok(outcome(ItemStatus::Done, made)),
            Err(Failure::Failed(why)) => Ok(outcome(ItemStatus::Failed, why)),
            Err(Failure::Unconfirmed(why)) => Ok(outcome(ItemStatus::Unconfirmed, why)),
            Err(Failure::Store(error)) => Err(error),
        }?;
        let event = if outcome.status == ItemStatus::Done { "written" } else { "not_written" };
        self.store
            .record(
                plan_id,
                event,
                json!({"item": item, "status": outcome.status, "detail": outcome.detail, "basis": permit.basis()}),
            )
            .await?;
        // After the record, so that a process that dies in between leaves no write unrecorded.
        if outcome.status == ItemStatus::Done {
            self.store.advance(entry, Step::Done, &outcome.detail).await?;
        }
        self.store.hold(entry, 0).await?;
        Ok(outcome)
    }
}

impl Errand<'_> {
    /// Gives the link or URN of what was made.
    async fn run(&self) -> Result<String, Failure> {
        match &self.permit.write().action {
            Action::PullRequest { branch, title, body, reviewers } => {
                self.pull_request(branch, title, body, reviewers).await
            }
            Action::Incident { urns, title, description, priority } => {
                self.incident(urns, title, description, priority).await
            }
            Action::Merge { branch } => self.merge(branch).await,
            Action::Resolve { urn, message } => self.resolve(urn, message).await,
            Action::Tag { tag, urns, replaces } => self.tag(tag, urns, replaces.as_deref()).await,
            Action::Untag { tags } => self.untag(tags).await,
            Action::TagColumns { columns } => self.tag_columns(columns).await,
            Action::Describe { notes } => self.describe(notes).await,
            Action::Document { title, text, urns } => self.document(title, text, urns).await,
            Action::Link { urn, label, url } => self.link(urn, label, url).await,
        }
    }

    fn datahub(&self) -> Result<&datahub::Client, Failure> {
        self.courier.datahub.ok_or_else(|| Failure::Failed("DataHub is not configured".into()))
    }

    async fn exists(&self, urn: &str) -> Result<bool, Failure> {
        let query = "query Exists($urn: String!) { entityExists(urn: $urn) }";
        Ok(self.datahub()?.reads().query::<serde_json::Value>(query, json!({"urn": urn})).await?["entityExists"]
            == true)
    }

    /// The link to this change's pull request, once it is open.
    async fn pull_request_url(&self) -> Result<Option<String>, Failure> {
        let repository = Some(self.permit.plan().destinations.repository());
        let opened =
            self.courier.store.earlier(self.entry.change_key, WriteKind::PullRequest.as_str(), repository).await?;
        Ok(opened.filter(|earlier| earlier.step == Step::Done).map(|earlier| earlier.detail))
    }

    /// Journals a request, and then sends it. `may_have_applied` says which errors leave its outcome unknown.
    async fn send<T, E: ToString>(
        &self,
        what: &str,
        request: impl Future<Output = Result<T, E>>,
        may_have_applied: fn(&E) -> bool,
    ) -> Result<Result<T, E>, Failure> {
        let store = self.courier.store;
        store.record(self.entry.plan_id, "sending", json!({"item": self.entry.item, "request": what})).await?;
        store.advance(self.entry, Step::Sent, what).await?;
        match request.await {
            Err(error) if may_have_applied(&error) => Err(Failure::Unconfirmed(error.to_string())),
            Err(error) => Ok(store.advance(self.entry, Step::Open, "").await.map(|()| Err(error))?),
            Ok(answer) => Ok(Ok(answer)),
        }
    }

    /// Sends one GraphQL mutation that takes `$input`, and gives its result.
    async fn mutate(
        &self,
        field: &str,
        input_type: &str,
        urn: Option<&str>,
        input: serde_json::Value,
    ) -> Result<serde_json::Value, Failure> {
        let (declared, passed) = if urn.is_some() { (", $urn: String!", ", urn: $urn") } else { ("", "") };
        let mutation = format!("mutation Write($input: {input_type}!{declared}) {{ {field}(input: $input{passed}) }}");
        let variables = urn.map_or_else(|| json!({"input": input}), |urn| json!({"input": input, "urn": urn}));
        let answer = self
            .send(field, self.datahub()?.send_write(&mutation, variables), datahub::Error::may_have_applied)
            .await??;
        match &answer[field] {
            serde_json::Value::Null | serde_json::Value::Bool(false) => {
                Err(Failure::Unconfirmed(format!("DataHub did not confirm {field}")))
            }
            result => Ok(result.clone()),
        }
    }
}
