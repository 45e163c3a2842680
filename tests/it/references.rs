//! The pages of the manual that are made from the code, and the links of all of them.

use serde_json::{Value, json};

use crate::support::*;

const MADE: &str = "`UPDATE=1 cargo test` makes this page from the code.";

fn cell(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|")
}

fn options(command: &clap::Command, is_global: bool) -> String {
    let own = command.get_arguments().filter(|arg| arg.is_global_set() == is_global);
    let rows = own.filter(|arg| !["help", "version"].contains(&arg.get_id().as_str())).map(|arg| {
        let help = arg.get_help().unwrap_or_else(|| panic!("{arg} of {} has no help", command.get_name()));
        let mut words = help.to_string();
        if arg.get_action().takes_values() {
            let choices: Vec<_> =
                arg.get_possible_values().iter().map(|value| format!("`{}`", value.get_name())).collect();
            words.extend((!choices.is_empty()).then(|| format!(": {}", choices.join(", "))));
            let default = arg.get_default_values().first().filter(|_| !arg.is_hide_default_value_set());
            words.extend(default.map(|value| format!(" (default `{}`)", value.display())));
        }
        format!("| `{}` | {} |\n", cell(&arg.to_string()), cell(&words))
    });
    Some(rows.collect::<String>())
        .filter(|rows| !rows.is_empty())
        .map(|rows| format!("\n| Argument | |\n|---|---|\n{rows}"))
        .unwrap_or_default()
}

fn commands(parent: &clap::Command, path: &str) -> String {
    let own = parent.get_subcommands().filter(|command| command.get_name() != "help").map(|command| {
        let path = format!("{path}{}", command.get_name());
        match command.has_subcommands() {
            true => commands(command, &format!("{path} ")),
            false => format!("\n## {path}\n\n{}.\n{}", command.get_about().unwrap(), options(command, false)),
        }
    });
    own.collect()
}

#[test]
fn the_commands_page_is_current() {
    let mut root = shearpin::inside::command();
    root.build();
    let head = format!("# Commands\n\n{} {MADE}\n\nEvery command takes these:\n", root.get_after_help().unwrap());
    assert_current("docs/commands.md", &[head, options(&root, true), commands(&root, "")].concat());
}

fn choices(schema: &Value) -> Vec<String> {
    let listed = schema["enum"].as_array().into_iter().flatten().chain(schema.get("const")).filter_map(Value::as_str);
    let inner =
        ["oneOf", "anyOf"].into_iter().flat_map(|key| schema[key].as_array()).flatten().chain(schema.get("items"));
    listed.map(|choice| format!("`{choice}`")).chain(inner.flat_map(choices)).collect()
}

/// A row for each member of an object, and for the members of those.
fn members(schema: &Value, path: &str) -> String {
    let rows = schema["properties"].as_object().into_iter().flatten().map(|(name, own)| {
        let (path, choices) = (format!("{path}{name}"), choices(own));
        let mut words = own["description"].as_str().unwrap_or_default().to_owned();
        words.extend((!choices.is_empty()).then(|| format!(" One of {}.", choices.join(", "))));
        let is_required = schema["required"].as_array().is_some_and(|required| required.contains(&json!(name)));
        let default = own
            .get("default")
            .filter(|value| !value.is_null() && !value.is_object() && **value != json!([]) && **value != "");
        let default =
            if is_required { "required".into() } else { default.map(|value| format!("`{value}`")).unwrap_or_default() };
        let inner = members(own, &format!("{path}.")) + &members(&own["items"], &format!("{path}[]."));
        assert!(!words.is_empty() || !inner.is_empty(), "{path} is not described");
        format!("| `{path}` | {default} | {} |\n{inner}", cell(&words))
    });
    rows.collect()
}

#[test]
fn the_tools_page_is_current() {
    let tools = Project::new().serve().request("tools/list", json!({}))["tools"].take();
    let sections = tools.as_array().unwrap().iter().map(|tool| {
        let (name, words) = (tool["name"].as_str().unwrap(), tool["description"].as_str().unwrap());
        let results: Vec<_> = tool["outputSchema"]["properties"].as_object().unwrap().keys().map(|key| format!("`{key}`")).collect();
        format!(
            "\n## {name}\n\n{words}\n\n| Argument | | |\n|---|---|---|\n{}\nIts [result](../tools/{name}.json) has {}.\n",
            members(&tool["inputSchema"], ""),
            results.join(", ")
        )
    });
    let head = format!("# Tools\n\nEach is described here as it is to a model. {MADE}\n");
    assert_current("docs/tools.md", &(head + &sections.collect::<String>()));
}

#[test]
fn the_settings_page_is_current() {
    let generator =
        schemars::generate::SchemaSettings::default().with(|own| own.inline_subschemas = true).into_generator();
    let schema = generator.into_root_schema_for::<shearpin::inside::File>().to_value();
    let tables = schema["properties"].as_object().unwrap().iter();
    let tables = tables
        .map(|(name, table)| format!("\n## [{name}]\n\n| Key | Default | |\n|---|---|---|\n{}", members(table, "")));
    let head = format!(
        "# Settings\n\nEvery key of `shearpin.toml`; [Configuration](configuration.md) says which copy counts.\n{MADE}\n"
    );
    assert_current("docs/settings.md", &(head + &tables.collect::<String>()));
}

#[test]
fn the_rules_page_is_current() {
    assert_current("docs/rules.md", &Project::new().run("rules", "").out);
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let folders = [repository().to_owned(), repository().join("docs")];
    let files = folders.iter().flat_map(|folder| folder.read_dir().unwrap()).map(|entry| entry.unwrap().path());
    let mut count = 0;
    for page in files.filter(|path| path.extension().is_some_and(|ending| ending == "md")) {
        let text = std::fs::read_to_string(&page).unwrap();
        for link in
            text.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|link| !link.contains("://"))
        {
            let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() { page.clone() } else { page.parent().unwrap().join(path) };
            let is_it = |line: &str| {
                line.starts_with('#') && line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-") == anchor
            };
            let has_anchor = || std::fs::read_to_string(&target).unwrap().lines().any(is_it);
            assert!(target.exists() && (anchor.is_empty() || has_anchor()), "{} links to {link}", page.display());
            count += 1;
        }
    }
    assert!(count > 30);
}
