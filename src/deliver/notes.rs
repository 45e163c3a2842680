//! Our marked block in a description, and the document of a change. People's own text is never touched.

use serde_json::{Value, json};

use super::{Errand, Failure};
use crate::model::{DOOR, Note, PULL_REQUEST_URL, block_markers, counted};

const DESCRIPTIONS: &str = "query Descriptions($urn: String!) { dataset(urn: $urn) {
    properties { description } editableProperties { description }
    schemaMetadata { fields { fieldPath description } }
    editableSchemaMetadata { editableSchemaFieldInfo { fieldPath description } } } }";

impl Errand<'_> {
    pub(super) async fn describe(&self, notes: &[Note]) -> Result<String, Failure> {
        for Note { urn, column, text } in notes {
            let answer: Value = self.datahub()?.reads().query(DESCRIPTIONS, json!({"urn": urn})).await?;
            let dataset = &answer["dataset"];
            let of_column = |fields: &'_ Value| {
                let mut fields = fields.as_array().into_iter().flatten();
                fields.find(|field| field["fieldPath"].as_str() == column.as_deref()).cloned()
            };
            let (ingested, edited) = match column {
                None => (Some(dataset["properties"].clone()), Some(dataset["editableProperties"].clone())),
                Some(_) => (
                    of_column(&dataset["schemaMetadata"]["fields"]),
                    of_column(&dataset["editableSchemaMetadata"]["editableSchemaFieldInfo"]),
                ),
            };
            // DataHub refuses to edit a column that has gone, and shows nothing of it either.
            if ingested.is_none() && text.is_none() {
                continue;
            }
            let [ingested, edited] = [ingested, edited]
                .map(|holder| holder.unwrap_or_default()["description"].as_str().unwrap_or_default().to_owned());
            let mut description = with_block(&edited, &ingested, self.entry.change_key, text.as_deref());
            // With an empty edit, DataHub shows a dataset's newly ingested description again, but for a column nothing.
            if column.is_none() && description == ingested && description != edited {
                description.clear();
            }
            if description != edited {
                let mut input = json!({"resourceUrn": urn, "description": description});
                if let Some(path) = column {
                    (input["subResourceType"], input["subResource"]) = ("DATASET_FIELD".into(), path.as_str().into());
                }
                self.mutate("updateDescription", "DescriptionUpdateInput", None, input).await?;
            }
        }
        Ok(counted(notes.len(), "description"))
    }

    /// Its id is the change's, so a repeat or a later plan rewrites it.
    pub(super) async fn document(&self, title: &str, text: &str, urns: &[String]) -> Result<String, Failure> {
        let events = self.courier.store.events(Some(self.entry.plan_id), 0, i64::MAX).await?;
        let door = events.iter().find_map(|event| event.detail["door"].as_str()).unwrap_or("an unknown door");
        let link = self.pull_request_url().await?.unwrap_or_else(|| "none was open".into());
        let contents =
            json!({"text": text.replace(DOOR, &crate::render::markdown::text(door)).replace(PULL_REQUEST_URL, &link)});
        let id = format!("shearpin-{}", self.entry.change_key);
        let urn = format!("urn:li:document:{id}");
        if self.exists(&urn).await? {
            let query = "query Document($urn: String!) { document(urn: $urn) { info { contents { text } } } }";
            let now: Value = self.datahub()?.reads().query(query, json!({"urn": urn})).await?;
            if now["document"]["info"]["contents"] != contents {
                let input = json!({"urn": urn, "title": title, "contents": contents});
                self.mutate("updateDocumentContents", "UpdateDocumentContentsInput", None, input).await?;
            }
        } else {
            let input =
                json!({"id": id, "title": title, "contents": contents, "relatedAssets": urns, "state": "PUBLISHED"});
            self.mutate("createDocument", "CreateDocumentInput", None, input).await?;
        }
        Ok(urn)
    }
}

/// The edited description with this change's block put in, replaced, or with `None` taken out.
fn with_block(edited: &str, ingested: &str, change_key: &str, text: Option<&str>) -> String {
    let (opening, closing) = block_markers(change_key);
    let around = edited.split_once(&opening).and_then(|(before, rest)| Some((before, rest.split_once(&closing)?.1)));
    match (around, text) {
        (Some((before, after)), Some(text)) => [before, text, after].concat(),
        (Some((before, after)), None) => [before.strip_suffix("\n\n").unwrap_or(before), after].concat(),
        (None, None) => edited.to_owned(),
        // An edited description hides the ingested one, so that is carried over.
        (None, Some(text)) => [edited, ingested]
            .into_iter()
            .find(|own| !own.is_empty())
            .map_or(text.to_owned(), |own| format!("{own}\n\n{text}")),
    }
}
