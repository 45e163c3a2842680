//! One graph from all the sources. Files are read again only when they change, and DataHub on every call.

mod datahub;
mod dbt;
mod local;
mod merge;
mod recent;
mod scripts;

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError},
};

pub use dbt::{PROJECT_FILE, ProjectFile};
pub use scripts::script;

use self::{datahub::Live, recent::Recent};
use crate::{
    config::Settings,
    datahub::{Client, Progress, Urn},
    judge::Baseline,
    model::*,
    sql::on_deep_stack,
    tree::Edit,
};

/// What one source knows.
#[derive(Clone, Debug, Default)]
pub struct Part {
    assets: Vec<Arc<Asset>>,
    gaps: Vec<Gap>,
    /// What `doctor` should show, and a verdict need not.
    notes: Vec<Gap>,
    /// The hash and path of each SQL file that it read.
    contents: Vec<(String, String)>,
    dbt: Option<Arc<dbt::Loaded>>,
    /// What a proposal's edits make of its nodes, and what they do that cannot be judged.
    revisions: Vec<Revision>,
    unjudged: Vec<Gap>,
    /// Changes whenever what it was read from does.
    stamp: u64,
}

/// A dbt node on each side of a proposal.
#[derive(Clone, Debug)]
pub struct Revision {
    pub before: Option<Arc<Asset>>,
    pub after: Option<Arc<Asset>>,
    /// Neither its own code, nor a macro or a variable that it uses, was edited.
    pub has_same_code: bool,
}

impl Part {
    fn new(assets: Vec<Asset>) -> Self {
        Self { assets: assets.into_iter().map(Arc::new).collect(), ..Self::default() }
    }
}

/// Files as they were before a proposal, by their paths in reports. `None` is a file that was not there.
type Earlier = BTreeMap<String, Option<String>>;

/// The state that one call is judged against.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub baseline: Arc<Baseline>,
    pub gaps: Vec<Gap>,
    pub notes: Vec<Gap>,
    /// The paths of the migrations that have run, in order.
    pub history: Vec<String>,
    /// The proposal's files as it leaves them.
    pub later: Earlier,
}

/// A name that a call is about.
pub struct Wanted {
    pub name: String,
    /// The name as DDL gave it, which only a table of that dialect can match.
    pub relation: Option<(RelationName, Option<Dialect>)>,
    /// False for a name that the proposal defines, which may be new.
    pub must_exist: bool,
}

impl Wanted {
    fn find(&self, graph: &Graph) -> Vec<AssetIndex> {
        self.relation
            .as_ref()
            .map_or_else(|| graph.find(&self.name), |(name, dialect)| graph.find_relation(name, *dialect))
    }
}

/// The local sources, as they stood before a proposal.
#[derive(Clone)]
pub struct Local {
    parts: Vec<Arc<Part>>,
    pub snapshot: Snapshot,
}

impl Local {
    /// Whether a file is one that a dbt project is made from.
    pub fn is_dbts(&self, path: &str) -> bool {
        let edit = [Edit { path: path.to_owned(), before: None, after: None }];
        self.projects().any(|project| {
            project
                .package
                .as_ref()
                .is_some_and(|package| !dbt::edits::within(package, &project.prefix, &edit).is_empty())
        })
    }

    fn projects(&self) -> impl Iterator<Item = &dbt::Loaded> {
        self.parts.iter().filter_map(|part| part.dbt.as_deref())
    }

    pub fn revisions(&self) -> Vec<&Revision> {
        self.parts.iter().flat_map(|part| &part.revisions).collect()
    }

    /// What keeps the edits from being read. A project that failed to load may have had edits of any kind.
    pub fn unjudged(&self) -> impl Iterator<Item = Gap> {
        self.parts.iter().flat_map(|part| part.unjudged.iter().cloned())
    }

    /// Each compiled dbt model, with why it does not render as dbt rendered it.
    pub fn renderings(&self) -> Vec<(Arc<Asset>, Option<String>)> {
        on_deep_stack(|| self.projects().flat_map(dbt::Loaded::renderings).collect())
    }

    /// The dialect of the local tables, where they all have the same.
    pub fn only_dialect(&self) -> Option<Dialect> {
        let mut dialects = self.snapshot.baseline.graph.assets().iter().filter_map(|asset| asset.dialect());
        dialects.next().filter(|first| dialects.all(|other| other == *first))
    }
}

#[derive(Default)]
struct Cache {
    parts: local::Parts,
    merged: Recent<Vec<Arc<Part>>, Arc<Baseline>>,
}

pub struct Catalog {
    settings: Arc<Settings>,
    cache: Mutex<Cache>,
}

impl Catalog {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self { settings, cache: Mutex::default() }
    }

    /// Fetches the artifacts that are published at URLs, if they have changed.
    pub async fn download(&self) {
        let cache = || self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let mut published = Vec::new();
        for (index, url) in self.settings.dbt_urls.iter().enumerate() {
            let earlier = cache().parts.published.get(index).cloned().and_then(Result::ok);
            let fetched = dbt::remote::download(url, self.settings.artifacts_token.as_ref(), earlier).await;
            published.push(fetched.map_err(|error| format!("{error:#}")));
        }
        if !published.is_empty() {
            cache().parts.published = published;
        }
    }

    /// The state before some edits. `own_texts` are a proposal's scripts: a history that already holds one of them leaves it out.
    pub fn local(&self, edits: &[Edit], own_texts: &[&str]) -> Local {
        let earlier: &Earlier = &edits.iter().map(|edit| (edit.path.clone(), edit.before.clone())).collect();
        // Taken outside the pool: a thread there runs other calls' work while it waits, and would wait for itself.
        let mut held = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let cache = &mut *held;
        on_deep_stack(|| {
            let mut parts = cache.parts.before(&self.settings, edits, earlier);
            let own: Vec<_> = own_texts.iter().map(|text| sha256(text.trim())).collect();
            let copy = parts.iter().flat_map(|part| &part.contents).rfind(|(hash, _)| own.contains(hash));
            if let Some((_, path)) = copy {
                let earlier = earlier.clone().into_iter().chain([(path.clone(), None)]).collect();
                parts = cache.parts.before(&self.settings, edits, &earlier);
            }
            let is_same = |known: &Vec<Arc<Part>>| {
                known.len() == parts.len() && known.iter().zip(&parts).all(|(a, b)| Arc::ptr_eq(a, b))
            };
            let baseline = cache.merged.get(is_same).unwrap_or_else(|| {
                let baseline = self.merged(parts.iter().map(Arc::as_ref), cache.merged.latest().map(Arc::as_ref));
                cache.merged.put(parts.clone(), baseline)
            });

            let mut gaps: Vec<_> = parts.iter().flat_map(|part| part.gaps.iter().cloned()).collect();
            gaps.extend(parts.iter().filter_map(|part| self.staleness(part.dbt.as_ref()?, earlier)));
            if !self.settings.has_source() {
                let message =
                    "No source is configured, so no consumer is known. Pass --dbt, --datahub, --metadata or --sql.";
                gaps.push(Gap::new(GapKind::NoSource, message));
            }
            let history = parts.iter().flat_map(|part| &part.contents).map(|(_, path)| path.clone()).collect();
            let later = edits.iter().map(|edit| (edit.path.clone(), edit.after.clone())).collect();
            let notes = parts.iter().flat_map(|part| part.notes.iter().cloned()).collect();
            Local { parts, snapshot: Snapshot { baseline, gaps, notes, history, later } }
        })
    }

    fn merged<'p>(&self, parts: impl Iterator<Item = &'p Part>, earlier: Option<&Baseline>) -> Arc<Baseline> {
        Arc::new(Baseline::new(Graph::new(merge::merge(&parts.collect::<Vec<_>>(), &self.settings)), earlier))
    }

    fn staleness(&self, project: &dbt::Loaded, earlier: &Earlier) -> Option<Gap> {
        let mut stale = project.freshness.as_ref()?.stale_files(&self.settings);
        stale.retain(|path| !earlier.contains_key(path));
        let (count, names) = (counted(stale.len(), "file"), some_of(stale.iter().map(String::as_str), 3));
        let message =
            format!("dbt's manifest is older than {count} ({names}). Run `dbt compile`, or `dbt docs generate`.");
        (!stale.is_empty()).then(|| Gap::new(GapKind::Stale, message))
    }

    /// Adds what DataHub knows of these names and, if `progress` is given, of all that lies below them.
    pub async fn with_datahub(
        &self,
        local: Local,
        client: &Client,
        wanted: &[Wanted],
        below: Option<Progress<'_>>,
    ) -> Snapshot {
        let Local { parts, mut snapshot } = local;
        let mut live = Live::new(client);
        let (urns, names): (Vec<_>, Vec<_>) =
            wanted.iter().partition(|wanted| Urn::parse(wanted.name.trim()).is_some());
        let urns = urns.into_iter().map(|wanted| wanted.name.trim().to_owned()).collect();
        match below {
            Some(progress) => drop(live.follow(urns, progress).await),
            None => live.read(urns).await,
        }
        let graph = &snapshot.baseline.graph;
        let spellings = names.into_iter().flat_map(|wanted| {
            let typed =
                wanted.relation.as_ref().map_or_else(|| split_platform(&wanted.name).1, |(name, _)| name.clone());
            wanted
                .find(graph)
                .into_iter()
                .flat_map(|index| catalog_names(&graph[index]))
                .chain([typed.last().to_owned()])
        });
        live.look_up(spellings.collect()).await;

        let mut has_suggested = false;
        loop {
            let part = tokio::task::block_in_place(|| live.part());
            let sources = parts.iter().map(Arc::as_ref).chain([&part]);
            snapshot.baseline = tokio::task::block_in_place(|| self.merged(sources, Some(&snapshot.baseline)));
            let baseline = snapshot.baseline.clone();
            let found: Vec<_> = wanted.iter().map(|wanted| wanted.find(&baseline.graph)).collect();
            let mut has_grown = false;
            if let Some(progress) = below {
                // A local model that DataHub's lineage does not reach may still have consumers there.
                let roots = found.iter().filter(|found| found.len() == 1).map(|found| found[0]);
                let reached: Vec<_> =
                    baseline.descendants(roots).into_iter().map(|index| &baseline.graph[index]).collect();
                has_grown = live
                    .follow(
                        reached
                            .iter()
                            .filter(|asset| !asset.kind.is_check())
                            .flat_map(|asset| asset.urns())
                            .cloned()
                            .collect(),
                        progress,
                    )
                    .await;
                let unmatched = reached.iter().filter(|asset| asset.urns().next().is_none());
                has_grown = has_grown || live.look_up(unmatched.flat_map(|asset| catalog_names(asset)).collect()).await;
            }
            if let Some(missing) = found
                .iter()
                .zip(wanted)
                .position(|(found, wanted)| found.is_empty() && wanted.must_exist)
                .filter(|_| !has_suggested && !live.has_failed())
            {
                live.suggest(&wanted[missing].name).await;
                (has_suggested, has_grown) = (true, true);
            }
            if !has_grown {
                snapshot.gaps.extend(part.gaps);
                let unmatched = found
                    .iter()
                    .filter(|found| found.len() == 1 && !live.has_failed())
                    .map(|found| &baseline.graph[found[0]]);
                snapshot.gaps.extend(unmatched.filter_map(not_in_datahub));
                snapshot.gaps.dedup();
                return snapshot;
            }
        }
    }
}

/// The last names under which DataHub could know a local table.
fn catalog_names(asset: &Asset) -> Vec<String> {
    let stored = asset.relations.first().filter(|_| !asset.is_materialized("ephemeral"));
    stored
        .into_iter()
        .flat_map(|name| [name.last().to_owned(), asset.name.rsplit('.').next().unwrap_or_default().to_owned()])
        .collect()
}

fn not_in_datahub(asset: &Asset) -> Option<Gap> {
    let name = asset
        .relations
        .first()
        .filter(|_| asset.urns().next().is_none() && asset.caveat.is_none() && !asset.is_materialized("ephemeral"))?;
    let message = format!(
        "DataHub has no match for {name}, so its consumers there are not known. If it has another name there, add a rewrite to shearpin.toml."
    );
    Some(Gap::new(GapKind::Unresolved, message))
}
