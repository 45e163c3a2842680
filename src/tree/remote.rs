//! The files of a repository on GitHub. Each is taken from a clone or a cache where it can be, to spare the rate limit.

use std::{
    fs,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::Git;
use crate::{
    github::{Blob, Client},
    model::decode,
};

const AT_ONCE: usize = 8;
const CACHE_LIFETIME: Duration = Duration::from_secs(14 * 24 * 3600);

pub struct Remote<'a> {
    /// `None` where the clone has everything.
    pub github: Option<&'a Client>,
    /// Any clone will do, whatever it has checked out: a blob's id is its content's.
    pub clone: Option<Git>,
    pub cache: Option<PathBuf>,
}

impl Remote<'_> {
    pub async fn texts(&self, blobs: Vec<Blob>) -> Result<Vec<String>> {
        let ids: Vec<_> = blobs.iter().map(|blob| blob.sha.clone()).collect();
        // A clone that git cannot read only costs more requests.
        let mut cloned = self.clone.as_ref().and_then(|git| git.objects(&ids).ok()).unwrap_or_default();
        cloned.resize(ids.len(), None);
        let texts = stream::iter(blobs.into_iter().zip(cloned)).map(|(blob, cloned)| self.text(blob, cloned));
        texts.buffered(AT_ONCE).try_collect().await
    }

    async fn text(&self, blob: Blob, cloned: Option<Vec<u8>>) -> Result<String> {
        let is_id = blob.sha.chars().all(|c| c.is_ascii_hexdigit());
        let cached = self.cache.as_ref().filter(|_| is_id).map(|folder| (folder, folder.join(&blob.sha)));
        if let Some(bytes) = cloned.or_else(|| fs::read(&cached.as_ref()?.1).ok()) {
            return Ok(decode(bytes));
        }
        let text = self.github.with_context(|| format!("the clone lacks {}", blob.path))?.blob(&blob).await?;
        if let Some((folder, path)) = cached {
            // Renamed into place, so that nobody reads half a file. A cache that cannot be written is only slow.
            let kept = fs::create_dir_all(folder).and_then(|()| tempfile::NamedTempFile::new_in(folder));
            drop(kept.and_then(|file| fs::write(&file, &text).and_then(|()| Ok(file.persist(path)?))));
        }
        Ok(text)
    }

    pub fn forget_old_blobs(&self) {
        let entries = self.cache.iter().flat_map(fs::read_dir).flatten().flatten();
        let is_old = |written: SystemTime| written.elapsed().is_ok_and(|age| age > CACHE_LIFETIME);
        for entry in entries.filter(|entry| entry.metadata().and_then(|own| own.modified()).is_ok_and(is_old)) {
            drop(fs::remove_file(entry.path()));
        }
    }
}
