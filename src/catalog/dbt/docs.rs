//! The `docs` blocks that YAML asks for, and those that Markdown has.

use std::collections::BTreeSet;

use serde_json::Value;

use super::source::parse_yaml;

/// The names in the plain `{{ doc('name') }}` calls of a file's descriptions.
pub fn called(yaml: Option<&str>) -> BTreeSet<String> {
    let yaml: Value = yaml.and_then(|text| parse_yaml(text).ok()).unwrap_or_default();
    let (mut pending, mut names) = (vec![&yaml], BTreeSet::new());
    while let Some(value) = pending.pop() {
        // dbt does not render these with `doc`.
        let members = value.as_object().into_iter().flatten().filter(|(name, _)| *name != "meta" && *name != "config");
        pending.extend(members.map(|(_, member)| member).chain(value.as_array().into_iter().flatten()));
        // A branch, a raw block or a comment may keep the call from running.
        let text = value["description"].as_str().filter(|text| !text.contains("{%") && !text.contains("{#"));
        names.extend(text.into_iter().flat_map(|text| text.split("{{").skip(1)).filter_map(name_in_call));
    }
    names
}

fn name_in_call(tag: &str) -> Option<String> {
    let argument = tag.trim_start_matches('-').trim_start().strip_prefix("doc(")?.split_once(')')?.0;
    let name = argument.trim().strip_prefix(['\'', '"'])?.strip_suffix(['\'', '"'])?;
    name.chars().all(|c| c.is_alphanumeric() || c == '_').then(|| name.to_owned())
}

pub fn is_defined(markdown: &str, name: &str) -> bool {
    markdown.split("{%").skip(1).any(|tag| {
        let words = tag.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        words.take(2).eq(["docs", name])
    })
}
