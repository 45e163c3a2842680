//! What a person is shown before they decide: the queue, and everything that is known of one change.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::{Service, Visitor};
use crate::{
    gate::Stored,
    model::*,
    store::{Event, now},
};

const LISTINGS_A_PAGE: u32 = 50;

pub struct Queue {
    pub listings: Vec<Listing>,
    /// The offset of the next page, if there is one.
    pub next: Option<u32>,
    /// All that the caller can filter by.
    pub places: Vec<String>,
}

pub struct Dossier {
    pub listing: Listing,
    pub report: Report,
    pub proceedings: Option<Proceedings>,
}

/// A plan, and what has become of it.
pub struct Proceedings {
    pub stored: Stored,
    /// Its writes, and the merge once there is something to merge.
    pub items: Vec<Item>,
    /// Who rejected it, and why.
    pub rejection: Option<String>,
    /// Those whose decision stands.
    pub deciders: Vec<String>,
    pub requesters: Vec<String>,
    /// The files that it replaces, by path.
    pub originals: BTreeMap<String, String>,
    pub events: Vec<Event>,
}

impl Service {
    pub async fn queue(&self, caller: &Caller, filter: &QueueFilter) -> Result<Queue> {
        let store = self.store().await?;
        let mut known = store.places().await?;
        known.retain(|(repository, _)| caller.holds(Rank::Requester, repository));
        let repositories: Vec<_> = known.iter().map(|(repository, _)| repository.as_str()).collect();
        let mut listings = store.listings(&repositories, filter, LISTINGS_A_PAGE + 1).await?;
        let next = (listings.len() > LISTINGS_A_PAGE as usize).then(|| filter.offset.saturating_add(LISTINGS_A_PAGE));
        listings.truncate(LISTINGS_A_PAGE as usize);
        let places = known.into_iter().map(|(_, place)| place).filter(|place| !place.is_empty()).collect();
        Ok(Queue { listings, next, places })
    }

    /// `id` is a plan's or an analysis's. One of another repository is one that is not there.
    pub async fn dossier(&self, caller: &Caller, id: &str) -> Result<Dossier> {
        let store = self.store().await?;
        let listing = store.listing(id).await?.filter(|listing| caller.holds(Rank::Requester, &listing.repository));
        let listing = listing.ok_or(Denial::NoSuchPlan)?;
        let report = store.report(&listing.report_id, &listing.repository).await?.context("a listed report is gone")?;
        let proceedings = match listing.phase {
            Phase::Analysis => None,
            _ => Some(self.proceedings(self.stored_plan(id).await?).await?),
        };
        Ok(Dossier { listing, report, proceedings })
    }

    /// Why this visitor cannot decide on the plan.
    pub async fn objection_to(&self, visitor: &Visitor, stored: &Stored) -> Option<String> {
        self.as_approver(visitor, stored).await.err().map(|why| format!("{why:#}"))
    }

    async fn proceedings(&self, stored: Stored) -> Result<Proceedings> {
        let (store, Stored { id, plan }) = (self.store().await?, &stored);
        let (events, mut decisions) = (store.events(Some(id), 0, i64::MAX).await?, store.approvals_of(id).await?);
        decisions.retain(|own| own.rejection.is_some() || own.expires_at > now());
        let is_open = store.outcome(id, WriteKind::PullRequest.as_str()).await?.is_some();
        let mut items = Vec::new();
        for write in plan.writes.iter().cloned().chain(plan.merge().filter(|_| is_open)) {
            let (service, is_connected) = match write.kind() {
                WriteKind::PullRequest => ("GitHub", plan.destinations.github.is_some()),
                _ => ("DataHub", plan.destinations.datahub.is_some()),
            };
            let backers = decisions.iter().filter(|own| own.items.contains(&write.id)).map(|own| own.approver.as_str());
            let backers = indexmap::IndexSet::<&str>::from_iter(backers);
            let tried =
                events.iter().rfind(|event| event.event.ends_with("written") && event.detail["item"] == write.id);
            let state = match (store.outcome(id, &write.id).await?, tried) {
                (Some(detail), _) => ItemState::Written(detail),
                _ if !is_connected => ItemState::Unconnected(service),
                (None, Some(tried)) if tried.event == "not_written" => {
                    ItemState::Failed(tried.detail["detail"].as_str().unwrap_or_default().into())
                }
                _ if backers.is_empty() => ItemState::Open,
                _ => ItemState::Approved(some_of(backers.into_iter(), 5)),
            };
            items.push(Item { write, state });
        }
        let mut originals = BTreeMap::new();
        for (path, digest) in plan.files.iter().filter_map(|file| Some((&file.path, file.replaces.as_ref()?))) {
            originals.extend(store.original(digest).await?.map(|text| (path.clone(), text)));
        }
        Ok(Proceedings {
            items,
            rejection: decisions.iter().find_map(|own| Some(format!("{}: {}", own.approver, own.rejection.as_ref()?))),
            deciders: decisions.into_iter().map(|own| own.approver).collect(),
            requesters: store.requesters(id).await?,
            originals,
            events,
            stored,
        })
    }
}
