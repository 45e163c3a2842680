//! The project as it was before some edits, and what they make of each node.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::Result;
use rustc_hash::FxHashSet;
use serde_json::Value;

use super::{
    Loaded,
    artifacts::{Manifest, Node},
    compilation::Compilation,
    readers::items,
    source::{self, Overrides, PROJECT_FILE, Package, Reading, lists_packages, parse_yaml},
};
use crate::{
    catalog::{Part, Revision},
    model::*,
    tree::Edit,
};

/// The edits to files that dbt reads, by their paths in the package.
pub fn within<'e>(package: &Package, prefix: &str, edits: &'e [Edit]) -> Vec<(&'e str, &'e Edit)> {
    let inside = edits.iter().filter_map(|edit| Some((edit.path.strip_prefix(prefix)?, edit)));
    inside.filter(|(path, _)| package.file.reads(path)).collect()
}

pub fn overrides(edits: &[(&str, &Edit)], side: impl Fn(&Edit) -> &Option<String>) -> Overrides {
    edits.iter().map(|(path, edit)| ((*path).to_owned(), side(edit).clone())).collect()
}

pub fn revise(part: &Part, loaded: &Loaded, package: &Package, edits: &[(&str, &Edit)]) -> Result<Part> {
    let sides = [overrides(edits, |edit| &edit.before), overrides(edits, |edit| &edit.after)];
    let [before, after] = sides.map(|side| Package::open(&package.folder, side));
    let (sides, known) = ([before?, after?], &loaded.manifest);
    let context = changed_context(known, &sides, edits);
    let has_new_context = |node: &Node| mentions_any(&node.raw_code, &context);
    let paths = affected_paths(known, &sides, edits, &has_new_context)?;
    let referee = loaded.referee(&[&sides[0], &sides[1]]);
    let read = |package| {
        let (catalog, target) = (&loaded.catalog, &loaded.target);
        Reading {
            known,
            catalog,
            target,
            referee: &referee,
            packages: vec![(package, paths.clone())],
            has_new_context: &has_new_context,
        }
        .manifest()
    };
    let (before, after) = rayon::join(|| read(&sides[0]), || read(&sides[1]));
    let (before, after) = (before?, after?);

    let ids: BTreeSet<_> = known.differences(&before).chain(known.differences(&after)).collect();
    let [old, new] = [&before, &after].map(|manifest| loaded.assets(manifest, |id| ids.contains(id)));
    let find = |assets: &[Arc<Asset>], id: &str| {
        assets.binary_search_by(|asset| asset.id.as_str().cmp(id)).ok().map(|place| assets[place].clone())
    };
    let revisions = ids.iter().map(|&id| {
        let [was, is] = [&before, &after]
            .map(|manifest| manifest.nodes.get(id).map(|node| node.raw_code.split_whitespace().collect::<Vec<_>>()));
        Revision {
            before: find(&old, id),
            after: find(&new, id),
            has_same_code: was == is && !after.nodes.get(id).is_some_and(|node| has_new_context(node)),
        }
    });
    let mut revised = Part {
        revisions: revisions.filter(|revision| revision.before != revision.after || !revision.has_same_code).collect(),
        ..part.clone()
    };
    revised.assets.retain(|asset| !ids.contains(asset.id.as_str()));
    revised.assets.extend(old);

    let has_package_models =
        known.nodes.values().any(|node| node.is_referable() && node.package_name != package.file.name);
    let unjudged = [
        (
            has_package_models && edits.iter().any(|(path, _)| lists_packages(path)),
            "the packages that supply some of its models",
        ),
        (
            context.iter().any(|name| {
                ["generate_schema_name", "generate_alias_name", "generate_database_name"]
                    .iter()
                    .any(|own| name.contains(own))
            }),
            "the macro that names its tables",
        ),
    ];
    let messages = unjudged
        .iter()
        .filter(|(holds, _)| *holds)
        .map(|(_, what)| format!("The change edits {what}, and only dbt can say what comes of that."));
    revised.unjudged = messages.map(|message| Gap::new(GapKind::UnreadSql, message)).collect();
    let compilation = Compilation { loaded, package: &sides[1], edits, before: &before, after: &after };
    revised.unjudged.extend(compilation.faults(&ids)?);
    Ok(revised)
}

fn mentions_any(text: &str, names: &FxHashSet<String>) -> bool {
    // `default__x` is reached through a dispatch of `x`.
    !names.is_empty() && text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| names.contains(word))
}

/// The names of the macros and variables that differ between the two sides, and of the macros that use those.
fn changed_context(known: &Manifest, sides: &[Package; 2], edits: &[(&str, &Edit)]) -> FxHashSet<String> {
    let of_macros =
        edits.iter().filter(|(path, _)| sides[1].file.kind_of(path).is_some_and(|(kind, _)| kind == "macro"));
    let definitions = |side: fn(&Edit) -> &Option<String>| -> BTreeSet<_> {
        let found = of_macros
            .clone()
            .flat_map(|(path, edit)| source::macros("", path, side(edit).as_deref().unwrap_or_default()));
        found.map(|(_, own)| (own.name.clone(), own.macro_sql.replace('\r', ""))).collect()
    };
    let (old, new) = (definitions(|edit| &edit.before), definitions(|edit| &edit.after));
    let [old_vars, new_vars] = sides.each_ref().map(|side| {
        let own = side.file.vars.iter().flatten();
        let scoped = own.clone().filter_map(|(_, scope)| scope.as_object()).flatten();
        own.chain(scoped).map(|(name, value)| (name.clone(), value.to_string())).collect::<BTreeSet<_>>()
    });
    let dispatched = |name: &str| name.split_once("__").map_or(name, |(_, bare)| bare).to_owned();
    let changed = old.symmetric_difference(&new).chain(old_vars.symmetric_difference(&new_vars));
    let mut names: FxHashSet<_> = changed.flat_map(|(name, _)| [name.clone(), dispatched(name)]).collect();
    loop {
        let all = known
            .macros
            .values()
            .filter(|own| !own.is_dbts())
            .map(|own| (&own.name, &*own.macro_sql))
            .chain(new.iter().map(|(name, sql)| (name, sql.as_str())));
        let callers: Vec<_> = all.filter(|(name, sql)| !names.contains(*name) && mentions_any(sql, &names)).collect();
        if callers.is_empty() {
            return names;
        }
        names.extend(callers.into_iter().flat_map(|(name, _)| [name.clone(), dispatched(name)]));
    }
}

/// The edited files, and those of the nodes that they bear on. A node is read again with the YAML that describes it,
/// and a YAML file with every node that it describes.
fn affected_paths(
    known: &Manifest,
    sides: &[Package; 2],
    edits: &[(&str, &Edit)],
    has_new_context: &dyn Fn(&Node) -> bool,
) -> Result<BTreeSet<String>> {
    let mut paths: BTreeSet<_> = edits.iter().map(|(path, _)| (*path).to_owned()).collect();
    if paths.contains(PROJECT_FILE) {
        return Ok(sides[0].paths()?.into_iter().chain(sides[1].paths()?).chain(paths).collect());
    }
    let own =
        || known.nodes.values().filter(|node| node.package_name == sides[1].file.name && node.test_metadata.is_null());
    paths.extend(own().filter(|node| has_new_context(node)).map(|node| node.path()));
    let described: Vec<_> =
        own().filter(|node| paths.contains(&node.path())).filter_map(|node| node.properties_path()).collect();
    paths.extend(described);
    let mut names = FxHashSet::default();
    for (side, path) in
        sides.iter().flat_map(|side| paths.iter().filter(|path| path.ends_with("ml")).map(move |path| (side, path)))
    {
        let yaml: Value = side.read(path)?.and_then(|text| parse_yaml(&text).ok()).unwrap_or_default();
        let entries = ["models", "seeds", "snapshots"].into_iter().flat_map(|section| items(&yaml[section]));
        names.extend(entries.filter_map(|entry| entry["name"].as_str()).map(str::to_owned));
    }
    paths.extend(own().filter(|node| node.is_referable() && names.contains(&node.name)).map(|node| node.path()));
    // A model that was disabled is not among the nodes, and its YAML may be enabling it.
    let disabled = known.disabled.values().flatten().filter(|node| names.contains(&node.name));
    paths.extend(disabled.map(|node| node.original_file_path.replace('\\', "/")));
    Ok(paths)
}
