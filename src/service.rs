//! The use cases, one to a file. Every door calls these and nothing below them.

mod approve;
mod approvers;
mod backtest;
mod callers;
mod chat;
mod checkout;
mod doctor;
mod dossier;
mod flights;
mod inbox;
mod init;
mod metrics;
mod plan;
mod records;
mod resolve;
mod review;
mod score;
mod setup;
mod ship;
mod upkeep;
mod visitors;
mod writes;

use std::sync::{Arc, LazyLock, OnceLock};

use anyhow::{Context, Result};
pub use chat::Chat;
pub use doctor::Diagnosis;
pub use dossier::{Dossier, Proceedings, Queue};
pub use init::{Started, init};
pub use metrics::Metrics;
pub use plan::{Planned, offer};
pub use review::Reviewed;
pub use ship::{Shipment, Shipped};
use tokio::sync::{Notify, OnceCell, Semaphore};
pub use visitors::Visitor;

pub use crate::datahub::Progress;
use crate::{
    catalog::Catalog,
    config::{Flags, Settings, State},
    datahub,
    gate::Gate,
    github, slack,
    store::Store,
};

/// Gives the review page's address, and starts the page if it must.
type Page = Box<dyn Fn() -> Option<String> + Send + Sync>;

pub struct Service {
    pub settings: Arc<Settings>,
    /// Settings that were found and are not in force, with why.
    pub warnings: Vec<String>,
    catalog: Catalog,
    datahub: Option<datahub::Client>,
    github: Option<github::Client>,
    slack: Option<slack::Client>,
    page: Arc<OnceLock<Page>>,
    /// Opened at first use, so that judging a change needs no state folder.
    store: Arc<OnceCell<Store>>,
    /// Tells this project's records from those of others that share the store.
    project: String,
    /// Set where the project is the base of a pull request, fetched from GitHub.
    checkout: Option<checkout::Checkout>,
    /// Wakes a worker when a webhook has been delivered.
    doorbell: Notify,
    /// Wakes a worker when there is something to do in Slack.
    chat_bell: Notify,
    pub metrics: Metrics,
}

impl Service {
    /// `base` is the ref that a change is compared with, whose policy then holds.
    pub fn open(flags: &Flags, base: Option<&str>) -> Result<Self> {
        let (settings, warnings) = setup::settings(flags, base)?;
        Ok(Self { warnings, ..Self::new(settings) })
    }

    fn new(settings: Settings) -> Self {
        let settings = Arc::new(settings);
        Self {
            warnings: Vec::new(),
            catalog: Catalog::new(settings.clone()),
            datahub: settings.datahub.clone().map(datahub::Client::new),
            github: settings.github.clone().map(github::Client::new),
            store: Arc::default(),
            project: settings.root.canonicalize().as_ref().unwrap_or(&settings.root).to_string_lossy().into_owned(),
            checkout: None,
            doorbell: Notify::new(),
            chat_bell: Notify::new(),
            slack: settings.slack.clone().map(slack::Client::new),
            page: Arc::default(),
            metrics: Metrics::default(),
            settings,
        }
    }

    async fn store(&self) -> Result<&Store> {
        let state = self.settings.state.as_ref();
        let state = state.context("this user has no home folder for Shearpin's records; name one with --state")?;
        let open = async || {
            let store = Store::open(state).await?;
            // A database that servers share is theirs to tidy, by their settings.
            if matches!(state, State::Folder(_)) {
                store.tidy(self.settings.server.report_days).await?;
            }
            Ok(store)
        };
        self.store.get_or_try_init(open).await
    }

    /// The project's own, or empty.
    pub fn repository(&self) -> &str {
        self.settings.github.as_ref().map_or("", |github| &github.repository.name)
    }

    pub fn offer_page(&self, page: impl Fn() -> Option<String> + Send + Sync + 'static) {
        self.page.get_or_init(|| Box::new(page));
    }

    /// Where a plan or a report is on the review page, if this process has one.
    fn page_of(&self, id: &str) -> Option<String> {
        Some(format!("{}/changes/{id}", self.page.get()?()?))
    }

    async fn gate(&self) -> Result<Gate<'_>> {
        Ok(Gate { store: self.store().await?, policy: &self.settings.policy, approvals: &self.settings.approvals })
    }
}

/// Runs work that needs a core. A crowd of callers waits its turn, since a thread for each would only cost memory.
async fn computed<T>(work: impl FnOnce() -> T) -> T {
    static TURNS: LazyLock<Semaphore> =
        LazyLock::new(|| Semaphore::new(2 * std::thread::available_parallelism().map_or(1, usize::from) + 2));
    let _turn = TURNS.acquire().await;
    tokio::task::block_in_place(work)
}
