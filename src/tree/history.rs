//! A repository's past commits, and the files of each.

use anyhow::{Context, Result};

use super::Git;
use crate::{
    github::{Blob, Listing},
    model::decode,
};

pub struct Commit {
    pub id: String,
    /// The first, so that a merge stands for its whole pull request.
    pub parent: String,
    pub day: String,
    pub subject: String,
    /// What it touches, from the repository's root.
    pub paths: Vec<String>,
}

impl Git {
    /// The latest commits of a branch that touch the project, newest first. One with no parent here is left out.
    pub fn commits(&self, branch: &str, most: usize) -> Result<Vec<Commit>> {
        let (count, format) = (format!("--max-count={most}"), "--format=%x01%H%x00%P%x00%cs%x00%s");
        let options =
            ["--first-parent", "-m", "--name-only", "--no-renames", "--no-relative", "--no-show-signature", "-z"];
        let args = [&["log", &count, format][..], &options, &["--end-of-options", branch, "--", "."]].concat();
        let log =
            decode(self.run(&args, String::new()).with_context(|| format!("`{branch}` is no branch or commit here"))?);
        let commits = log.split('\u{1}').filter_map(|entry| {
            let mut fields = entry.split('\0').map(|field| field.trim_start_matches('\n').to_owned());
            let (id, parents, day, subject) = (fields.next()?, fields.next()?, fields.next()?, fields.next()?);
            let parent = parents.split_whitespace().next()?.to_owned();
            Some(Commit { id, parent, day, subject, paths: fields.filter(|path| !path.is_empty()).collect() })
        });
        Ok(commits.collect())
    }

    pub fn listing(&self, commit: &str) -> Result<Listing> {
        let entries = decode(self.run(&["ls-tree", "-r", "-z", "--full-tree", commit], String::new())?);
        let blobs = entries.split('\0').filter_map(|entry| {
            let (head, path) = entry.split_once('\t')?;
            let (mode, sha) = (head.split(' ').next()?.to_owned(), head.rsplit(' ').next()?.to_owned());
            Some((path.to_owned(), Blob { path: path.to_owned(), sha, mode }))
        });
        Ok(Listing { blobs: blobs.collect(), is_cut_off: false })
    }
}
