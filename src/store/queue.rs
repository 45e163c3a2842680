//! The list of analyses and plans that people look through.

use anyhow::{Error, Result};
use sqlx::AssertSqlSafe;

use super::{Store, now, storable};
use crate::model::{Listing, Phase, QueueFilter};

/// A rejection and a later plan come and go on their own, so they are looked for and not kept.
const LISTINGS: &str = "SELECT * FROM (SELECT id, report_id, title, verdict, summary, repository, place, project,
    CASE WHEN EXISTS (SELECT 1 FROM approvals a WHERE a.plan_id = q.id AND a.rejection <> '') THEN 'rejected'
        WHEN phase IN ('planned', 'waiting')
            AND EXISTS (SELECT 1 FROM queue later WHERE later.change_key = q.change_key AND later.place = q.place
                AND later.listed_at > q.listed_at)
        THEN 'replaced' ELSE phase END AS phase,
    listed_at FROM queue q) listings";

type Row = (String, String, String, String, String, String, String, String, String, i64);

fn listing(row: Row) -> Result<Listing> {
    let (id, report_id, title, verdict, summary, repository, place, project, phase, listed_at) = row;
    let (verdict, phase) = (verdict.parse().map_err(Error::msg)?, phase.parse().map_err(Error::msg)?);
    Ok(Listing { id, report_id, title, verdict, summary, repository, place, project, phase, listed_at })
}

impl Store {
    /// One that is listed already moves to the top. `change_key` is empty for an analysis.
    pub async fn list(&self, listing: &Listing, change_key: &str) -> Result<()> {
        let insert = "INSERT INTO queue VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
            ON CONFLICT (id) DO UPDATE SET place = $8, project = $9, listed_at = $11,
                phase = CASE queue.phase WHEN 'replaced' THEN $10 ELSE queue.phase END";
        let Listing { id, report_id, title, verdict, summary, repository, place, project, phase, listed_at } = listing;
        let texts =
            [id, report_id, change_key, title, verdict.as_str(), summary, repository, place, project, phase.as_str()];
        let insert = texts.into_iter().fold(sqlx::query(insert), |query, text| query.bind(storable(text)));
        Ok(insert.bind(listed_at).execute(&self.pool).await.map(drop)?)
    }

    pub async fn mark(&self, plan_id: &str, phase: Phase) -> Result<()> {
        let update = "UPDATE queue SET phase = $2, listed_at = CASE WHEN $2 = 'waiting' THEN $3 ELSE listed_at END
            WHERE id = $1";
        Ok(sqlx::query(update).bind(plan_id).bind(phase.as_str()).bind(now()).execute(&self.pool).await.map(drop)?)
    }

    /// A pull request has moved on, so nothing waits for its other plans.
    pub async fn retire_others(&self, change_key: &str, plan_id: &str) -> Result<()> {
        let update = "UPDATE queue SET phase = 'replaced' WHERE change_key = $1 AND id <> $2 AND phase <> 'written'";
        Ok(sqlx::query(update).bind(change_key).bind(plan_id).execute(&self.pool).await.map(drop)?)
    }

    pub async fn listing(&self, id: &str) -> Result<Option<Listing>> {
        let query = sqlx::query_as(AssertSqlSafe(format!("{LISTINGS} WHERE id = $1"))).bind(storable(id));
        query.fetch_optional(&self.pool).await?.map(listing).transpose()
    }

    /// Each repository that has an entry, with each name that it is shown under.
    pub async fn places(&self) -> Result<Vec<(String, String)>> {
        let query = sqlx::query_as("SELECT DISTINCT repository, place FROM queue ORDER BY place");
        Ok(query.fetch_all(&self.pool).await?)
    }

    /// Newest first. An analysis that a plan has been made of is left out.
    pub async fn listings(&self, repositories: &[&str], filter: &QueueFilter, most: u32) -> Result<Vec<Listing>> {
        if repositories.is_empty() {
            return Ok(Vec::new());
        }
        let slots: Vec<_> = (0..repositories.len()).map(|index| format!("${}", index + 6)).collect();
        let query = format!(
            "{LISTINGS} WHERE ($1 = '' OR place = $1) AND ($2 = '' OR verdict = $2) AND ($3 = '' OR phase = $3)
            AND repository IN ({}) AND NOT EXISTS (SELECT 1 FROM plans p WHERE p.report_id = listings.id)
            ORDER BY listed_at DESC, id LIMIT $4 OFFSET $5",
            slots.join(", ")
        );
        let query = sqlx::query_as(AssertSqlSafe(query))
            .bind(storable(filter.place.as_deref().unwrap_or_default()))
            .bind(filter.verdict.map_or("", |verdict| verdict.as_str()))
            .bind(filter.phase.map_or("", Phase::as_str))
            .bind(i64::from(most))
            .bind(i64::from(filter.offset));
        let query = repositories.iter().fold(query, |query, repository| query.bind(*repository));
        query.fetch_all(&self.pool).await?.into_iter().map(listing).collect()
    }

    pub(super) async fn unlist_forgotten_reports(&self) -> Result<()> {
        let delete = "DELETE FROM queue WHERE NOT EXISTS (SELECT 1 FROM reports r WHERE r.id = queue.report_id)";
        Ok(sqlx::query(delete).execute(&self.pool).await.map(drop)?)
    }
}
