//! Reports and plans, each under a digest of its content.

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

use super::{Store, now, storable};
use crate::model::{Plan, Report, sha256};

pub struct Listed {
    pub id: String,
    pub title: String,
}

fn decoded<T: DeserializeOwned>(body: Option<String>) -> Result<Option<T>> {
    body.map(|body| serde_json::from_str(&body)).transpose().context("a stored record cannot be read")
}

impl Store {
    pub async fn put_report(&self, report: &Report, repository: &str) -> Result<String> {
        let body = serde_json::to_string(report)?;
        let id = format!("report-{}", &sha256([repository, &body].concat())[..24]);
        let insert = "INSERT INTO reports VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO UPDATE SET stored_at = excluded.stored_at";
        let insert = sqlx::query(insert).bind(&id).bind(storable(&report.title())).bind(body);
        insert.bind(now()).bind(repository).execute(&self.pool).await?;
        Ok(id)
    }

    pub async fn report(&self, id: &str, repository: &str) -> Result<Option<Report>> {
        let query = sqlx::query_scalar("SELECT body FROM reports WHERE id = $1 AND repository = $2");
        decoded(query.bind(storable(id)).bind(repository).fetch_optional(&self.pool).await?)
    }

    pub(super) async fn forget_reports_before(&self, time: i64) -> Result<()> {
        let delete = "DELETE FROM reports WHERE stored_at < $1 AND id NOT IN (SELECT report_id FROM plans)";
        Ok(sqlx::query(delete).bind(time).execute(&self.pool).await.map(drop)?)
    }

    pub async fn put_plan(&self, id: &str, plan: &Plan, report_id: &str) -> Result<()> {
        let insert =
            sqlx::query("INSERT INTO plans VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (id) DO NOTHING");
        let insert = insert.bind(id).bind(&plan.change_key).bind(report_id).bind(storable(&plan.title));
        let insert = insert.bind(serde_json::to_string(plan)?);
        Ok(insert
            .bind(i64::from(plan.closes.is_some()))
            .bind(now())
            .bind(plan.destinations.repository())
            .execute(&self.pool)
            .await
            .map(drop)?)
    }

    pub async fn plan(&self, id: &str) -> Result<Option<Plan>> {
        decoded(
            sqlx::query_scalar("SELECT body FROM plans WHERE id = $1")
                .bind(storable(id))
                .fetch_optional(&self.pool)
                .await?,
        )
    }

    /// Keeps a file that a plan replaces.
    pub async fn put_original(&self, digest: &str, text: &str) -> Result<()> {
        let insert = sqlx::query("INSERT INTO originals VALUES ($1, $2) ON CONFLICT (digest) DO NOTHING");
        Ok(insert.bind(digest).bind(serde_json::to_string(text)?).execute(&self.pool).await.map(drop)?)
    }

    pub async fn original(&self, digest: &str) -> Result<Option<String>> {
        let query = sqlx::query_scalar("SELECT body FROM originals WHERE digest = $1");
        decoded(query.bind(digest).fetch_optional(&self.pool).await?)
    }

    /// A repository's latest plans, and its latest reports, newest first.
    pub async fn recent(&self, repository: &str) -> Result<(Vec<Listed>, Vec<Listed>)> {
        let plans = "SELECT id, title FROM plans WHERE repository = $1 ORDER BY stored_at DESC LIMIT 20";
        let reports = "SELECT id, title FROM reports WHERE repository = $1 ORDER BY stored_at DESC LIMIT 20";
        Ok((self.listed(plans, repository).await?, self.listed(reports, repository).await?))
    }

    async fn listed(&self, query: &'static str, repository: &str) -> Result<Vec<Listed>> {
        let rows: Vec<(String, String)> = sqlx::query_as(query).bind(repository).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|(id, title)| Listed { id, title }).collect())
    }
}
