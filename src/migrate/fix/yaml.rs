//! Edits a column's entry in dbt's YAML line by line, which keeps comments, order and line endings.

use std::ops::Range;

use super::{Attempt, Lookups, Rename};
use crate::model::*;

/// The bytes of the list item within a range that has this name: its first line and all that is indented below it.
fn entry(text: &str, within: Range<usize>, name: &str) -> Option<Range<usize>> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut lines = text[within.clone()]
        .split_inclusive('\n')
        .scan(within.start, |at, line| Some((std::mem::replace(at, *at + line.len()), line)));
    let is_it = |line: &str| {
        let value = line
            .trim_start()
            .strip_prefix('-')
            .and_then(|item| item.trim_start_matches([' ', '{']).strip_prefix("name:"));
        value
            .and_then(|value| value.split([',', '}', '#']).next())
            .is_some_and(|value| same_name(value.trim().trim_matches(['"', '\'']), name))
    };
    let (start, first) = lines.find(|(_, line)| is_it(line))?;
    let inside = lines.take_while(|(_, line)| line.trim().is_empty() || indent(line) > indent(first));
    let last = inside.filter(|(_, line)| !line.trim().is_empty()).last().unwrap_or((start, first));
    Some(start..last.0 + last.1.len())
}

/// The YAML file of an asset, its text so far, and the place of a column's entry.
fn find(brief: &Lookups<'_>, attempt: &Attempt, asset: &Asset, column: &str) -> Option<(String, String, Range<usize>)> {
    let path = asset.dbt.as_ref()?.properties_file.clone()?;
    let text = attempt.yaml.get(&path).cloned().or_else(|| (brief.read)(&path))?;
    let id: Vec<_> = asset.dbt.as_ref()?.unique_id.split('.').collect();
    let names = if asset.kind == AssetKind::Source { &id[2..] } else { &id[2..3] };
    let mut within = 0..text.len();
    for name in names.iter().chain([&column]) {
        // An entry's own first line is skipped, since a source and its table may share a name.
        let below = if within.start == 0 { 0 } else { within.start + text[within.clone()].find('\n')? };
        within = entry(&text, below..within.end, name)?;
    }
    Some((path, text, within))
}

/// The entry with another name on its first line.
fn named(entry: &str, old: &str, new: &str) -> String {
    let value = entry.find("name:").map_or(0, |key| key + "name:".len());
    let start = value + entry[value..].to_ascii_lowercase().find(&old.to_ascii_lowercase()).unwrap_or(0);
    let is_plain = new.chars().all(|c| c.is_alphanumeric() || c == '_') || entry[value..start].contains(['"', '\'']);
    let new = if is_plain { new.to_owned() } else { serde_json::json!(new).to_string() };
    [&entry[..start], &new, entry.get(start + old.len()..).unwrap_or_default()].concat()
}

fn edit_contract(brief: &Lookups<'_>, attempt: &mut Attempt, index: AssetIndex, edit: impl FnOnce(&mut Vec<Column>)) {
    if let Some(contract) = attempt.patch(brief, index).and_then(|patch| patch.asset.dbt.as_mut()?.contract.as_mut()) {
        edit(contract);
    }
}

/// The column's description, tests and contract take its new name.
pub(super) fn rename(brief: &Lookups<'_>, attempt: &mut Attempt, rename: Rename<'_>) {
    let Some((path, mut text, place)) = find(brief, attempt, brief.current(rename.asset), rename.old) else { return };
    text.replace_range(place.clone(), &named(&text[place], rename.old, rename.new));
    let children = brief.baseline.children(rename.asset).iter().map(|&index| &brief.baseline.graph[index]);
    let own = children.filter(|test| {
        test.dbt.as_ref().is_some_and(|node| {
            node.tested_column.as_ref().is_some_and(|(owner, column)| {
                brief.baseline.graph.index_of(owner) == Some(rename.asset) && same_name(column, rename.old)
            })
        })
    });
    attempt.moved_tests.extend(own.map(|test| test.id.clone()));
    attempt.yaml.insert(path, text);
    edit_contract(brief, attempt, rename.asset, |contract| {
        contract
            .iter_mut()
            .filter(|column| same_name(&column.name, rename.old))
            .for_each(|column| column.name = rename.new.into());
    });
}

/// An enforced contract must list both names.
pub(super) fn keep_both(brief: &Lookups<'_>, attempt: &mut Attempt, rename: Rename<'_>, is_edited: bool) {
    let asset = brief.current(rename.asset);
    let Some(contract) = asset.dbt.as_ref().and_then(|node| node.contract.as_ref()) else { return };
    let lists_new = is_edited && contract.iter().any(|column| same_name(&column.name, rename.new));
    let (listed, unlisted) = if lists_new { (rename.new, rename.old) } else { (rename.old, rename.new) };
    let data_type =
        contract.iter().find(|column| same_name(&column.name, listed)).and_then(|column| column.data_type.clone());
    let Some((path, mut text, place)) = find(brief, attempt, asset, listed) else { return };
    let (indent, ending) = (
        text[place.clone()].split('-').next().unwrap_or_default().to_owned(),
        if text.contains("\r\n") { "\r\n" } else { "\n" },
    );
    let (name, kind) = (serde_json::json!(unlisted), serde_json::json!(data_type));
    let lead = if text[..place.end].ends_with('\n') { "" } else { ending };
    text.insert_str(place.end, &format!("{lead}{indent}- name: {name}{ending}{indent}  data_type: {kind}{ending}"));
    attempt.yaml.insert(path, text);
    edit_contract(brief, attempt, rename.asset, |contract| contract.push(Column::new(unlisted, data_type)));
}
