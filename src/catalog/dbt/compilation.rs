//! What an edit does that keeps dbt from compiling the project at all.

use std::{collections::BTreeSet, path::Path};

use anyhow::Result;
use rustc_hash::FxHashSet;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Loaded,
    artifacts::{Manifest, Missing, Node},
    docs,
    readers::items,
    source::{self, Package, lists_packages, parse_yaml},
};
use crate::{model::*, tree::Edit};

pub struct Compilation<'a> {
    pub loaded: &'a Loaded,
    /// The project's files after the edits.
    pub package: &'a Package,
    pub edits: &'a [(&'a str, &'a Edit)],
    pub before: &'a Manifest,
    pub after: &'a Manifest,
}

/// What a node names that is not there, with its file. dbt only warns of a test that does so.
fn missing(manifest: &Manifest, id: &str) -> Option<(Missing, String)> {
    if let Some(node) = manifest.nodes.get(id).filter(|node| node.is_referable()) {
        return Some((node.missing.clone()?, node.path()));
    }
    let reader = manifest.exposures.get(id).or(manifest.semantic_models.get(id))?;
    Some((Missing::deserialize(&reader["missing"]).ok()?, reader["original_file_path"].as_str()?.to_owned()))
}

fn stem(path: &str) -> Option<&str> {
    Path::new(path).file_stem()?.to_str()
}

impl Compilation<'_> {
    /// `ids` are the nodes that were read again.
    pub fn faults(&self, ids: &BTreeSet<&str>) -> Result<Vec<Gap>> {
        let mut faults = Vec::new();
        for &id in ids {
            let Some((lacked, path)) = missing(self.after, id) else { continue };
            if missing(self.before, id).is_none_or(|(old, _)| old != lacked) && !self.may_be_elsewhere(&lacked)? {
                let what = match lacked {
                    Missing::Ref(arguments) => arguments.last().cloned().unwrap_or_default(),
                    Missing::Source { source, table } => format!("the source {source}.{table}"),
                    Missing::Macro(name) => format!("the macro {name}"),
                };
                faults.push((format!("{id} refers to {what}, which is not in the project"), path));
            }
        }
        faults.extend(self.edits.iter().filter(|(_, edit)| edit.before.is_none()).filter_map(|(path, _)| {
            Some((format!("{path} has the same name as {}", self.namesake(path)?.path()), (*path).to_owned()))
        }));
        faults.extend(ids.iter().find_map(|&id| {
            let (node, parent) = self.cycle(id)?;
            Some((format!("{id} now reads {parent}, which is built from it"), node.path()))
        }));
        faults.extend(self.missing_docs()?);
        let gaps = faults.into_iter().map(|(fault, path)| {
            let location = Location { file: Some(format!("{}{path}", self.loaded.prefix)), ..Location::default() };
            Gap::new(GapKind::Unresolved, format!("{fault}, so dbt will not compile.")).at(location)
        });
        Ok(gaps.collect())
    }

    /// Each new `doc()` that names no block, with its file.
    fn missing_docs(&self) -> Result<Vec<(String, String)>> {
        let is_yaml = |path: &str| self.package.file.kind_of(path).is_some_and(|(kind, _)| kind == "properties");
        let mut calls = Vec::new();
        for (path, edit) in self.edits.iter().filter(|(path, _)| is_yaml(path)) {
            let [old, new] = [&edit.before, &edit.after].map(|text| docs::called(text.as_deref()));
            calls.extend(new.difference(&old).map(|name| (name.clone(), *path)));
        }
        let known = &self.loaded.manifest.docs;
        calls.retain(|(name, _)| known.values().all(|block| block.name != *name));
        // Only a manifest lists the blocks of packages.
        let has_packages =
            ["packages.yml", "dependencies.yml"].iter().any(|path| !items(&self.yaml(path)["packages"]).is_empty());
        let are_unlisted = known.is_empty() || self.edits.iter().any(|(path, _)| lists_packages(path));
        if calls.is_empty() || (has_packages && are_unlisted) {
            return Ok(Vec::new());
        }
        for path in self.package.docs_paths()? {
            let text = self.package.read(&path)?.unwrap_or_default();
            calls.retain(|(name, _)| !docs::is_defined(&text, name));
        }
        let fault = |(name, path): (String, &str)| {
            (format!("{path} refers to the docs block {name}, which is not in the project"), path.to_owned())
        };
        Ok(calls.into_iter().map(fault).collect())
    }

    /// The model in a file that stays, and whose name a new file also has.
    fn namesake(&self, path: &str) -> Option<&Node> {
        self.package.file.kind_of(path).filter(|(kind, _)| *kind == "model")?;
        let is_it = |(id, node): &(&String, &std::sync::Arc<Node>)| {
            node.resource_type == "model"
                && node.package_name == self.package.file.name
                && stem(&node.path()) == stem(path)
                && self.after.nodes.contains_key(*id)
                // Either may be switched off, by its own file or by its folder.
                && !self.edits.iter().any(|(edited, _)| *edited == node.path() || *edited == source::PROJECT_FILE)
                && self.package.read(&node.path()).is_ok_and(|text| text.is_some_and(|text| !text.contains("enabled")))
        };
        self.before.nodes.iter().find(is_it).map(|(_, node)| &**node)
    }

    /// A parent that a node has gained, and that descends from it.
    fn cycle(&self, id: &str) -> Option<(&Node, &String)> {
        // Where its Jinja did not render, its parents are only those that it might have.
        let node = self.after.nodes.get(id).filter(|node| node.unrendered.is_empty())?;
        let is_new =
            |parent: &&String| self.before.nodes.get(id).is_none_or(|old| !old.depends_on.nodes.contains(parent));
        let descends = |parent: &&String| {
            let (mut pending, mut seen) = (vec![*parent], FxHashSet::default());
            while let Some(next) = pending.pop() {
                let parents = self.after.nodes.get(next).into_iter().flat_map(|node| &node.depends_on.nodes);
                pending.extend(parents.filter(|parent| seen.insert(parent.as_str())));
            }
            seen.contains(id)
        };
        Some((node, node.depends_on.nodes.iter().filter(is_new).find(descends)?))
    }

    /// Whether dbt may find it among what was not read.
    fn may_be_elsewhere(&self, lacked: &Missing) -> Result<bool> {
        let (loaded, package) = (self.loaded, self.package);
        let (mut packages, mut projects) = (0, 0);
        for path in ["packages.yml", "dependencies.yml"] {
            let yaml = self.yaml(path);
            packages += items(&yaml["packages"]).len();
            projects += items(&yaml["projects"]).len();
        }
        // dbt compiles only with every package installed, so its manifest has all their nodes.
        let is_compiled = loaded.freshness.is_some();
        let lacks_packages = self.edits.iter().any(|(path, _)| lists_packages(path))
            || (!is_compiled && package.installed()?.len() < packages);
        // A manifest may be older than a file.
        let on_disk = |kinds: &[&str]| -> Result<Vec<String>> {
            let mut paths = package.paths()?;
            paths.retain(|path| {
                is_compiled && package.file.kind_of(path).is_some_and(|(kind, _)| kinds.contains(&kind))
            });
            Ok(paths)
        };
        Ok(match lacked {
            Missing::Ref(arguments) => {
                let is_foreign = matches!(&arguments[..], [owner, _] if *owner != package.file.name);
                let is_unread = |path: &String| {
                    arguments.last().map(String::as_str) == stem(path)
                        && !loaded.manifest.nodes.values().any(|node| node.path() == *path)
                        && !loaded
                            .manifest
                            .disabled
                            .values()
                            .flatten()
                            .any(|node| node.original_file_path.replace('\\', "/") == *path)
                };
                (is_foreign && projects > 0)
                    || ((is_foreign || arguments.len() == 1) && lacks_packages)
                    || on_disk(&["model", "seed", "snapshot"])?.iter().any(is_unread)
            }
            Missing::Source { source, table } => {
                let has_it = |own: &Value| {
                    own["name"] == *source && items(&own["tables"]).iter().any(|own| own["name"] == *table)
                };
                let is_unread = |path: &String| {
                    !self.edits.iter().any(|(edited, _)| edited == path)
                        && items(&self.yaml(path)["sources"]).iter().any(has_it)
                };
                lacks_packages || on_disk(&["properties"])?.iter().any(is_unread)
            }
            // Only a manifest has all of dbt's own macros.
            Missing::Macro(name) => {
                let defines = |path: &String| {
                    let text = package.read(path).ok().flatten().unwrap_or_default();
                    source::macros("", path, &text).any(|(_, own)| own.name == *name)
                };
                !is_compiled
                    || self.after.macros.values().any(|own| own.name == *name)
                    || on_disk(&["macro"])?.iter().any(defines)
            }
        })
    }

    fn yaml(&self, path: &str) -> Value {
        self.package.read(path).ok().flatten().and_then(|text| parse_yaml(&text).ok()).unwrap_or_default()
    }
}
