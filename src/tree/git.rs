//! Reads a repository through the `git` program, with nothing that would run a command from it.

use std::{
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail};

use super::read_text;
use crate::model::decode;

/// The repository around a project. Paths are relative to the project.
#[derive(Clone)]
pub struct Git {
    root: PathBuf,
    /// The repository's own root.
    pub top: PathBuf,
    /// The project's folder within the repository: empty, or ending in `/`.
    pub prefix: String,
}

/// One file that differs. `None` is a file that is absent on that side.
#[derive(Clone, Debug, Hash)]
pub struct Edit {
    pub path: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// Where a team's agreed state is looked for, when nobody names it.
const BASE_BRANCHES: &[&str] = &["origin/HEAD", "origin/main", "origin/master", "main", "master", "HEAD"];

impl Git {
    pub fn around(root: &Path) -> Option<Self> {
        let root = root.canonicalize().ok()?;
        let top = root.ancestors().find(|folder| folder.join(".git").exists())?;
        let prefix = root.strip_prefix(top).ok()?.iter().map(|part| format!("{}/", part.to_string_lossy())).collect();
        Some(Self { prefix, top: top.to_owned(), root })
    }

    pub(super) fn run(&self, args: &[&str], input: String) -> Result<Vec<u8>> {
        let mut command = Command::new("git");
        command
            .args(["-c", "core.fsmonitor=false", "--no-optional-locks", "--literal-pathspecs"])
            .args(args)
            .current_dir(&self.root);
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().context("git cannot be run; install it, or put it on PATH")?;
        let stdin = child.stdin.take();
        // Written from another thread, since git answers before it has read everything.
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
            child.wait_with_output()
        })?;
        if !output.status.success() {
            bail!("git {}: {}", args[0], String::from_utf8_lossy(&output.stderr).trim());
        }
        Ok(output.stdout)
    }

    /// The content of each object, such as `main:./a.sql`, that exists.
    pub(super) fn objects(&self, names: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
        if let Some(name) = names.iter().find(|name| name.contains(['\n', '\r'])) {
            bail!("{name:?} has a line break in its name");
        }
        let output = self.run(&["cat-file", "--batch"], names.iter().map(|name| format!("{name}\n")).collect())?;
        let mut rest = output.as_slice();
        let next = |_| {
            let end = rest.iter().position(|&byte| byte == b'\n')?;
            let size = String::from_utf8_lossy(&rest[..end]).rsplit(' ').next()?.parse::<usize>().ok();
            let content = size.and_then(|size| rest.get(end + 1..end + 1 + size));
            rest = rest.get(end + 1 + size.map_or(0, |size| size + 1)..)?;
            content.map(<[u8]>::to_vec)
        };
        Ok(names.iter().map(next).collect())
    }

    /// The base branch's name, and a file as it stands there. `None` in a repository with no commit.
    pub fn on_base_branch(&self, base: Option<&str>, path: &str) -> Result<Option<(String, Option<String>)>> {
        let branches = base.as_ref().map_or(BASE_BRANCHES, std::slice::from_ref);
        let names: Vec<_> =
            branches.iter().flat_map(|branch| [format!("{branch}^{{commit}}"), format!("{branch}:./{path}")]).collect();
        let objects = self.objects(&names)?;
        let found = branches.iter().zip(objects.chunks(2)).find(|(_, pair)| pair[0].is_some());
        Ok(found.map(|(branch, pair)| ((*branch).to_owned(), pair[1].clone().map(decode))))
    }

    pub fn current_branch(&self) -> Option<String> {
        self.run(&["symbolic-ref", "--short", "HEAD"], String::new()).ok().map(|name| decode(name).trim().to_owned())
    }

    /// The user or organisation in the address of `origin`.
    pub fn github_owner(&self) -> Option<String> {
        let address = decode(self.run(&["config", "remote.origin.url"], String::new()).ok()?);
        let owner = address.trim().trim_end_matches('/').rsplit(['/', ':']).nth(1)?;
        (address.contains("github") && owner.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'))
            .then(|| owner.to_owned())
    }

    /// The commit where the working tree's history left this ref.
    pub fn fork_point(&self, base: &str) -> Result<String> {
        let found = self.run(&["merge-base", "--end-of-options", base, "HEAD"], String::new());
        let advice = || {
            format!(
                "`{base}` is not a git ref that shares history with HEAD; in a shallow clone, fetch it with its history first"
            )
        };
        Ok(decode(found.with_context(advice)?).trim().to_owned())
    }

    /// The files that differ between a commit and the working tree, new and uncommitted ones included.
    pub fn edits_since(&self, commit: &str, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Edit>> {
        let changed = self.run(
            &["diff", "--name-only", "--no-renames", "--no-ext-diff", "--relative", "-z", commit, "--"],
            String::new(),
        )?;
        let untracked = self.run(&["ls-files", "--others", "--exclude-standard", "-z"], String::new())?;
        let listing = decode([changed, untracked].concat());
        let mut paths: Vec<_> = listing.split('\0').filter(|path| !path.is_empty() && is_wanted(path)).collect();
        paths.sort_unstable();
        paths.dedup();
        let before = self.objects(&paths.iter().map(|path| format!("{commit}:./{path}")).collect::<Vec<_>>())?;
        let edits = paths.into_iter().zip(before).map(|(path, before)| {
            let on_disk = self.root.join(path);
            let after = on_disk.is_file().then(|| read_text(&on_disk)).transpose()?;
            Ok(Edit { path: path.to_owned(), before: before.map(decode), after })
        });
        edits.collect()
    }
}
