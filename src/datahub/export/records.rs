//! An export's records, in any of their four shapes, and the aspects that they add up to.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use serde_json::{Map, Value, json, value::RawValue};

pub type Aspects = Map<String, Value>;

/// The members by which an item of a list is known, in an edge and in a patch's path.
const KEYS: &[&str] =
    &["destinationUrn", "dataset", "string", "entity", "tag", "urn", "owner", "propertyUrn", "fieldPath"];

/// Whose a record is. The rest of it is only skipped over.
pub fn urn_of(record: &RawValue) -> Result<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Head {
        entity_urn: Option<String>,
        proposed_snapshot: Option<BTreeMap<String, Snapshot>>,
    }
    #[derive(Deserialize)]
    struct Snapshot {
        urn: String,
    }
    let Head { entity_urn, proposed_snapshot } = serde_json::from_str(record.get())?;
    let snapshot = proposed_snapshot.and_then(|union| union.into_values().next());
    snapshot.map(|snapshot| snapshot.urn).or(entity_urn).context("it has neither `proposedSnapshot` nor `entityUrn`")
}

/// `entity` is `None` until its first record, and after one that deletes it.
pub fn apply(entity: &mut Option<Aspects>, record: &RawValue) -> Result<()> {
    let mut record: Value = serde_json::from_str(record.get())?;
    let observed = record["systemMetadata"]["lastObserved"].as_i64().filter(|&time| time > 0);
    let only_member = |union: Value| match union {
        Value::Object(members) => members.into_iter().next(),
        _ => None,
    };
    let own = if let Some((_, mut snapshot)) = record.get_mut("proposedSnapshot").map(Value::take).and_then(only_member)
    {
        let own = entity.get_or_insert_default();
        for (class, body) in Vec::<Value>::deserialize(snapshot["aspects"].take())?.into_iter().filter_map(only_member)
        {
            let class = class.rsplit('.').next().unwrap_or_default();
            let (head, tail) = class.split_at_checked(if class.starts_with("ML") { 2 } else { 1 }).unwrap_or_default();
            own.insert(head.to_lowercase() + tail, body);
        }
        own
    } else {
        let name = record["aspectName"].as_str().unwrap_or_default().to_owned();
        let body = match record["aspect"]["value"].as_str() {
            Some(text) => serde_json::from_str(text).context("its `aspect.value` is not JSON")?,
            None => record.pointer_mut("/aspect/json").map(Value::take).unwrap_or_default(),
        };
        let change = record["changeType"].as_str().unwrap_or("UPSERT");
        if change == "DELETE" && (name.is_empty() || name.ends_with("Key")) {
            *entity = None;
            return Ok(());
        }
        let own = entity.get_or_insert_default();
        match change {
            "DELETE" => drop(own.remove(&name)),
            "PATCH" => patch(own.entry(name).or_insert_with(|| json!({})), body.get("patch").unwrap_or(&body))?,
            _ => drop(own.insert(name, body)),
        }
        own
    };
    if let Some(time) = observed.max(own.get("lastIngested").and_then(Value::as_i64)) {
        own.insert("lastIngested".into(), time.into());
    }
    Ok(())
}

pub fn key_of(item: &Value) -> Option<&str> {
    item.as_str().or_else(|| KEYS.iter().find_map(|key| item[key].as_str()))
}

/// DataHub's patches address a list's items by key, and not by index.
fn patch(aspect: &mut Value, operations: &Value) -> Result<()> {
    let aspect = aspect.as_object_mut().context("it patches an aspect that is not an object")?;
    for operation in operations.as_array().context("its patch is not a list")? {
        let path = operation["path"].as_str().ok_or_else(|| anyhow!("a patch has no `path`"))?;
        let segments: Vec<_> =
            path.split('/').skip(1).map(|segment| segment.replace("~1", "/").replace("~0", "~")).collect();
        let added = Some(operation["value"].clone()).filter(|_| operation["op"] != "remove");
        match &segments[..] {
            [] => bail!("a patch has an empty path"),
            [member] => drop(aspect.insert(member.clone(), added.unwrap_or_default())),
            [member, key] if member == "customProperties" => {
                if let Some(map) = aspect.entry(member).or_insert_with(|| json!({})).as_object_mut() {
                    map.insert(key.clone(), added.unwrap_or_default());
                }
            }
            [member, key, rest @ ..] => {
                let list = aspect.entry(member).or_insert_with(|| json!([]));
                let Some(list) = list.as_array_mut() else { continue };
                if let ("fineGrainedLineages", [downstream, query, upstream]) = (member.as_str(), rest) {
                    let entry = json!({"upstreams": [upstream], "downstreams": [downstream], "query": Some(query).filter(|query| *query != "NONE")});
                    list.retain(|other| *other != entry);
                    list.extend(added.map(|_| entry));
                } else if member != "editableSchemaFieldInfo" || rest.is_empty() {
                    list.retain(|item| key_of(item) != Some(key));
                    list.extend(added);
                }
            }
        }
    }
    Ok(())
}
