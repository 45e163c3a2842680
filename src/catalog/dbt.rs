//! A dbt project as a source: from the artifacts that dbt writes, or else from its own files.

mod artifacts;
mod compilation;
mod docs;
pub mod edits;
mod freshness;
mod jinja;
mod nodes;
mod readers;
pub mod remote;
mod settings;
mod source;
mod templates;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
pub use source::{Overrides, PROJECT_FILE, Package, ProjectFile};

use self::{
    artifacts::{Catalog, Manifest},
    freshness::Freshness,
    jinja::{Renderer, Target},
    source::{Reading, Referee},
};
use super::Part;
use crate::{config::Settings, model::*, tree::read_text};

const OLDEST_MANIFEST: u32 = 6;

/// Where a project's files and artifacts are.
pub struct Place {
    /// The sources, if they are here.
    pub package: Option<Package>,
    /// They were not found beside the artifacts, so they may be another project's.
    is_package_a_guess: bool,
    pub manifest: PathBuf,
    pub catalog: PathBuf,
}

impl Place {
    pub fn find(folder: &Path, root: &Path) -> Result<Self> {
        let folder = if folder.is_file() { folder.parent().unwrap_or(folder) } else { folder };
        let holds_project = |folder: &&Path| folder.join(PROJECT_FILE).is_file();
        let beside = [Some(folder), folder.parent()].into_iter().flatten().find(holds_project);
        let package = beside
            .or(Some(root).filter(holds_project))
            .map(|folder| Package::open(folder, Overrides::new()))
            .transpose()?;
        let target = package.as_ref().and_then(|package| package.file.target_path.as_deref()).unwrap_or("target");
        let artifacts = if folder.join("manifest.json").is_file() { folder.to_owned() } else { folder.join(target) };
        let (manifest, catalog) = (artifacts.join("manifest.json"), artifacts.join("catalog.json"));
        Ok(Self { package, is_package_a_guess: beside.is_none(), manifest, catalog })
    }

    /// The sources, where they are all that there is.
    pub fn uncompiled(&self) -> Option<&Package> {
        self.package.as_ref().filter(|_| !self.is_package_a_guess && !self.manifest.is_file())
    }
}

/// A project in the form that an edit is applied to.
#[derive(Debug)]
pub struct Loaded {
    manifest: Manifest,
    catalog: Arc<Catalog>,
    target: Target,
    pub package: Option<Package>,
    /// The project's folder as reports show it: empty, or ending in `/`.
    pub prefix: String,
    /// `None` where the manifest was made from the files themselves, or they are not here.
    pub freshness: Option<Freshness>,
}

/// What every node of one project shares.
struct Project<'a> {
    manifest: &'a Manifest,
    catalog: &'a Catalog,
    dialect: Option<Dialect>,
    prefix: &'a str,
    /// The macros that ask the warehouse for columns or rows.
    introspective: FxHashSet<&'a str>,
}

fn shown_path(manifest: &Manifest, prefix: &str, package: &str, path: &str) -> String {
    let (root, path) = (&manifest.metadata.project_name, path.replace('\\', "/"));
    if root.is_empty() || package == root {
        format!("{prefix}{path}")
    } else {
        format!("{prefix}dbt_packages/{package}/{path}")
    }
}

impl Project<'_> {
    fn path(&self, package: &str, path: &str) -> String {
        shown_path(self.manifest, self.prefix, package, path)
    }
}

pub fn prefix_of(package: &Package, settings: &Settings) -> String {
    Some(settings.shown(&package.folder))
        .filter(|folder| !folder.is_empty())
        .map_or(String::new(), |folder| folder + "/")
}

impl Loaded {
    fn dialect(&self) -> Option<Dialect> {
        Dialect::of_platform(&self.manifest.metadata.adapter_type)
    }

    /// In the order of their ids.
    fn assets(&self, manifest: &Manifest, is_wanted: impl Fn(&str) -> bool + Sync) -> Vec<Arc<Asset>> {
        let introspective = templates::macros_that_read_the_warehouse(manifest);
        let project =
            Project { manifest, catalog: &self.catalog, dialect: self.dialect(), prefix: &self.prefix, introspective };
        let nodes = manifest.nodes.par_iter().chain(&manifest.sources).filter(|(id, _)| is_wanted(id));
        let mut assets: Vec<_> =
            nodes.filter_map(|(id, node)| nodes::asset(&project, id, node)).map(Arc::new).collect();
        assets.extend(readers::assets(&project, &is_wanted).into_iter().map(Arc::new));
        assets.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        assets
    }

    /// `versions` are the states of the root package that dbt may have compiled.
    fn referee(&self, versions: &[&Package]) -> Referee {
        let installed =
            self.package.iter().flat_map(|package| package.installed().unwrap_or_default()).collect::<Vec<_>>();
        let mut vars: Vec<_> = versions.iter().map(|&root| source::vars(installed.iter().chain([root]))).collect();
        vars.dedup();
        vars.resize_with(vars.len().max(1), Default::default);
        let renderer = |vars| Renderer::new(self.manifest.clone(), self.catalog.clone(), vars, self.target.clone());
        Referee { renderers: vars.into_iter().map(renderer).collect(), dialect: self.dialect() }
    }

    /// Each compiled model, whether its Jinja reads the warehouse, and why it does not render as dbt rendered it.
    pub fn renderings(&self) -> Vec<(Arc<Asset>, Option<String>)> {
        let referee = self.referee(&Vec::from_iter(&self.package));
        let models = self
            .assets(&self.manifest, |id| id.starts_with("model."))
            .into_par_iter()
            .filter(|model| model.code.is_some());
        models.map(|model| (model.clone(), referee.agrees(&self.manifest.nodes[&model.id]).err())).collect()
    }

    fn into_part(self, gaps: Vec<Gap>) -> Part {
        Part { assets: self.assets(&self.manifest, |_| true), gaps, dbt: Some(Arc::new(self)), ..Part::default() }
    }
}

pub fn load(place: &Place, settings: &Settings) -> Result<Part> {
    if !place.manifest.is_file() {
        bail!(
            "{} does not exist; run `dbt docs generate` there, or point --dbt at the artifacts",
            place.manifest.display()
        );
    }
    let (manifest, catalog) = rayon::join(
        || parse(&read_text(&place.manifest)?, &settings.shown(&place.manifest)),
        || {
            place
                .catalog
                .is_file()
                .then(|| parse(&read_text(&place.catalog)?, &settings.shown(&place.catalog)))
                .transpose()
        },
    );
    compiled(manifest?, catalog?, place, &settings.shown(&place.manifest), settings)
}

pub fn load_published(
    (manifest, catalog): &remote::Published,
    place: &Place,
    origin: &str,
    settings: &Settings,
) -> Result<Part> {
    let (manifest, catalog) = rayon::join(
        || parse(&manifest.text, origin),
        || catalog.as_ref().map(|catalog| parse(&catalog.text, origin)).transpose(),
    );
    compiled(manifest?, catalog?, place, origin, settings)
}

fn parse<T: serde::de::DeserializeOwned>(text: &str, origin: &str) -> Result<T> {
    serde_json::from_str(text)
        .with_context(|| format!("{origin} is not an artifact that dbt wrote whole; run `dbt docs generate` again"))
}

fn compiled(
    mut manifest: Manifest,
    catalog: Option<Catalog>,
    place: &Place,
    origin: &str,
    settings: &Settings,
) -> Result<Part> {
    match manifest.metadata.version() {
        Some(version) if version >= OLDEST_MANIFEST => {}
        Some(version) => {
            bail!("{origin} is manifest v{version}; v{OLDEST_MANIFEST} (dbt 1.2) is the oldest that can be read")
        }
        None => bail!("{origin} is not a dbt manifest; run `dbt docs generate` to write one"),
    }
    let is_its_own = |package: &Package| match &*manifest.metadata.project_name {
        "" => manifest.nodes.values().any(|node| node.package_name == package.file.name),
        name => name == package.file.name,
    };
    let package = place.package.clone().filter(|package| !place.is_package_a_guess || is_its_own(package));
    if let Some(package) = &package {
        manifest.metadata.project_name.clone_from(&package.file.name);
    }
    let uncompiled = manifest
        .nodes
        .values()
        .filter(|node| node.is_referable() && node.has_jinja() && node.compiled_code.trim().is_empty());
    let uncompiled: Vec<_> = uncompiled.map(|node| node.name.as_str()).collect();
    let gap = (!uncompiled.is_empty()).then(|| {
        let (count, names) = (counted(uncompiled.len(), "model"), some_of(uncompiled.iter().copied(), 3));
        Gap::new(
            GapKind::Stale,
            format!("{origin} has no compiled SQL for {count} ({names}). Run `dbt compile`, or `dbt docs generate`."),
        )
    });
    let prefix = package.as_ref().map(|package| prefix_of(package, settings)).unwrap_or_default();
    let freshness = package.as_ref().map(|package| Freshness::new(&manifest, &prefix, package, settings));
    let (catalog, target) = (Arc::new(catalog.unwrap_or_default()), source::target_of(&manifest));
    Ok(Loaded { manifest, catalog, target, package, prefix, freshness }.into_part(gap.into_iter().collect()))
}

/// Reads a project that has no artifacts, with the packages that it has installed.
pub fn load_sources(package: Package, settings: &Settings) -> Result<Part> {
    let (adapter, target) = source::profile(&package);
    let mut known = Manifest { macros: source::builtin_macros().collect(), ..Manifest::default() };
    known.metadata.project_name.clone_from(&package.file.name);
    known.metadata.adapter_type = Some(adapter)
        .filter(|name| !name.is_empty())
        .or(settings.dialect.map(|own| own.to_string()))
        .unwrap_or_default();
    let (installed, catalog) = (package.installed()?, Arc::default());
    let packages =
        [&package].into_iter().chain(&installed).map(|package| Ok((package, package.paths()?.into_iter().collect())));
    let referee = Referee { renderers: Vec::new(), dialect: Dialect::of_platform(&known.metadata.adapter_type) };
    let packages = packages.collect::<Result<_>>()?;
    let manifest = Reading {
        known: &known,
        catalog: &catalog,
        target: &target,
        referee: &referee,
        packages,
        has_new_context: &|_| false,
    }
    .manifest()?;
    let prefix = prefix_of(&package, settings);
    Ok(Loaded { manifest, catalog, target, package: Some(package), prefix, freshness: None }.into_part(Vec::new()))
}
