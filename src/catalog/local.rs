//! The sources on this machine, each read again only when its files change.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, anyhow, ensure};
use rayon::prelude::*;

use super::{Earlier, Part, datahub, dbt, recent::Recent, scripts};
use crate::{
    config::Settings,
    model::*,
    sql::hash,
    tree::{Edit, Stamp},
};

/// Ten times the largest known projects, and about what fits in a few GiB.
const MOST_ASSETS: usize = 500_000;
const MOST_COLUMNS: usize = 10_000_000;

fn check_size(parts: &[Arc<Part>]) -> Result<()> {
    let all = || parts.iter().flat_map(|part| &part.assets);
    let (assets, columns) = (all().count(), all().map(|asset| asset.columns.len()).sum::<usize>());
    ensure!(
        assets <= MOST_ASSETS && columns <= MOST_COLUMNS,
        "The local sources hold {assets} assets and {columns} columns, and the limit is {MOST_ASSETS} assets and \
         {MOST_COLUMNS} columns; configure fewer of them"
    );
    Ok(())
}

#[derive(Default)]
pub struct Parts {
    /// Each source, with a hash of the stamps of its files.
    cached: BTreeMap<PathBuf, Recent<u64, Arc<Part>>>,
    /// What each of the URLs of artifacts last gave.
    pub published: Vec<Result<dbt::remote::Published, String>>,
}

impl Parts {
    /// Every source as it stood before the edits. One that cannot be read is a part with only a gap.
    pub fn before(&mut self, settings: &Settings, edits: &[Edit], earlier: &Earlier) -> Vec<Arc<Part>> {
        let mut parts: Vec<Result<Arc<Part>>> = Vec::new();
        for folder in &settings.dbt {
            parts.push(
                self.project(&settings.root.join(folder), settings, edits).and_then(|part| self.revised(part, edits)),
            );
        }
        for index in 0..settings.dbt_urls.len() {
            parts.push(self.published_project(index, settings).and_then(|part| self.revised(part, edits)));
        }
        for folder in &settings.sql {
            parts.push(scripts::files(folder, settings, earlier).and_then(|files| {
                let stamps: Vec<_> =
                    files.par_iter().map(|(_, shown, path)| (shown, Stamp::of(path), earlier.get(shown))).collect();
                self.cached(folder, hash(stamps), || scripts::load(&files, settings, earlier))
            }));
        }
        for path in &settings.metadata {
            parts.push(self.cached(path, hash(Stamp::of(path)), || datahub::load_export(path)));
        }
        let failed = |error: anyhow::Error| {
            let gaps = vec![Gap::new(GapKind::SourceFailed, format!("{error:#}."))];
            // The edits may be what broke it, and then nothing says what they do.
            Part { unjudged: if edits.is_empty() { Vec::new() } else { gaps.clone() }, gaps, ..Part::default() }
        };
        let parts: Vec<_> =
            parts.into_iter().map(|part| part.unwrap_or_else(|error| Arc::new(failed(error)))).collect();
        check_size(&parts).map_or_else(|error| vec![Arc::new(failed(error))], |()| parts)
    }

    fn cached(&mut self, key: &Path, stamp: u64, load: impl FnOnce() -> Result<Part>) -> Result<Arc<Part>> {
        let recent = self.cached.entry(key.to_owned()).or_default();
        match recent.get(|known| *known == stamp) {
            Some(part) => Ok(part),
            None => Ok(recent.put(stamp, Arc::new(Part { stamp, ..load()? }))),
        }
    }

    fn project(&mut self, folder: &Path, settings: &Settings, edits: &[Edit]) -> Result<Arc<Part>> {
        let place = dbt::Place::find(folder, &settings.root)?;
        let Some(on_disk) = place.uncompiled() else {
            let stamp = hash([&place.manifest, &place.catalog].map(|path| Stamp::of(path)));
            return self.cached(&place.manifest, stamp, || dbt::load(&place, settings));
        };
        let earlier =
            dbt::edits::overrides(&dbt::edits::within(on_disk, &dbt::prefix_of(on_disk, settings), edits), |edit| {
                &edit.before
            });
        let package = dbt::Package::open(&on_disk.folder, earlier.clone())?;
        let mut paths = package.paths()?;
        paths.extend([dbt::PROJECT_FILE, "profiles.yml", "dbt_packages"].map(String::from));
        let stamps: Vec<_> = paths
            .par_iter()
            .filter(|path| !earlier.contains_key(*path))
            .map(|path| (path, Stamp::of(&package.folder.join(path))))
            .collect();
        self.cached(&place.manifest, hash((stamps, earlier)), || dbt::load_sources(package, settings))
    }

    fn published_project(&mut self, index: usize, settings: &Settings) -> Result<Arc<Part>> {
        let origin = dbt::remote::shown(&settings.dbt_urls[index]);
        let published = self
            .published
            .get(index)
            .cloned()
            .context("it has not been downloaded")
            .and_then(|got| got.map_err(|why| anyhow!(why)));
        let published = published.with_context(|| format!("dbt's artifacts at {origin} cannot be read"))?;
        let place = dbt::Place::find(&settings.root, &settings.root)?;
        let stamp = hash((&published.0.stamp, published.1.as_ref().map(|catalog| &catalog.stamp)));
        self.cached(Path::new(&origin), stamp, || dbt::load_published(&published, &place, &origin, settings))
    }

    fn revised(&mut self, part: Arc<Part>, edits: &[Edit]) -> Result<Arc<Part>> {
        let Some((loaded, package)) = part.dbt.as_ref().and_then(|loaded| Some((loaded, loaded.package.as_ref()?)))
        else {
            return Ok(part);
        };
        let own = dbt::edits::within(package, &loaded.prefix, edits);
        if own.is_empty() {
            return Ok(part);
        }
        self.cached(&package.folder.join("edited"), hash((part.stamp, &own)), || {
            dbt::edits::revise(&part, loaded, package, &own)
        })
    }
}
