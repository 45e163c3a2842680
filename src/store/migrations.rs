//! The store's own schema. A released migration is never edited: add another.

use std::time::Duration;

use anyhow::{Result, bail};
use sqlx::Executor;

use super::Store;

/// What both engines run, then what only SQLite does, and what only PostgreSQL does.
const MIGRATIONS: &[[&str; 3]] = &[
    [include_str!("001_tables.sql"), include_str!("001_sqlite.sql"), include_str!("001_postgres.sql")],
    [include_str!("002_tables.sql"), "", ""],
];

impl Store {
    pub(super) async fn migrate(&self) -> Result<()> {
        let current = sqlx::query_scalar::<_, i64>("SELECT count(*) FROM migrations").fetch_one(&self.pool).await;
        if current.is_ok_and(|applied| applied == MIGRATIONS.len() as i64) {
            return Ok(());
        }
        if !self.is_postgres {
            self.use_write_ahead_log().await?;
        }
        // The lock is taken before the version is read, since another process may be starting too.
        let mut transaction = self.alone("migrations").await?;
        transaction.execute("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)").await?;
        let applied: i64 = sqlx::query_scalar("SELECT count(*) FROM migrations").fetch_one(&mut *transaction).await?;
        if applied > MIGRATIONS.len() as i64 {
            bail!(
                "a newer Shearpin wrote it (format {applied}; this one reads up to {}), so upgrade this one",
                MIGRATIONS.len()
            );
        }
        for (version, [common, sqlite, postgres]) in (1_i64..).zip(MIGRATIONS).skip(applied as usize) {
            transaction.execute(*common).await?;
            transaction.execute(if self.is_postgres { *postgres } else { *sqlite }).await?;
            sqlx::query("INSERT INTO migrations VALUES ($1)").bind(version).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// SQLite does not wait for the lock that this needs.
    async fn use_write_ahead_log(&self) -> Result<()> {
        let switch = || self.pool.execute("PRAGMA journal_mode = WAL");
        for _ in 0..100 {
            match switch().await {
                Err(error) if error.to_string().contains("locked") => {
                    tokio::time::sleep(Duration::from_millis(20)).await
                }
                _ => break,
            }
        }
        Ok(switch().await.map(drop)?)
    }
}
