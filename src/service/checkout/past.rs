//! A past commit, judged as its pull request would have been: against its parent's files, under today's settings.

use std::path::PathBuf;

use anyhow::Result;

use super::{Trees, files::Sources, may_be_data, scratch_folder};
use crate::{
    config::Settings,
    model::Report,
    service::{Service, computed},
    tree::{Commit, Git, Remote},
};

pub enum Past {
    NoData,
    /// None of today's sources was in the repository then, or it was somewhere else.
    NoSources,
    Judged(Box<Report>),
}

impl Service {
    pub(in crate::service) async fn judge_commit(&self, git: &Git, commit: &Commit) -> Result<Past> {
        if !commit.paths.iter().any(|path| may_be_data(path)) {
            return Ok(Past::NoData);
        }
        let (base, head) = (git.listing(&commit.parent)?, git.listing(&commit.id)?);
        let trees = Trees { fork_point: base.clone(), base, head, ..Trees::default() };
        let (remote, folder) = (Remote { github: None, clone: Some(git.clone()), cache: None }, scratch_folder()?);
        let (today, root) = (&self.settings, folder.path().join(&git.prefix));
        std::fs::create_dir_all(&root)?;
        // A source that git does not hold shows today's schemas, in which the commit has landed already.
        let moved = |paths: &[PathBuf]| {
            paths.iter().filter_map(|path| Some(root.join(path.strip_prefix(&today.root).ok()?))).collect()
        };
        let dbt: Vec<PathBuf> = moved(&today.dbt.iter().map(|source| today.root.join(source)).collect::<Vec<_>>());
        let mut settings = Settings {
            dbt: dbt.iter().map(|path| path.to_string_lossy().into_owned()).collect(),
            dbt_urls: Vec::new(),
            sql: moved(&today.sql),
            metadata: moved(&today.metadata),
            datahub: None,
            root: root.clone(),
            ..Settings::clone(today)
        };
        let sources = Sources::find(&remote, &trees, &settings, folder.path()).await?;
        let edits = sources.edits(&git.prefix).await?;
        if edits.is_empty() {
            return Ok(Past::NoData);
        }
        let gaps = sources.fetch(Some(&today.root)).await?;
        settings.dbt = sources.dbt_folders(&settings.dbt);
        settings.sql.retain(|path| path.exists());
        settings.metadata.retain(|path| path.exists());
        if !settings.has_source() {
            return Ok(Past::NoSources);
        }
        let then = Self::new(settings);
        computed(|| {
            let (mut proposal, local) = then.read_edits(&edits)?;
            proposal.gaps.extend(gaps);
            Ok(Past::Judged(then.verdict(&local.map(|local| local.snapshot).unwrap_or_default(), &proposal).into()))
        })
        .await
    }
}
