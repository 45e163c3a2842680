//! Settings, from flags, then the environment, then `shearpin.toml`. Secrets never come from that file.

mod credentials;
mod file;
mod http;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

pub use self::http::{http_builder, http_client, is_private};
use anyhow::{Context, Result, bail};
pub use credentials::{first_approver, service_url, variable};
pub use file::{Approvals, FILE_NAME, File, OAuth, Rewrite};
use secrecy::SecretString;

use crate::model::{Dialect, Framework, Policy, Repository};

/// What the command line gives.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub root: Option<PathBuf>,
    pub state: Option<String>,
    pub config: Option<PathBuf>,
    pub datahub: Option<String>,
    pub dbt: Vec<String>,
    pub metadata: Vec<PathBuf>,
    pub sql: Vec<PathBuf>,
    pub dialect: Option<Dialect>,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub root: PathBuf,
    /// `None` where the user has no home folder and none was named.
    pub state: Option<State>,
    pub dbt: Vec<String>,
    /// Where production runs publish their artifacts.
    pub dbt_urls: Vec<reqwest::Url>,
    pub artifacts_token: Option<SecretString>,
    pub metadata: Vec<PathBuf>,
    pub sql: Vec<PathBuf>,
    pub dialect: Option<Dialect>,
    pub framework: Option<Framework>,
    pub datahub: Option<DataHub>,
    /// How local names differ from the catalog's.
    pub rewrites: Vec<Rewrite>,
    /// The DataHub environment that local assets belong to.
    pub environment: String,
    pub github: Option<GitHub>,
    pub github_access: Option<GitHubAccess>,
    pub webhook_secret: Option<SecretString>,
    /// Who may answer on a pull request, and who is asked to review.
    pub pull_requests: file::GitHub,
    /// The App's client, through which people sign in to the review page.
    pub github_client: Option<GitHubClient>,
    pub slack: Option<Slack>,
    /// Whom Slack messages go to, and whose buttons count.
    pub chat: file::Slack,
    /// What the command line gave, for the settings of a pull request's own checkout.
    pub flags: Flags,
    pub policy: Policy,
    pub approvals: Approvals,
    pub server: file::Server,
}

/// Where the records are kept.
#[derive(Clone, Debug)]
pub enum State {
    Folder(PathBuf),
    /// Its URL, which may hold a password.
    Postgres(SecretString),
}

impl State {
    fn named(text: String) -> Result<Self> {
        match text.split_once("://") {
            None => Ok(Self::Folder(text.into())),
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres(text.into())),
            Some(_) => bail!("--state takes a folder, or a URL that starts with postgres://"),
        }
    }

    /// Where files fetched from GitHub are kept.
    pub fn blob_cache(&self) -> Option<PathBuf> {
        match self {
            Self::Folder(folder) => Some(folder.join("blobs")),
            Self::Postgres(_) => Some(dirs::cache_dir()?.join("shearpin/blobs")),
        }
    }
}

#[derive(Clone, Debug)]
pub struct DataHub {
    pub url: String,
    pub token: Option<SecretString>,
    /// All the reads of one call share it.
    pub budget: Duration,
}

#[derive(Clone, Debug)]
pub struct GitHub {
    pub repository: Repository,
    pub credential: Credential,
}

#[derive(Clone, Debug)]
pub enum Credential {
    Token(SecretString),
    /// A GitHub App, with its private key in PEM.
    App {
        id: u64,
        key: SecretString,
    },
}

/// The way in to GitHub, for any repository that it reaches.
#[derive(Clone, Debug)]
pub struct GitHubAccess {
    pub api_url: String,
    pub credential: Credential,
}

#[derive(Clone, Debug)]
pub struct GitHubClient {
    pub id: String,
    pub secret: SecretString,
}

#[derive(Clone, Debug)]
pub struct Slack {
    pub api_url: String,
    pub token: SecretString,
    pub signing_secret: SecretString,
}

/// The project's file twice over: as anyone may have edited it, and as the team has agreed it.
pub struct Files {
    pub working: File,
    pub trusted: File,
    /// The project's folder within its repository: empty, or ending in `/`.
    pub prefix: String,
}

impl Flags {
    pub fn root(&self) -> Result<PathBuf> {
        let root = self.root.as_deref().unwrap_or(Path::new("."));
        let root = std::path::absolute(root).with_context(|| format!("{} is not a usable path", root.display()))?;
        if !root.is_dir() {
            bail!("{} is not a folder; -C names the project's root", root.display());
        }
        Ok(root)
    }
}

impl Settings {
    pub fn new(flags: &Flags, files: Files) -> Result<Self> {
        let root = flags.root()?;
        let Files { working, trusted, prefix } = files;
        // More sources can only find more consumers, so a change may add them but not take them away.
        let listed = |pick: fn(&File) -> &Vec<String>| {
            let mut paths = pick(&working).clone();
            paths.extend(pick(&trusted).iter().filter(|path| !pick(&working).contains(path)).cloned());
            paths
        };
        let or_listed = |given: &[PathBuf], pick| -> Vec<PathBuf> {
            let paths =
                if given.is_empty() { listed(pick).into_iter().map(PathBuf::from).collect() } else { given.to_vec() };
            paths.into_iter().map(|path| root.join(path)).collect()
        };
        let mut dbt = if flags.dbt.is_empty() { listed(|file| &file.sources.dbt) } else { flags.dbt.clone() };
        if dbt.is_empty() && root.join("dbt_project.yml").is_file() {
            dbt.push(".".into());
        }

        let urls = dbt.extract_if(.., |source| source.contains("://"));
        // A token goes to these, so the change under review cannot name one.
        let urls = urls.filter(|url| flags.dbt.contains(url) || trusted.sources.dbt.contains(url));
        let dbt_urls =
            urls.map(|url| url.parse().context("a URL of dbt's artifacts is malformed")).collect::<Result<_>>()?;
        let state = flags.state.clone().or_else(|| credentials::variable("SHEARPIN_STATE"));
        let url = credentials::variable("SHEARPIN_URL").or(trusted.server.url.clone());
        let url = url.map(|url| credentials::service_url(&url, "the server's URL", "a header")).transpose()?;
        let server = file::Server {
            url: url.map(|url| url.as_str().trim_end_matches('/').to_owned()),
            ..trusted.server.clone()
        };
        let github_access = credentials::github_access()?;
        let default_state = || dirs::state_dir().or_else(dirs::data_local_dir).map(|folder| folder.join("shearpin"));
        Ok(Self {
            state: state.map(State::named).transpose()?.or_else(|| default_state().map(State::Folder)),
            dbt,
            dbt_urls,
            artifacts_token: credentials::variable("DBT_ARTIFACTS_TOKEN").map(Into::into),
            metadata: or_listed(&flags.metadata, |file| &file.sources.metadata),
            sql: or_listed(&flags.sql, |file| &file.sources.sql),
            dialect: flags.dialect.or(trusted.sources.dialect).or(working.sources.dialect),
            framework: working.migrations.framework,
            datahub: credentials::datahub(flags.datahub.as_deref(), &trusted.datahub)?,
            github: credentials::github(github_access.as_ref(), &trusted.github, prefix)?,
            github_client: credentials::github_client(),
            slack: credentials::slack()?,
            chat: trusted.slack,
            github_access,
            webhook_secret: credentials::variable("GITHUB_WEBHOOK_SECRET").map(Into::into),
            pull_requests: trusted.github,
            flags: flags.clone(),
            rewrites: trusted.datahub.rewrites,
            environment: trusted.datahub.environment,
            policy: trusted.policy,
            approvals: trusted.approvals,
            server,
            root,
        })
    }

    /// A path as reports show it: from the project's root, with forward slashes.
    pub fn shown(&self, path: &Path) -> String {
        let relative = path.strip_prefix(&self.root).unwrap_or(path);
        let parts = relative.components().filter(|part| *part != std::path::Component::CurDir);
        parts.collect::<PathBuf>().to_string_lossy().replace('\\', "/")
    }

    /// The patterns of the repositories whose webhooks are taken.
    pub fn served_repositories(&self) -> Vec<String> {
        let is_app = self.github_access.as_ref().is_some_and(|own| matches!(own.credential, Credential::App { .. }));
        let owner = self.github.as_ref().and_then(|own| own.repository.name.split('/').next());
        match &self.server.repositories[..] {
            [] if is_app && self.datahub.is_some() => Vec::from_iter(owner.map(|owner| format!("{owner}/*"))),
            [] => vec!["*".into()],
            listed => listed.to_vec(),
        }
    }

    pub fn has_source(&self) -> bool {
        self.datahub.is_some()
            || !self.dbt.is_empty()
            || !self.dbt_urls.is_empty()
            || !self.metadata.is_empty()
            || !self.sql.is_empty()
    }
}

/// Where DataHub is, by the flag, the environment or `~/.datahubenv`.
pub fn datahub_url(flags: &Flags) -> Result<Option<String>> {
    Ok(credentials::datahub(flags.datahub.as_deref(), &file::DataHub::default())?.map(|hub| hub.url))
}
