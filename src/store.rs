//! The records that outlive a call: reports, plans, approvals, the journal of writes, and the audit trail.
//!
//! It is SQLite or PostgreSQL, under the same statements. Several processes may share it, so each decision that must
//! happen once is made under a lock.

mod approvals;
mod audit;
mod chats;
mod inbox;
mod journal;
mod keys;
mod migrations;
mod plans;
mod queue;
mod shared;

use std::{path::Path, time::Duration};

use anyhow::{Context, Result};
pub use approvals::Approval;
pub use audit::Event;
pub use inbox::Job;
pub use journal::{Claim, Entry, Step};
pub use keys::Key;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
pub use plans::Listed;
use secrecy::ExposeSecret;
use sqlx::{
    Any, AnyPool, Executor, Transaction,
    any::{AnyArguments, AnyPoolOptions},
    query::Query,
};

use crate::config::State;

#[derive(Clone)]
pub struct Store {
    pool: AnyPool,
    is_postgres: bool,
}

/// Milliseconds since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// PostgreSQL's text cannot hold a NUL. JSON never does.
fn storable(text: &str) -> String {
    text.replace('\0', " ")
}

pub fn from_now(span: Duration) -> i64 {
    now() + span.as_millis() as i64
}

/// A claim that is not renewed for this long belongs to a process that has died.
pub const LEASE: Duration = Duration::from_secs(15);

impl Store {
    pub async fn open(state: &State) -> Result<Self> {
        sqlx::any::install_default_drivers();
        match state {
            State::Folder(folder) => Self::in_folder(folder).await,
            State::Postgres(url) => {
                let unusable = "the PostgreSQL database that --state names cannot be used";
                let options = AnyPoolOptions::new().max_connections(10).acquire_timeout(Duration::from_secs(10));
                let store =
                    Self { pool: options.connect(url.expose_secret()).await.context(unusable)?, is_postgres: true };
                store.migrate().await.context(unusable)?;
                Ok(store)
            }
        }
    }

    async fn in_folder(folder: &Path) -> Result<Self> {
        let unusable = || format!("the state folder {} cannot be used; name another with --state", folder.display());
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder).with_context(unusable)?;

        let path = std::path::absolute(folder.join("shearpin.db")).with_context(unusable)?;
        let url = format!("sqlite:{}?mode=rwc", utf8_percent_encode(&path.to_string_lossy(), NON_ALPHANUMERIC));
        // SQLite has one writer at a time, so a second connection would only wait.
        let options =
            AnyPoolOptions::new().max_connections(1).test_before_acquire(false).idle_timeout(None).max_lifetime(None);
        let options = options.after_connect(|connection, _| {
            Box::pin(async move {
                connection.execute("PRAGMA busy_timeout = 20000; PRAGMA synchronous = NORMAL").await.map(drop)
            })
        });
        let store = Self { pool: options.connect(&url).await.with_context(unusable)?, is_postgres: false };
        store.migrate().await.with_context(unusable)?;
        Ok(store)
    }

    /// Drops what has had its time. Plans and the audit record never have.
    pub async fn tidy(&self, report_days: u32) -> Result<()> {
        self.forget_reports_before(now() - i64::from(report_days) * 24 * 3_600_000).await?;
        self.unlist_forgotten_reports().await?;
        self.forget_expired_values().await?;
        self.forget_old_chats().await?;
        self.forget_old_deliveries().await
    }

    pub async fn ping(&self) -> Result<()> {
        Ok(self.pool.execute("SELECT 1").await.map(drop)?)
    }

    /// A transaction that no other with the same subject overlaps.
    async fn alone(&self, subject: &str) -> Result<Transaction<'static, Any>> {
        if !self.is_postgres {
            return Ok(self.pool.begin_with("BEGIN IMMEDIATE").await?);
        }
        let mut transaction = self.pool.begin().await?;
        sqlx::query("SELECT 1 FROM pg_advisory_xact_lock(hashtextextended($1, 0))")
            .bind(subject)
            .execute(&mut *transaction)
            .await?;
        Ok(transaction)
    }

    /// Runs a statement alone, and says whether it changed a row.
    async fn decide(&self, subject: &str, statement: Query<'_, Any, AnyArguments>) -> Result<bool> {
        let mut transaction = self.alone(subject).await?;
        let changed = statement.execute(&mut *transaction).await?.rows_affected() > 0;
        Ok(transaction.commit().await.map(|()| changed)?)
    }

    /// Makes what has been committed survive a loss of power. Reports do without, since they can be made again.
    async fn flush(&self) -> Result<()> {
        if !self.is_postgres {
            self.pool.execute("PRAGMA wal_checkpoint(PASSIVE)").await?;
        }
        Ok(())
    }
}
