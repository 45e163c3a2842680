//! Small values that every replica must see alike, such as a client's session.

use anyhow::Result;

use super::{Store, now, storable};

impl Store {
    /// Gives the value that stands, which is an earlier one if there is one.
    pub async fn share(&self, name: &str, value: &str, until: i64) -> Result<String> {
        let insert =
            "INSERT INTO shared VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET expires_at = $3 RETURNING value";
        let standing: Vec<String> =
            sqlx::query_scalar(insert).bind(name).bind(value).bind(until).fetch_all(&self.pool).await?;
        Ok(standing.concat())
    }

    /// As `share`, where the later value stands.
    pub async fn reshare(&self, name: &str, value: &str, until: i64) -> Result<()> {
        let insert =
            "INSERT INTO shared VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET value = $2, expires_at = $3";
        Ok(sqlx::query(insert).bind(name).bind(storable(value)).bind(until).execute(&self.pool).await.map(drop)?)
    }

    pub async fn shared(&self, name: &str) -> Result<Option<String>> {
        let query = sqlx::query_scalar("SELECT value FROM shared WHERE name = $1 AND expires_at > $2");
        Ok(query.bind(name).bind(now()).fetch_optional(&self.pool).await?)
    }

    /// Removes a value, and gives it to one caller alone.
    pub async fn unshare(&self, name: &str) -> Result<Option<String>> {
        let take = sqlx::query_scalar("DELETE FROM shared WHERE name = $1 AND expires_at > $2 RETURNING value");
        Ok(take.bind(name).bind(now()).fetch_all(&self.pool).await?.pop())
    }

    pub(super) async fn forget_expired_values(&self) -> Result<()> {
        Ok(sqlx::query("DELETE FROM shared WHERE expires_at < $1").bind(now()).execute(&self.pool).await.map(drop)?)
    }
}
