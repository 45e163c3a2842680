//! The queue of what there is to do in Slack. An id is taken once, however often Slack sends it.

use anyhow::Result;

use super::{Store, now};

/// An answer that comes later than this helps nobody.
const PATIENCE_MS: i64 = 3_600_000;
/// Slack may send an event again for a day, and a plan is announced once a week at most.
const MEMORY_MS: i64 = 7 * 24 * 3_600_000;

impl Store {
    /// One that has been given up on is tried again.
    pub async fn put_chat(&self, home: &str, id: &str, body: &str) -> Result<()> {
        let insert = "INSERT INTO chats VALUES ($1, $2, 0, $3, $4) ON CONFLICT (id) DO UPDATE SET received_at = $3";
        Ok(sqlx::query(insert).bind(id).bind(body).bind(now()).bind(home).execute(&self.pool).await.map(drop)?)
    }

    /// Takes the one that has waited longest, and gives its id and its body.
    pub async fn claim_chat(&self, home: &str, until: i64) -> Result<Option<(String, String)>> {
        let take = "UPDATE chats SET claimed_until = $1 WHERE claimed_until <= $2 AND id IN (
            SELECT id FROM chats WHERE body <> '' AND claimed_until <= $2 AND received_at > $3 AND home = $4
            ORDER BY received_at LIMIT 1) RETURNING id, body";
        Ok(sqlx::query_as(take)
            .bind(until)
            .bind(now())
            .bind(now() - PATIENCE_MS)
            .bind(home)
            .fetch_all(&self.pool)
            .await?
            .pop())
    }

    pub async fn finish_chat(&self, id: &str) -> Result<()> {
        Ok(sqlx::query("UPDATE chats SET body = '' WHERE id = $1").bind(id).execute(&self.pool).await.map(drop)?)
    }

    pub(super) async fn forget_old_chats(&self) -> Result<()> {
        let delete = sqlx::query("DELETE FROM chats WHERE received_at < $1").bind(now() - MEMORY_MS);
        Ok(delete.execute(&self.pool).await.map(drop)?)
    }
}
