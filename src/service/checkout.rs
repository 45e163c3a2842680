//! A pull request as a project of its own: the base branch's files in a scratch folder, with the edits beside them.
//!
//! Nothing is taken from a working tree, which in CI may hold the pull request itself.

mod files;
mod past;
mod terms;

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use tempfile::TempDir;

pub use self::past::Past;
use self::{files::Sources, terms::Terms};
use super::Service;
use crate::{
    config::{Files, Flags, Settings, State},
    gate::{Panel, Thread},
    github::{Client, Listing},
    model::*,
    proposal::may_matter,
    tree::{Edit, Git, Remote},
};

pub struct Checkout {
    pub pull: Pull,
    pub edits: Vec<Edit>,
    pub gaps: Vec<Gap>,
    pub thread: Thread,
    pub acceptance: Option<Acceptance>,
    /// Why the latest acceptance does not count.
    pub objection: Option<String>,
    _folder: TempDir,
}

impl Checkout {
    pub fn harm(&self, report: &Report) -> Harm {
        let files: Vec<_> =
            self.edits.iter().map(|edit| (&edit.path, edit.after.as_deref().map(text_digest))).collect();
        // Where the edits may not be all, only the commit stands for the change.
        let head = (!self.gaps.is_empty()).then_some(&self.pull.head);
        Harm::of(report, digest("files", 20, &(files, head, &self.pull.base_branch)))
    }
}

/// The trees of the base branch, of the default branch, and of the two ends of the pull request's own commits.
#[derive(Default)]
struct Trees {
    base: Listing,
    default: Listing,
    fork_point: Listing,
    head: Listing,
}

impl Trees {
    async fn read(github: &Client, pull: &Pull) -> Result<Self> {
        let is_open = pull.state == PullState::Open;
        let base = if is_open { github.tip(&pull.base_branch).await? } else { None }.unwrap_or(pull.base.clone());
        let default = match is_open && pull.base_branch == pull.default_branch {
            true => base.clone(),
            false => github.tip(&pull.default_branch).await?.unwrap_or(base.clone()),
        };
        // One that was closed without a merge proposes nothing.
        let (fork_point, head) = match pull.state {
            PullState::Closed => (base.clone(), base.clone()),
            _ => (github.merge_base(&base, &pull.head).await?, pull.head.clone()),
        };
        let commits = [base, default, fork_point, head];
        let mut listings: [Listing; 4] = Default::default();
        for (index, commit) in commits.iter().enumerate() {
            listings[index] = match commits[..index].iter().position(|earlier| earlier == commit) {
                Some(earlier) => listings[earlier].clone(),
                None => github.listing(commit).await?,
            };
        }
        let [base, default, fork_point, head] = listings;
        Ok(Self { base, default, fork_point, head })
    }

    /// The paths that the pull request touches. Unlike GitHub's own list, this has no limit and cannot move.
    fn touched(&self) -> BTreeSet<&str> {
        let (before, after) = (&self.fork_point.blobs, &self.head.blobs);
        before
            .keys()
            .chain(after.keys())
            .filter(|path| before.get(*path) != after.get(*path))
            .map(String::as_str)
            .collect()
    }
}

fn scratch_folder() -> Result<TempDir> {
    tempfile::Builder::new().prefix("shearpin-").tempdir().context("no scratch folder can be made")
}

/// Whether a path could be data's, before anything is known of the project.
fn may_be_data(path: &str) -> bool {
    let ending = path.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
    let is_known = SqlFile::of(path).is_some() || ["yml", "yaml", "csv", "py"].contains(&ending.as_str());
    may_matter(path) && !path.starts_with(".github/") && (is_known || may_be_foreign_migration(path))
}

impl Service {
    /// The service that must judge this input, where that is not this one.
    pub(super) async fn checkout_for(&self, input: &Input) -> Result<Option<Self>> {
        self.checkout_in(None, input).await
    }

    pub(super) async fn checkout_in(&self, repository: Option<&str>, input: &Input) -> Result<Option<Self>> {
        let Input::PullRequest { number, .. } = *input else { return Ok(None) };
        let github = self.github_for(repository)?;
        let pull = github.pull(number).await?;
        let thread = Thread::read(&github, &pull, self.settings.webhook_secret.as_ref()).await?;
        Box::pin(self.check_out(&github, pull, thread)).await.map(Some)
    }

    /// A client for a repository, or else for the project's own.
    pub(super) fn github_for(&self, repository: Option<&str>) -> Result<Client> {
        let own = self
            .github
            .as_ref()
            .filter(|own| repository.is_none_or(|name| same_name(name, &own.settings.repository.name)));
        let other = || Some(Client::new(self.settings.github_access.as_ref()?.to(repository?)?));
        own.cloned()
            .or_else(other)
            .context("a pull request is read from GitHub; set GITHUB_TOKEN and GITHUB_REPOSITORY")
    }

    pub(super) async fn check_out(&self, github: &Client, pull: Pull, thread: Thread) -> Result<Self> {
        let name = &github.settings.repository.name;
        let is_own = self.settings.github.as_ref().is_some_and(|own| own.repository.name == *name);
        let has_no_data = thread.own.is_empty()
            && github.touched_paths(&pull).await?.is_some_and(|paths| !paths.iter().any(|path| may_be_data(path)));
        let trees = if has_no_data { Trees::default() } else { Trees::read(github, &pull).await? };
        let remote = Remote {
            github: Some(github),
            clone: Git::around(&self.settings.root).filter(|_| is_own),
            cache: self.settings.state.as_ref().and_then(State::blob_cache),
        };
        remote.forget_old_blobs();

        let folder = scratch_folder()?;
        let Terms { prefix, file, flags } =
            Terms::read(&remote, &trees, is_own.then_some(&self.settings), &pull).await?;
        let flags =
            Flags { root: Some(folder.path().join(&prefix)), datahub: self.settings.flags.datahub.clone(), ..flags };
        std::fs::create_dir_all(folder.path().join(&prefix))?;
        let mut settings =
            Settings::new(&flags, Files { working: file.clone(), trusted: file, prefix: prefix.clone() })?;
        let mut github = github.clone();
        github.settings.repository.prefix.clone_from(&prefix);
        (settings.github, settings.state) = (Some(github.settings.clone()), self.settings.state.clone());
        settings.artifacts_token = settings.artifacts_token.filter(|_| is_own);
        // The workspace is this project's, and hears nothing of other repositories.
        (settings.slack, settings.chat) = (settings.slack.filter(|_| is_own), self.settings.chat.clone());

        let sources = Sources::find(&remote, &trees, &settings, folder.path()).await?;
        let edits = sources.edits(&prefix).await?;
        let mut gaps = Vec::new();
        if !edits.is_empty() {
            gaps = sources.fetch(is_own.then_some(&self.settings.root)).await?;
        }
        if [&trees.base, &trees.fork_point, &trees.head].iter().any(|listing| listing.is_cut_off) {
            let message = "GitHub cuts off the list of this repository's files, so some edits or consumers may be unseen. Use `shearpin check --base` in a clone.";
            gaps.push(Gap::new(GapKind::UnreadSql, message));
        }
        let panel = Panel { github: &github, pull: &pull, approvers: &settings.pull_requests.approvers };
        let (acceptance, objection) = thread.acceptance(&panel).await?;
        Ok(Self {
            store: self.store.clone(),
            page: self.page.clone(),
            project: if is_own { self.project.clone() } else { name.clone() },
            checkout: Some(Checkout { pull, edits, gaps, thread, acceptance, objection, _folder: folder }),
            github: Some(github),
            ..Self::new(settings)
        })
    }

    /// Lets a blocked report pass, if an approver has accepted all the harm that it shows.
    pub(super) fn apply_acceptance(&self, report: &mut Report) {
        if let Some(checkout) = self.checkout.as_ref().filter(|_| !report.passes)
            && let Some(acceptance) = checkout.acceptance.as_ref().filter(|own| own.harm.covers(&checkout.harm(report)))
        {
            acceptance.apply(report, self.settings.policy.fail_on);
        }
    }
}
