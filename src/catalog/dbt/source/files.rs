//! A package's files, as they stand on one side of a proposal.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::tree::{files_under, read_text};

pub const PROJECT_FILE: &str = "dbt_project.yml";

/// Texts to take in place of the disk's, by their paths in the package. `None` is a file that is not there.
pub type Overrides = BTreeMap<String, Option<String>>;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct ProjectFile {
    pub name: String,
    pub target_path: Option<String>,
    pub vars: Option<Map<String, Value>>,
    /// The lists of folders, and the trees of settings.
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

/// Each kind of file, with its key in the project's file and its default folder.
const FOLDERS: [(&str, &str, &str); 6] = [
    ("model", "model-paths", "models"),
    ("snapshot", "snapshot-paths", "snapshots"),
    ("seed", "seed-paths", "seeds"),
    ("macro", "macro-paths", "macros"),
    ("test", "test-paths", "tests"),
    ("analysis", "analysis-paths", "analyses"),
];

/// dbt's parser lets the last of two equal keys win, and real projects have them.
pub fn parse_yaml<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, serde_saphyr::Error> {
    let options = serde_saphyr::options! {
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        // One column's entry may be used by every model. What aliases expand to is limited all the same.
        budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false },
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(text, options)
}

pub fn lists_packages(path: &str) -> bool {
    ["packages.yml", "dependencies.yml", "package-lock.yml"].contains(&path)
}

impl ProjectFile {
    pub fn parse(text: &str) -> Result<Self> {
        Ok(parse_yaml(text)?)
    }

    /// Whether dbt reads the file at this path in the package.
    pub fn reads(&self, path: &str) -> bool {
        self.kind_of(path).is_some() || self.is_docs(path) || path == PROJECT_FILE || lists_packages(path)
    }

    fn docs_folders(&self) -> impl Iterator<Item = &str> {
        let listed = self.rest.get("docs-paths").and_then(Value::as_array).into_iter().flatten();
        let listed = listed.filter_map(Value::as_str).map(|folder| folder.trim_start_matches("./"));
        listed.chain(self.folders().map(|(_, folder)| folder))
    }

    fn is_docs(&self, path: &str) -> bool {
        [".md", ".md.j2", ".md.jinja", ".md.jinja2"].iter().any(|ending| path.ends_with(ending))
            && self.docs_folders().any(|folder| folder == "." || Path::new(path).starts_with(folder))
    }

    /// The folder that `dbt deps` fills.
    pub fn packages_folder(&self) -> &str {
        self.rest.get("packages-install-path").and_then(Value::as_str).unwrap_or("dbt_packages")
    }

    /// Each folder, with the kind of file that it holds.
    pub fn folders(&self) -> impl Iterator<Item = (&'static str, &str)> {
        FOLDERS.into_iter().flat_map(|(kind, key, default)| {
            let listed = self
                .rest
                .get(key)
                .and_then(Value::as_array)
                .map(|list| list.iter().filter_map(Value::as_str).collect());
            let folders: Vec<_> = listed.unwrap_or(vec![default]);
            folders.into_iter().map(move |folder| (kind, folder.trim_start_matches("./").trim_end_matches('/')))
        })
    }

    /// The kind of a file, `properties` for YAML, and its path below that kind's folder.
    pub fn kind_of<'p>(&self, path: &'p str) -> Option<(&'static str, &'p str)> {
        let (kind, below) =
            self.folders().find_map(|(kind, folder)| Some((kind, path.strip_prefix(folder)?.strip_prefix('/')?)))?;
        match (kind, path.rsplit_once('.')?.1.to_ascii_lowercase().as_str()) {
            ("test", _) if below.starts_with("fixtures/") => None,
            ("test", "sql") if below.starts_with("generic/") => Some(("macro", below)),
            (_, "yml" | "yaml") => Some(("properties", below)),
            ("seed", "sql") => None,
            ("seed", "csv") | ("model", "py") | (_, "sql") => Some((kind, below)),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Package {
    pub folder: PathBuf,
    pub file: ProjectFile,
    overrides: Overrides,
}

impl Package {
    pub fn open(folder: &Path, overrides: Overrides) -> Result<Self> {
        let path = folder.join(PROJECT_FILE);
        let text = overrides.get(PROJECT_FILE).cloned().flatten().map_or_else(|| read_text(&path), Ok)?;
        let file =
            ProjectFile::parse(&text).with_context(|| format!("{} is not a dbt project's file", path.display()))?;
        Ok(Self { folder: folder.to_owned(), file, overrides })
    }

    pub fn read(&self, path: &str) -> Result<Option<String>> {
        let on_disk = self.folder.join(path);
        self.overrides
            .get(path)
            .map_or_else(|| on_disk.is_file().then(|| read_text(&on_disk)).transpose(), |text| Ok(text.clone()))
    }

    /// Every file that dbt would make a node or a macro of.
    pub fn paths(&self) -> Result<Vec<String>> {
        self.paths_in(self.file.folders().map(|(_, folder)| folder), |path| self.file.kind_of(path).is_some())
    }

    /// The files that may hold `docs` blocks.
    pub fn docs_paths(&self) -> Result<Vec<String>> {
        self.paths_in(self.file.docs_folders(), |path| self.file.is_docs(path))
    }

    fn paths_in<'f>(
        &self,
        folders: impl Iterator<Item = &'f str>,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<String>> {
        let mut paths: Vec<_> = self.overrides.keys().cloned().collect();
        for folder in folders.map(|folder| self.folder.join(folder)).filter(|folder| folder.is_dir()) {
            let relative =
                |path: PathBuf| Some(path.strip_prefix(&self.folder).ok()?.to_string_lossy().replace('\\', "/"));
            paths.extend(files_under(&folder)?.into_iter().filter_map(relative));
        }
        paths.retain(|path| is_wanted(path) && self.overrides.get(path) != Some(&None));
        paths.sort_unstable();
        paths.dedup();
        Ok(paths)
    }

    /// The packages that `dbt deps` has installed.
    pub fn installed(&self) -> Result<Vec<Self>> {
        let entries = std::fs::read_dir(self.folder.join(self.file.packages_folder())).into_iter().flatten().flatten();
        let mut folders: Vec<_> =
            entries.map(|entry| entry.path()).filter(|path| path.join(PROJECT_FILE).is_file()).collect();
        folders.sort_unstable();
        folders.iter().map(|folder| Self::open(folder, Overrides::new())).collect()
    }
}
