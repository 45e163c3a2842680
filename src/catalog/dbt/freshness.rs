//! Whether the project's files are still the ones that the manifest was made from.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Package, artifacts::Manifest, shown_path};
use crate::{
    config::Settings,
    tree::{Stamp, files_under, read_text},
};

#[derive(Debug)]
pub struct Freshness {
    /// The folders of models and snapshots.
    folders: Vec<PathBuf>,
    /// The code that dbt read from each file, by its path in reports. `None` for a disabled model.
    recorded: BTreeMap<String, Option<Recorded>>,
    /// The same paths as a walk gives them, which saves spelling each one again.
    on_disk: FxHashSet<OsString>,
}

#[derive(Debug, Default)]
struct Recorded {
    pieces: Vec<String>,
    /// A model is its whole file; a snapshot or a macro is a block within one.
    is_whole_file: bool,
    /// The file's stamp when it was last read and held the pieces, so that a warm answer reads nothing.
    checked: Mutex<Option<Stamp>>,
}

fn without_carriage_returns(text: &str) -> String {
    text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n")
}

impl Freshness {
    pub(super) fn new(manifest: &Manifest, prefix: &str, root: &Package, settings: &Settings) -> Self {
        let mut recorded = BTreeMap::new();
        let disabled = manifest.disabled.values().flatten().filter(|node| node.package_name == root.file.name);
        recorded.extend(
            disabled.map(|node| (shown_path(manifest, prefix, &node.package_name, &node.original_file_path), None)),
        );
        let nodes = manifest.nodes.values().filter(|node| ["model", "snapshot"].contains(&node.resource_type.as_str()));
        let nodes = nodes
            .map(|node| (&node.package_name, &node.original_file_path, &*node.raw_code, node.resource_type == "model"));
        let macros =
            manifest.macros.values().map(|own| (&own.package_name, &own.original_file_path, &*own.macro_sql, false));
        for (package, path, code, is_whole_file) in
            nodes.chain(macros).filter(|(package, path, ..)| **package == root.file.name && is_code(path))
        {
            let own: &mut Recorded =
                recorded.entry(shown_path(manifest, prefix, package, path)).or_default().get_or_insert_default();
            own.pieces.push(without_carriage_returns(code));
            own.is_whole_file = is_whole_file;
        }
        let folders = root
            .file
            .folders()
            .filter(|(kind, _)| ["model", "snapshot"].contains(kind))
            .map(|(_, path)| root.folder.join(path));
        let on_disk = recorded.keys().map(|path| settings.root.join(path).into_os_string()).collect();
        Self { folders: folders.collect(), recorded, on_disk }
    }

    /// The files that were edited, added or deleted since the manifest was written.
    pub fn stale_files(&self, settings: &Settings) -> Vec<String> {
        let edited = self.recorded.par_iter().filter(|(path, recorded)| {
            recorded.as_ref().is_some_and(|recorded| !recorded.is_still_in(&settings.root.join(path)))
        });
        let (mut stale, added): (Vec<_>, _) =
            rayon::join(|| edited.map(|(path, _)| path.clone()).collect(), || self.added_files(settings));
        stale.extend(added);
        stale
    }

    fn added_files(&self, settings: &Settings) -> Vec<String> {
        let on_disk = self.folders.iter().flat_map(|folder| files_under(folder).unwrap_or_default());
        let others = on_disk.filter(|path| !self.on_disk.contains(path.as_os_str()));
        let is_added = |(shown, path): &(String, PathBuf)| {
            is_code(shown)
                && !self.recorded.contains_key(shown)
                && read_text(path).is_ok_and(|text| !text.trim().is_empty())
        };
        others.map(|path| (settings.shown(&path), path)).filter(is_added).map(|(shown, _)| shown).collect()
    }
}

impl Recorded {
    fn is_still_in(&self, path: &Path) -> bool {
        let (stamp, mut checked) = (Some(Stamp::of(path)), self.checked.lock().unwrap_or_else(PoisonError::into_inner));
        if *checked != stamp && read_text(path).is_ok_and(|text| self.is_in(&without_carriage_returns(&text))) {
            *checked = stamp;
        }
        *checked == stamp
    }

    fn is_in(&self, text: &str) -> bool {
        self.pieces.iter().all(|piece| if self.is_whole_file { text == piece } else { text.contains(piece) })
    }
}

fn is_code(path: &str) -> bool {
    path.ends_with(".sql") || path.ends_with(".py")
}
