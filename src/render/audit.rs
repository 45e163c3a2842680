//! The detail of an audit record, in words.

use serde_json::Value;

use crate::model::Change;

pub fn in_words(detail: &Value) -> String {
    match detail {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(in_words).collect::<Vec<_>>().join(", "),
        Value::Object(members) => match (serde_json::from_value::<Change>(detail.clone()), members.get("path")) {
            (Ok(change), _) => change.to_string(),
            (_, Some(path)) => in_words(path),
            _ => {
                let said = members
                    .iter()
                    .map(|(key, value)| (key, in_words(value)))
                    .filter(|(_, words)| !matches!(words.as_str(), "" | "0"));
                said.map(|(key, words)| format!("{key}: {words}")).collect::<Vec<_>>().join("; ")
            }
        },
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
