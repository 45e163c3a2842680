//! The state of each outside write. A write is claimed here before it is sent, so that it is sent once.

use anyhow::Result;

use super::{Store, now, storable};
use crate::model::{Plan, named};

named! {
    pub enum Step {
        /// Nothing is in doubt, and nothing has been written.
        Open = "open",
        /// It was sent, and no reply has said what came of it.
        Sent = "sent",
        Done = "done",
    }
}

/// One item of one plan.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub plan_id: &'a str,
    pub item: &'a str,
    pub change_key: &'a str,
    pub project: &'a str,
}

pub enum Claim {
    Won,
    /// With the first outcome.
    Done(String),
    /// Another call is at work on this item of this change.
    Busy,
}

/// The last time that any plan of a change sent an item.
pub struct Earlier {
    pub step: Step,
    pub detail: String,
    pub sent_at: i64,
}

impl Store {
    pub async fn claim(&self, entry: Entry<'_>, until: i64) -> Result<Claim> {
        let claim = "INSERT INTO journal SELECT $1, $2, $3, 'open', '', 0, $4, $6
            WHERE NOT EXISTS (SELECT 1 FROM journal WHERE change_key = $3 AND item = $2 AND claimed_until > $5)
            ON CONFLICT (plan_id, item) DO UPDATE SET claimed_until = $4 WHERE journal.step <> 'done'";
        let claim = sqlx::query(claim)
            .bind(entry.plan_id)
            .bind(entry.item)
            .bind(entry.change_key)
            .bind(until)
            .bind(now())
            .bind(entry.project);
        if self.decide(entry.change_key, claim).await? {
            return Ok(Claim::Won);
        }
        Ok(self.outcome(entry.plan_id, entry.item).await?.map_or(Claim::Busy, Claim::Done))
    }

    /// Takes the writes that a dead process had claimed for this project: each plan's id, with its item.
    pub async fn abandoned(&self, project: &str) -> Result<Vec<(String, String)>> {
        let take = "UPDATE journal SET claimed_until = 0
            WHERE claimed_until > 0 AND claimed_until < $1 AND project = $2 AND step <> 'done' RETURNING plan_id, item";
        Ok(sqlx::query_as(take).bind(now()).bind(project).fetch_all(&self.pool).await?)
    }

    /// Extends a claim, or with 0 ends it.
    pub async fn hold(&self, entry: Entry<'_>, until: i64) -> Result<()> {
        let update = sqlx::query("UPDATE journal SET claimed_until = $3 WHERE plan_id = $1 AND item = $2");
        Ok(update.bind(entry.plan_id).bind(entry.item).bind(until).execute(&self.pool).await.map(drop)?)
    }

    pub async fn advance(&self, entry: Entry<'_>, step: Step, detail: &str) -> Result<()> {
        let update =
            "UPDATE journal SET step = $3, detail = $4, sent_at = CASE WHEN $3 = 'sent' THEN $5 ELSE sent_at END
            WHERE plan_id = $1 AND item = $2";
        sqlx::query(update)
            .bind(entry.plan_id)
            .bind(entry.item)
            .bind(step.as_str())
            .bind(storable(detail))
            .bind(now())
            .execute(&self.pool)
            .await?;
        self.flush().await
    }

    /// What an item made, if it is done.
    pub async fn outcome(&self, plan_id: &str, item: &str) -> Result<Option<String>> {
        let query = sqlx::query_scalar("SELECT detail FROM journal WHERE plan_id = $1 AND item = $2 AND step = 'done'");
        Ok(query.bind(plan_id).bind(item).fetch_optional(&self.pool).await?)
    }

    /// Forgets what a change's other phase did and was allowed to do, so that a closed change can be opened again.
    pub async fn turn(&self, plan: &Plan) -> Result<()> {
        for delete in [
            "DELETE FROM journal WHERE plan_id IN (SELECT id FROM plans WHERE change_key = $1 AND is_closing <> $2 AND repository = $3)",
            "DELETE FROM approvals WHERE plan_id IN (SELECT id FROM plans WHERE change_key = $1 AND is_closing <> $2 AND repository = $3)",
        ] {
            sqlx::query(delete)
                .bind(&plan.change_key)
                .bind(i64::from(plan.closes.is_some()))
                .bind(plan.destinations.repository())
                .execute(&self.pool)
                .await?;
        }
        Ok(())
    }

    /// Forgets the fix and the verdict's tags of a change's other plans, which this one undoes and a later one may want again.
    pub async fn supersede(&self, change_key: &str, plan_id: &str) -> Result<()> {
        let delete = "DELETE FROM journal WHERE change_key = $1 AND plan_id <> $2 AND step = 'done'
            AND item IN ('pull_request', 'verdict_tag', 'untag')";
        Ok(sqlx::query(delete).bind(change_key).bind(plan_id).execute(&self.pool).await.map(drop)?)
    }

    /// The plans of a project that have written something and whose change is open, by change and then newest first.
    pub async fn open_plans(&self, project: &str) -> Result<Vec<String>> {
        let query = "SELECT id FROM plans WHERE is_closing = 0
            AND id IN (SELECT plan_id FROM journal WHERE project = $1 AND step <> 'open') ORDER BY change_key, stored_at DESC";
        Ok(sqlx::query_scalar(query).bind(project).fetch_all(&self.pool).await?)
    }

    /// In any repository, unless one is named.
    pub async fn earlier(&self, change_key: &str, item: &str, repository: Option<&str>) -> Result<Option<Earlier>> {
        let query = "SELECT step, detail, sent_at FROM journal WHERE change_key = $1 AND item = $2 AND step <> 'open'
            AND ($3 = '*' OR plan_id IN (SELECT id FROM plans WHERE change_key = $1 AND repository = $3))
            ORDER BY sent_at DESC LIMIT 1";
        let row: Option<(String, String, i64)> = sqlx::query_as(query)
            .bind(change_key)
            .bind(item)
            .bind(repository.unwrap_or("*"))
            .fetch_optional(&self.pool)
            .await?;
        row.map(|(step, detail, sent_at)| {
            Ok(Earlier { step: step.parse().map_err(anyhow::Error::msg)?, detail, sent_at })
        })
        .transpose()
    }
}
