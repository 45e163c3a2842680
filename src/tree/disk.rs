use std::{
    fs,
    path::{Component, Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result, bail};

use crate::model::decode;

/// Changes whenever a file does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp(Option<(SystemTime, u64)>);

impl Stamp {
    pub fn of(path: &Path) -> Self {
        Self(fs::metadata(path).ok().and_then(|metadata| Some((metadata.modified().ok()?, metadata.len()))))
    }
}

/// Several times the manifest of the largest known dbt projects.
const LARGEST_FILE: u64 = 2 << 30;

pub fn read_text(path: &Path) -> Result<String> {
    let unreadable = || format!("{} cannot be read", path.display());
    if fs::metadata(path).with_context(unreadable)?.len() > LARGEST_FILE {
        bail!("{} is larger than the limit of 2 GiB", path.display());
    }
    fs::read(path).map(decode).with_context(unreadable)
}

/// Every file below a folder, by name, leaving out what tools generate or install.
pub fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_own = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_generated = ["node_modules", "dbt_packages"].contains(&&*name)
            || (name == "target" && entry.path().with_file_name("dbt_project.yml").exists());
        entry.depth() == 0 || !(name.starts_with('.') || is_generated)
    };
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(folder).follow_links(true).into_iter().filter_entry(is_own) {
        let entry = entry.with_context(|| format!("{} cannot be listed", folder.display()))?;
        if entry.file_type().is_file() {
            files.push(entry.into_path());
        }
    }
    // Sorting the entries of each folder would parse every path again at each comparison.
    let separated = |byte: &u8| if std::path::is_separator(char::from(*byte)) { 0 } else { *byte };
    files.sort_by_cached_key(|path| path.as_os_str().as_encoded_bytes().iter().map(separated).collect::<Vec<_>>());
    Ok(files)
}

/// A relative path below a root, unless it leads out of it, even through a link.
fn within(root: &Path, relative: &str) -> Result<PathBuf> {
    let path = root.join(relative);
    let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok()).unwrap_or(root);
    let is_plain = Path::new(relative).components().all(|part| matches!(part, Component::Normal(_)));
    if !is_plain || !existing.canonicalize()?.starts_with(root.canonicalize()?) {
        bail!("{relative} lies outside the project");
    }
    Ok(path)
}

pub fn read_within(root: &Path, relative: &str) -> Option<String> {
    read_text(&within(root, relative).ok()?).ok()
}

pub fn write_within(root: &Path, relative: &str, content: &str) -> Result<()> {
    let path = within(root, relative)?;
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(&path, content))
        .with_context(|| format!("{relative} cannot be written"))
}
