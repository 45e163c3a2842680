//! The Slack bot. What Slack sends is stored before it is acknowledged, and answered afterwards by whichever server is free.

use std::time::Duration;

use anyhow::{Context, Result};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Dossier, Service, inbox::POLL};
use crate::{
    deliver::Speaker,
    gate::ChatPermit,
    model::*,
    render::slack::{self, Message},
    slack::{Click, Error, Said, Topic},
    store::from_now,
};

/// How long a claim lasts. It is not renewed, so it is longer than any answer takes.
const CLAIM: Duration = Duration::from_secs(600);
const THREAD_MEMORY: Duration = Duration::from_secs(30 * 24 * 3600);
/// More owners than this are better reached through a channel.
const MOST_RECIPIENTS: usize = 10;

#[derive(Serialize, Deserialize)]
pub enum Chat {
    Said(Said),
    Click(Click),
    /// A plan, by its id, waits for approval.
    Ask(String),
}

fn thread_name(channel: &str, thread: &str) -> String {
    format!("thread {channel} {thread}")
}

impl Service {
    /// Tells this project's messages from those of others that share the store.
    fn home(&self) -> &str {
        Some(self.repository()).filter(|name| !name.is_empty()).unwrap_or(&self.project)
    }

    pub async fn receive_chat(&self, id: &str, chat: &Chat) -> Result<()> {
        self.store().await?.put_chat(self.home(), id, &serde_json::to_string(chat)?).await?;
        self.chat_bell.notify_one();
        Ok(())
    }

    /// Shows in the queue, and says once in Slack, that a plan waits for a person.
    pub(super) async fn ask(&self, plan_id: &str) -> Result<()> {
        self.store().await?.mark(plan_id, Phase::Waiting).await?;
        let chat = &self.settings.chat;
        if self.slack.is_none() || (chat.channel.is_none() && chat.owners.is_empty()) {
            return Ok(());
        }
        self.receive_chat(&format!("ask {plan_id}"), &Chat::Ask(plan_id.to_owned())).await
    }

    /// Does one thing in Slack, or else waits a little for one.
    pub async fn chat(&self) {
        let has_worked = self.next_chat().await.unwrap_or_else(|error| {
            tracing::error!("Slack was not answered: {error:#}");
            false
        });
        if !has_worked {
            drop(tokio::time::timeout(POLL, self.chat_bell.notified()).await);
        }
    }

    async fn next_chat(&self) -> Result<bool> {
        let store = self.store().await?;
        let Some((id, body)) = store.claim_chat(self.home(), from_now(CLAIM)).await? else { return Ok(false) };
        let outcome = match serde_json::from_str(&body)? {
            Chat::Said(said) => Box::pin(self.answer(said)).await,
            Chat::Click(click) => Box::pin(self.press(click)).await,
            // A person asks again, but a pull request would wait for ever, so this is left for when its claim runs out.
            Chat::Ask(plan_id) => Ok(self.announce(&plan_id).await?),
        };
        store.finish_chat(&id).await?;
        outcome.map(|()| true)
    }

    fn speaker(&self, channel: &str) -> Result<Speaker<'_>> {
        Ok(Speaker { slack: self.slack.as_ref().context("Slack is not configured")?, permit: ChatPermit::new(channel) })
    }

    /// A member of the workspace, who has a role in this project alone.
    fn member(&self, user: &str) -> Caller {
        let repositories = vec![self.repository().to_owned()];
        match self.settings.chat.approvers.get(user) {
            Some(name) => Caller::person(name, Rank::Approver, repositories),
            None => Caller::person(&format!("Slack member {user}"), Rank::Requester, repositories),
        }
    }

    async fn answer(&self, Said { channel, user, thread, question, is_addressed, response_url }: Said) -> Result<()> {
        let (store, speaker) = (self.store().await?, self.speaker(&channel)?);
        let sql = match (question.sql, &thread) {
            (None, Some(thread)) if question.topic.is_some() => store.shared(&thread_name(&channel, thread)).await?,
            (sql, _) => sql,
        };
        let Some(sql) = sql else {
            match response_url {
                Some(url) => speaker.whisper(&url, &slack::help()).await?,
                None if is_addressed => drop(speaker.post(thread.as_deref(), &slack::help()).await?),
                None => {}
            }
            return Ok(());
        };
        if let Some(thread) = &thread {
            store.reshare(&thread_name(&channel, thread), &sql, from_now(THREAD_MEMORY)).await?;
        }
        let message = self.reply(&self.member(&user), Input::pasted(sql.clone(), None), question.topic).await;
        let message = message.unwrap_or_else(|error| slack::note(&format!("I cannot judge that: {error:#}")));
        match (speaker.post(thread.as_deref(), &message).await, response_url) {
            // A slash command leaves no message, so our answer starts the thread.
            (Ok(posted), Some(_)) => {
                store.reshare(&thread_name(&channel, &posted), &sql, from_now(THREAD_MEMORY)).await
            }
            (Err(Error::Refused(why)), Some(url)) => {
                speaker.whisper(&url, &message).await?;
                let why = format!("Only you see this, and it has no thread: {}.", Error::Refused(why));
                Ok(speaker.whisper(&url, &slack::note(&why)).await?)
            }
            (posted, _) => Ok(posted.map(drop)?),
        }
    }

    async fn reply(&self, member: &Caller, input: Input, topic: Option<Topic>) -> Result<Message> {
        let render = match topic {
            None => slack::verdict,
            Some(Topic::Report) => slack::report,
            Some(Topic::Severity) => slack::severity,
            Some(Topic::Downstream) => slack::downstream,
            Some(Topic::Patch | Topic::Fix) => {
                let door = format!("Slack, from {}", member.name);
                let planned = self.plan(input, (None, None), None, &door, &|_, _| {}).await?;
                self.request(Some(member), &planned.id).await?;
                if topic == Some(Topic::Patch) {
                    return Ok(slack::patch(&planned.plan, self.page_of(&planned.id).as_deref()));
                }
                let dossier = self.dossier(member, &planned.id).await?;
                let mut items = dossier.proceedings.iter().flat_map(|own| &own.items);
                if items.any(|item| item.state == ItemState::Open && item.write.id != MERGE) {
                    self.ask(&planned.id).await?;
                }
                return Ok(self.approval_request(&dossier));
            }
        };
        let report = self.score(&input, &|_, _| {}).await?.report;
        Ok(render(&report, self.page_of(&self.keep(&report, true).await?).as_deref()))
    }

    fn approval_request(&self, Dossier { listing, report, proceedings }: &Dossier) -> Message {
        let (items, rejection) =
            proceedings.as_ref().map_or((&[][..], None), |own| (&own.items, own.rejection.as_deref()));
        slack::request(&listing.id, report, items, rejection, self.page_of(&listing.id).as_deref())
    }

    /// Fails only if nobody was reached, so that asking again never repeats a message.
    async fn announce(&self, plan_id: &str) -> Result<()> {
        let (dossier, chat) = (self.dossier(&self.member(""), plan_id).await?, &self.settings.chat);
        if dossier.listing.phase == Phase::Replaced {
            return Ok(());
        }
        let owners = dossier.report.owners_to_ask();
        let recipients =
            IndexSet::<&String>::from_iter(chat.channel.iter().chain(owners.filter_map(|own| chat.owners.get(own))));
        let (message, mut failures) = (self.approval_request(&dossier), Vec::new());
        for recipient in recipients.iter().take(MOST_RECIPIENTS) {
            let failure = self.speaker(recipient)?.post(None, &message).await.err();
            let detail = json!({"in": "Slack", "to": recipient, "failed": failure.as_ref().map(Error::to_string)});
            self.store().await?.record(plan_id, "asked", detail).await?;
            failures.extend(failure);
        }
        let is_unheard = failures.len() == recipients.len().min(MOST_RECIPIENTS);
        failures.pop().filter(|_| is_unheard).map_or(Ok(()), |failure| Err(failure.into()))
    }

    async fn press(
        &self,
        Click { channel, user, message, thread, plan_id, decision, response_url }: Click,
    ) -> Result<()> {
        let (member, speaker) = (self.member(&user), self.speaker(&channel)?);
        let outcome = match self.decide_and_ship(&member, Channel::Slack, &plan_id, decision).await {
            Ok(outcome) => outcome,
            Err(error) if error.is::<Denial>() => {
                return Ok(speaker
                    .whisper(&response_url, &slack::note(&format!("Nothing was changed: {error}.")))
                    .await?);
            }
            Err(error) => {
                let words = "The server failed, and its log has the cause. The review page says how far this got.";
                drop(speaker.whisper(&response_url, &slack::note(words)).await);
                return Err(error);
            }
        };
        // A message that only its reader sees cannot be rewritten or answered.
        if speaker.post(Some(&thread), &slack::note(&format!("{}: {outcome}", member.name))).await.is_err() {
            return Ok(speaker.whisper(&response_url, &slack::note(&outcome)).await?);
        }
        Ok(speaker.rewrite(&message, &self.approval_request(&self.dossier(&member, &plan_id).await?)).await?)
    }
}
