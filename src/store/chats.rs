//! The queue of what there is to do in Slack. An id is taken once, however often Slack sends it.

use anyhow::Result;

use super::{Store, now};

/// An answer that comes later than this helps nobody.
const PATIENCE_MS: i64 = 3_600_000;
/// Slack may send an event again for a day, and a plan is announced once a week at most.
const MEMORY_MS: i64 = 7 * 24 * 3_600_000;

impl Store {
    pub async fn put_chat(&self, id: &str, body: &str) -> Result<()> {
        let insert = sqlx::query("INSERT INTO chats VALUES ($1, $2, 0, $3) ON CONFLICT (id) DO NOTHING");
        Ok(insert.bind(id).bind(body).bind(now()).execute(&self.pool).await.map(drop)?)
    }

    /// Takes the one that has waited longest, and gives its id and its body.
    pub async fn claim_chat(&self, until: i64) -> Result<Option<(String, String)>> {
        let take = "UPDATE chats SET claimed_until = $1 WHERE claimed_until <= $2 AND id IN (
            SELECT id FROM chats WHERE body <> '' AND claimed_until <= $2 AND received_at > $3 ORDER BY received_at LIMIT 1)
            RETURNING id, body";
        Ok(sqlx::query_as(take).bind(until).bind(now()).bind(now() - PATIENCE_MS).fetch_all(&self.pool).await?.pop())
    }

    /// `may_repeat` lets the same id be taken again.
    pub async fn finish_chat(&self, id: &str, may_repeat: bool) -> Result<()> {
        let end =
            if may_repeat { "DELETE FROM chats WHERE id = $1" } else { "UPDATE chats SET body = '' WHERE id = $1" };
        Ok(sqlx::query(end).bind(id).execute(&self.pool).await.map(drop)?)
    }

    pub(super) async fn forget_old_chats(&self) -> Result<()> {
        let delete = sqlx::query("DELETE FROM chats WHERE received_at < $1").bind(now() - MEMORY_MS);
        Ok(delete.execute(&self.pool).await.map(drop)?)
    }
}
