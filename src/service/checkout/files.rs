//! Which of a repository's files a judgement needs, and fetching just those.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use super::Trees;
use crate::{
    catalog::{PROJECT_FILE, ProjectFile},
    config::Settings,
    github::Listing,
    model::*,
    proposal::may_matter,
    tree::{Edit, Remote, files_under, read_text, write_within},
};

/// A relative path with no `.` or `..`, unless it leads out.
pub fn normalised(path: &Path) -> Option<PathBuf> {
    path.components().try_fold(PathBuf::new(), |mut own, part| match part {
        Component::Normal(name) => Some(own.join(name)),
        Component::CurDir => Some(own),
        Component::ParentDir => own.pop().then_some(own),
        _ => None,
    })
}

/// The sources, by their paths in the repository.
pub struct Sources<'a> {
    remote: &'a Remote<'a>,
    trees: &'a Trees,
    scratch: &'a Path,
    root: PathBuf,
    /// Each folder that holds a dbt project, with its file if that can be read.
    projects: Vec<(PathBuf, Option<ProjectFile>)>,
    artifacts: Vec<PathBuf>,
    sql: Vec<PathBuf>,
    metadata: Vec<PathBuf>,
}

fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace('\\', "/")
}

impl<'a> Sources<'a> {
    pub(super) async fn find(
        remote: &'a Remote<'a>,
        trees: &'a Trees,
        settings: &Settings,
        scratch: &'a Path,
    ) -> Result<Self> {
        let within = |path: &PathBuf| normalised(path.strip_prefix(scratch).ok()?);
        let root = within(&settings.root).unwrap_or_default();
        let artifacts: Vec<_> = settings.dbt.iter().filter_map(|source| within(&settings.root.join(source))).collect();
        // The project is in the folder that is named, or around its artifacts, or at the root.
        let mut folders: Vec<_> =
            artifacts.iter().flat_map(|folder| folder.ancestors().take(3)).chain([&*root]).collect();
        folders.sort_unstable();
        folders.dedup();
        let mut projects = Vec::new();
        for folder in folders {
            if let Some(blob) = trees.base.blobs.get(&slashed(&folder.join(PROJECT_FILE))) {
                let text = remote.texts(vec![blob.clone()]).await?.concat();
                projects.push((folder.to_owned(), ProjectFile::parse(&text).ok()));
            }
        }
        let [sql, metadata] =
            [&settings.sql, &settings.metadata].map(|paths| paths.iter().filter_map(within).collect());
        Ok(Self { remote, trees, scratch, root, projects, artifacts, sql, metadata })
    }

    /// Those of these sources that were fetched, or else the projects around them, whose artifacts were never committed.
    pub fn dbt_folders(&self, sources: &[String]) -> Vec<String> {
        let fetched: Vec<_> = sources.iter().filter(|source| Path::new(source).exists()).cloned().collect();
        let projects = self.projects.iter().map(|(folder, _)| self.scratch.join(folder).to_string_lossy().into_owned());
        let folders = if fetched.is_empty() { projects.collect() } else { fetched };
        folders
            .into_iter()
            .filter(|folder| !self.projects.is_empty() || Path::new(folder).join("manifest.json").exists())
            .collect()
    }

    /// Each project that a path lies in, with the path from there.
    fn below(&self, path: &str) -> impl Iterator<Item = (Option<&ProjectFile>, String)> {
        self.projects.iter().filter_map(move |(folder, file)| {
            Some((file.as_ref(), slashed(Path::new(path).strip_prefix(folder).ok()?)))
        })
    }

    fn is_dbts(&self, path: &str) -> bool {
        self.below(path).any(|(file, path)| file.map_or(path == PROJECT_FILE, |file| file.reads(&path)))
    }

    fn is_needed(&self, path: &str) -> bool {
        let lies_in = |folders: &[PathBuf]| folders.iter().any(|folder| Path::new(path).starts_with(folder));
        let is_installed = |(file, path): (Option<&ProjectFile>, String)| {
            path == "profiles.yml"
                || (is_code(&path) && file.is_some_and(|file| Path::new(&path).starts_with(file.packages_folder())))
        };
        self.is_dbts(path)
            || self.below(path).any(is_installed)
            || (lies_in(&self.artifacts)
                && ["manifest.json", "catalog.json"].iter().any(|name| Path::new(path).ends_with(name)))
            || (lies_in(&self.sql) && SqlFile::of(path).is_some())
            || lies_in(&self.metadata)
    }

    /// The whole files, at the merge base and at the head. `prefix` is the project's folder.
    pub async fn edits(&self, prefix: &str) -> Result<Vec<Edit>> {
        let is_data = |path: &&str| {
            let is_migration = SqlFile::of(path).is_some() || may_be_foreign_migration(path);
            path.starts_with(prefix) && may_matter(path) && (is_migration || self.is_dbts(path))
        };
        let paths: Vec<_> = self.trees.touched().into_iter().filter(is_data).collect();
        let (before, after) =
            (self.side(&self.trees.fork_point, &paths).await?, self.side(&self.trees.head, &paths).await?);
        let sides = paths.iter().zip(before.into_iter().zip(after));
        let edits = sides.map(|(path, (before, after))| Edit { path: path[prefix.len()..].to_owned(), before, after });
        // Code that only lies near migrations is none.
        let counts = |edit: &Edit| {
            let is_foreign = edit.after.as_ref().is_some_and(|text| foreign_migration(&edit.path, text).is_some());
            is_foreign || SqlFile::of(&edit.path).is_some() || self.is_dbts(&format!("{prefix}{}", edit.path))
        };
        Ok(edits.filter(counts).collect())
    }

    async fn side(&self, listing: &Listing, paths: &[&str]) -> Result<Vec<Option<String>>> {
        let blobs: Vec<_> = paths.iter().map(|path| listing.blobs.get(*path)).collect();
        let mut texts =
            self.remote.texts(blobs.iter().flatten().map(|blob| (*blob).clone()).collect()).await?.into_iter();
        Ok(blobs.iter().map(|blob| blob.and_then(|_| texts.next())).collect())
    }

    /// Writes the base branch's sources to the scratch folder. `local` is the same project in a clone.
    pub async fn fetch(&self, local: Option<&PathBuf>) -> Result<Vec<Gap>> {
        let (files, links): (Vec<_>, Vec<_>) = self.trees.base.blobs.values().partition(|blob| blob.is_file());
        let needed: Vec<_> = files.into_iter().filter(|blob| self.is_needed(&blob.path)).cloned().collect();
        for (blob, text) in needed.iter().zip(self.remote.texts(needed.clone()).await?) {
            write_within(self.scratch, &blob.path, &text)?;
        }
        for folder in self.sql.iter().filter(|folder| holds(&self.trees.head, folder)) {
            std::fs::create_dir_all(self.scratch.join(folder))?;
        }
        local.map_or(Ok(()), |local| self.borrow_packages(local))?;
        let may_hide_sources =
            |path: &str| self.is_needed(path) || (!path.contains('.') && self.is_needed(&format!("{path}/a.sql")));
        let hidden = links.into_iter().filter(|link| may_hide_sources(&link.path)).map(|link| {
            let message = format!("{} is a link or a submodule, so the consumers in it are unseen. Use `shearpin check --base` in a clone.", link.path);
            Gap::new(GapKind::UnreadSql, message)
        });
        Ok(hidden.collect())
    }

    /// Packages are installed and not committed, so they are copied from the clone, unless the pull request put them there.
    fn borrow_packages(&self, local: &Path) -> Result<()> {
        let projects = self
            .projects
            .iter()
            .filter_map(|(folder, file)| normalised(&folder.join(file.as_ref()?.packages_folder())));
        for folder in projects.filter(|folder| !holds(&self.trees.head, folder) && !holds(&self.trees.base, folder)) {
            let installed = folder.strip_prefix(&self.root).map(|within| local.join(within));
            let Some(installed) = installed.ok().filter(|path| path.is_dir()) else { continue };
            for path in files_under(&installed)?.into_iter().filter(|path| is_code(&slashed(path))) {
                write_within(self.scratch, &slashed(&folder.join(path.strip_prefix(&installed)?)), &read_text(&path)?)?;
            }
        }
        Ok(())
    }
}

fn holds(listing: &Listing, folder: &Path) -> bool {
    listing.blobs.keys().any(|path| Path::new(path).starts_with(folder))
}

fn is_code(path: &str) -> bool {
    [".sql", ".yml", ".yaml", ".py", ".csv"].iter().any(|ending| path.ends_with(ending))
        && !path.contains("integration_tests/")
}
