//! Tests each connection, and binds every model.

use serde::Serialize;
use serde_json::{Value, json};
use tokio::task::block_in_place;

use super::Service;
use crate::{catalog::Wanted, datahub, github, judge::Survey, model::*};

#[derive(Serialize)]
pub struct Diagnosis {
    /// Every source could be read, and every service answered.
    pub healthy: bool,
    pub assets: usize,
    #[serde(flatten)]
    pub survey: Survey,
    pub connections: Vec<Connection>,
    pub gaps: Vec<Gap>,
    /// Statements in the history that were not understood.
    pub unread: Vec<Gap>,
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renderings: Option<Vec<Rendering>>,
}

/// Whether Shearpin renders a model's Jinja to the SQL that dbt compiled.
#[derive(Serialize)]
pub struct Rendering {
    pub id: String,
    pub reads_warehouse: bool,
    pub difference: Option<String>,
}

fn rendering((model, difference): (std::sync::Arc<Asset>, Option<String>)) -> Rendering {
    let reads_warehouse =
        model.code.as_ref().and_then(|code| code.template.as_ref()).is_some_and(|template| template.reads_warehouse);
    Rendering { id: model.id.clone(), reads_warehouse, difference }
}

#[derive(Serialize)]
pub struct Connection {
    pub service: &'static str,
    pub works: bool,
    pub detail: String,
}

impl Service {
    pub async fn doctor(&self, renders: bool) -> Diagnosis {
        self.catalog.download().await;
        let local = block_in_place(|| self.catalog.local(&[], &[]));
        let renderings = renders.then(|| block_in_place(|| local.renderings()).into_iter().map(rendering).collect());
        let snapshot = local.snapshot;
        let mut connections = Vec::new();
        if let Some(client) = &self.datahub {
            connections.push(connection("DataHub", self.try_datahub(client, &snapshot.baseline.graph).await));
        }
        if let Some(client) = &self.github {
            connections.push(connection("GitHub", try_github(client).await));
        }
        if let Some(client) = &self.slack {
            connections.push(connection("Slack", client.identity().await.map_err(Into::into)));
        }
        let assets: Vec<_> = snapshot.baseline.graph.assets().iter().filter(|asset| !asset.kind.is_check()).collect();
        let critical =
            assets.iter().filter(|asset| self.settings.policy.criticality(asset) == Criticality::Critical).count();
        let mut warnings = self.warnings.clone();
        if critical > 5 && critical * 2 > assets.len() {
            warnings.push(format!("{critical} of {} assets count as critical, so the word says little. Narrow `critical_tags` in the policy.", assets.len()));
        }
        Diagnosis {
            healthy: snapshot.gaps.is_empty() && connections.iter().all(|connection| connection.works),
            assets: assets.len(),
            survey: snapshot.baseline.survey(),
            connections,
            gaps: snapshot.gaps,
            unread: snapshot.notes,
            renderings,
            warnings,
        }
    }
}

fn connection(service: &'static str, result: anyhow::Result<String>) -> Connection {
    Connection { service, works: result.is_ok(), detail: result.unwrap_or_else(|error| error.to_string()) }
}

impl Service {
    async fn try_datahub(&self, client: &datahub::Client, local: &Graph) -> anyhow::Result<String> {
        const PRIVILEGES: &str = "query Privileges($urn: String!) { dataset(urn: $urn) {
            privileges { canEditIncidents canEditTags canEditDescription canEditLinks } } }";
        let reads = client.reads();
        // The version needs no token, so only the second request proves one.
        let version = reads.version().await?.unwrap_or_else(|| "of unknown version".into());
        let me: Value = reads.query("query Me { me { corpUser { urn } } }", json!({})).await?;
        let mut detail = format!(
            "{} {version}, as {}",
            client.settings.url,
            me["me"]["corpUser"]["urn"].as_str().unwrap_or("nobody")
        );

        let tables =
            local.assets().iter().filter(|asset| !asset.relations.is_empty() && !asset.is_materialized("ephemeral"));
        let wanted: Vec<_> =
            tables.map(|asset| Wanted { name: asset.id.clone(), relation: None, must_exist: false }).collect();
        let merged = self.look_up(&wanted).await;
        if let Some(gap) = merged.gaps.iter().find(|gap| gap.kind == GapKind::SourceFailed) {
            anyhow::bail!("{}", gap.message);
        }
        let graph = &merged.baseline.graph;
        let urn_of = |wanted: &Wanted| graph[graph.index_of(&wanted.name)?].urns().next();
        let unmatched: Vec<_> =
            wanted.iter().filter(|wanted| urn_of(wanted).is_none()).map(|wanted| wanted.name.as_str()).collect();
        detail += &format!("; {} of {} local names resolve", wanted.len() - unmatched.len(), wanted.len());
        if !unmatched.is_empty() {
            detail += &format!(" (not {})", some_of(unmatched.into_iter(), 5));
        }

        let sample = match wanted.iter().find_map(urn_of) {
            Some(urn) => Some(urn.clone()),
            None => datahub::any_dataset(reads).await?,
        };
        let Some(urn) = sample else { return Ok(detail + "; it has no dataset to try privileges on") };
        let answer: Value = reads.query(PRIVILEGES, json!({"urn": urn})).await?;
        let privileges = answer["dataset"]["privileges"].as_object().into_iter().flatten();
        let lacking: Vec<_> =
            privileges.filter(|(_, is_granted)| **is_granted != true).map(|(name, _)| name.as_str()).collect();
        Ok(detail
            + &if lacking.is_empty() {
                "; it may write".to_owned()
            } else {
                format!("; for write-backs it lacks {}", lacking.join(", "))
            })
    }
}

async fn try_github(client: &github::Client) -> anyhow::Result<String> {
    let name = &client.settings.repository.name;
    match client.get("").await? {
        None => anyhow::bail!("{name} does not exist, or the token cannot see it"),
        Some(repository) if repository["permissions"]["push"] == false => {
            anyhow::bail!("the token can read {name}, but cannot push to it")
        }
        Some(_) => Ok(name.clone()),
    }
}
