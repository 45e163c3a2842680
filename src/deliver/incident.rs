//! One open incident for each change. DataHub makes a new one on every request, so ours is found by its marker.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Errand, Failure};
use crate::store::{Step, now};

const OPEN_INCIDENTS: &str = "query Incidents($urn: String!, $start: Int!) {
  dataset(urn: $urn) { incidents(state: ACTIVE, start: $start, count: 100) { total incidents {
    urn title description assignees { ... on CorpUser { urn } ... on CorpGroup { urn } } } } }
}";
/// DataHub lists a new incident once its index has refreshed, every three seconds by default.
const WAIT_FOR_INDEX: Duration = Duration::from_secs(6);

impl Errand<'_> {
    pub(super) async fn incident(
        &self,
        urns: &[String],
        title: &str,
        description: &str,
        priority: &str,
    ) -> Result<String, Failure> {
        let first = urns.first().ok_or_else(|| Failure::Failed("DataHub knows none of the changed assets".into()))?;
        let earlier = self.courier.store.earlier(self.entry.change_key, self.entry.item, None).await?;
        let unsettled = earlier.filter(|earlier| now() < earlier.sent_at + self.courier.settle_time.as_millis() as i64);
        let mut open = self.open_incidents(first).await?;
        if let Some(earlier) = unsettled.filter(|_| open.is_empty()) {
            open = match earlier.step {
                Step::Done => vec![json!({"urn": earlier.detail})],
                _ => self.await_listing(first, "an earlier request may still take effect".into()).await?,
            };
        }

        let mut content =
            json!({"title": title, "description": description, "priority": priority, "resourceUrns": urns});
        // Two runs that raced have each raised one. Both keep the same one, whatever order they are listed in.
        open.sort_by_key(|incident| incident["urn"].to_string());
        let Some((kept, duplicates)) = open.split_first() else {
            content["type"] = "DATA_SCHEMA".into();
            return match self.mutate("raiseIncident", "RaiseIncidentInput", None, content).await {
                Err(Failure::Unconfirmed(why)) => urn_of(&self.await_listing(first, why).await?[0]["urn"]),
                raised => urn_of(&raised?),
            };
        };
        let urn = urn_of(&kept["urn"])?;
        if kept["title"] != title || kept["description"] != description {
            // Some versions take an update that names no assignee as one that removes them all.
            content["assigneeUrns"] =
                kept["assignees"].as_array().into_iter().flatten().map(|own| own["urn"].clone()).collect();
            self.mutate("updateIncident", "UpdateIncidentInput", Some(&urn), content).await?;
        }
        self.set_resolved(duplicates, &format!("A duplicate of {urn}.")).await?;
        Ok(urn)
    }

    pub(super) async fn resolve(&self, urn: &str, message: &str) -> Result<String, Failure> {
        let open = self.open_incidents(urn).await?;
        self.set_resolved(&open, message).await?;
        Ok(format!("{} resolved", crate::model::counted(open.len(), "incident")))
    }

    async fn set_resolved(&self, incidents: &[Value], message: &str) -> Result<(), Failure> {
        for incident in incidents {
            let status = json!({"state": "RESOLVED", "message": message});
            self.mutate("updateIncidentStatus", "IncidentStatusInput", Some(&urn_of(&incident["urn"])?), status)
                .await?;
        }
        Ok(())
    }

    /// The open incidents on an asset that are about this change.
    async fn open_incidents(&self, urn: &str) -> Result<Vec<Value>, Failure> {
        let reads = self.datahub()?.reads();
        let mut ours = Vec::new();
        for start in (0..).step_by(100) {
            let answer: Value = reads.query(OPEN_INCIDENTS, json!({"urn": urn, "start": start})).await?;
            let page = &answer["dataset"]["incidents"];
            let listed = page["incidents"]
                .as_array()
                .ok_or_else(|| Failure::Failed(format!("DataHub does not list the incidents of {urn}")))?;
            let is_ours = |incident: &&Value| {
                incident["description"].as_str().is_some_and(|text| text.trim_end().ends_with(self.entry.change_key))
            };
            ours.extend(listed.iter().filter(is_ours).cloned());
            if page["total"].as_u64().is_none_or(|total| start + 100 >= total) {
                break;
            }
        }
        Ok(ours)
    }

    /// Waits a little for an incident whose reply was lost. It never gives an empty list.
    async fn await_listing(&self, urn: &str, why: String) -> Result<Vec<Value>, Failure> {
        let started = tokio::time::Instant::now();
        while started.elapsed() < WAIT_FOR_INDEX.min(self.courier.settle_time) {
            tokio::time::sleep(Duration::from_millis(400)).await;
            match self.open_incidents(urn).await {
                Ok(open) if !open.is_empty() => return Ok(open),
                _ => {}
            }
        }
        let seconds = self.courier.settle_time.as_secs();
        Err(Failure::Unconfirmed(format!(
            "{why}; it is not listed yet, and is sent again only if it is still missing {seconds} seconds after the request"
        )))
    }
}

fn urn_of(value: &Value) -> Result<String, Failure> {
    value.as_str().map(str::to_owned).ok_or_else(|| Failure::Unconfirmed("DataHub gave no URN for the incident".into()))
}
