//! Git's objects. They are named by their content, so nothing read here can change under the reader.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::{Client, Error, RAW, encoded, read};

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Blob {
    pub path: String,
    pub sha: String,
    pub mode: String,
}

impl Blob {
    /// Neither a link nor a submodule.
    pub fn is_file(&self) -> bool {
        self.mode.starts_with("100")
    }
}

/// Everything in a commit but its folders, by path.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub blobs: BTreeMap<String, Blob>,
    /// GitHub stops at 100,000 entries.
    pub is_cut_off: bool,
}

impl Client {
    pub async fn listing(&self, commit: &str) -> Result<Listing, Error> {
        #[derive(Deserialize)]
        struct Tree {
            tree: Vec<Blob>,
            truncated: bool,
        }
        let found: Value = self.existing(&format!("/git/commits/{commit}"), "a commit that it named").await?;
        let path = format!("/git/trees/{}?recursive=1", found["tree"]["sha"].as_str().unwrap_or(commit));
        let Tree { tree, truncated } = self.existing(&path, "a commit's tree").await?;
        let blobs = tree.into_iter().filter(|blob| !blob.mode.trim_start_matches('0').starts_with("40"));
        Ok(Listing { blobs: blobs.map(|blob| (blob.path.clone(), blob)).collect(), is_cut_off: truncated })
    }

    pub async fn blob(&self, blob: &Blob) -> Result<String, Error> {
        let found = read(self.api().await?, &self.uri(&format!("/git/blobs/{}", blob.sha)), RAW).await?;
        found.ok_or_else(|| Error::missing(&blob.path))
    }

    /// The commit at the end of a branch.
    pub async fn tip(&self, branch: &str) -> Result<Option<String>, Error> {
        let found = self.get(&format!("/git/ref/heads/{}", encoded(branch))).await?;
        Ok(found.and_then(|found| found["object"]["sha"].as_str().map(str::to_owned)))
    }

    pub async fn merge_base(&self, base: &str, head: &str) -> Result<String, Error> {
        // The second page has the merge base too, and none of the patches.
        let path = format!("/compare/{base}...{head}?per_page=1&page=2");
        let compared: Value = self.existing(&path, "the history that the branches share").await?;
        compared["merge_base_commit"]["sha"].as_str().map(str::to_owned).ok_or_else(|| Error::missing("the merge base"))
    }
}
