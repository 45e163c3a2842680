//! Judges a proposal, or traces what reads a table or a column.

use anyhow::{Context, Result, bail};

use super::{Progress, Service, computed};
use crate::{
    catalog::{Local, Snapshot, Wanted},
    datahub::{Urn, history},
    judge::{Circumstances, judge},
    model::*,
    proposal,
    sql::on_deep_stack,
    tree::{Edit, Git},
};

pub struct Judged {
    pub proposal: Proposal,
    pub report: Report,
    pub(super) snapshot: Snapshot,
}

impl Service {
    pub async fn score(&self, input: &Input, progress: Progress<'_>) -> Result<Judged> {
        self.checkout_for(input).await?.as_ref().unwrap_or(self).score_here(input, progress).await
    }

    /// The judgement, with what DataHub remembers of the changed assets and what an approver has accepted.
    pub(super) async fn score_here(&self, input: &Input, progress: Progress<'_>) -> Result<Judged> {
        const MOST_ASSETS: usize = 5;
        let Judged { proposal, mut report, snapshot } = self.judge(input, progress).await?;
        if let Some(client) =
            self.datahub.as_ref().filter(|_| report.gaps.iter().all(|gap| gap.kind != GapKind::SourceFailed))
        {
            let ids: indexmap::IndexSet<_> = report
                .subjects
                .iter()
                .filter(|subject| Urn::kind_of(&subject.id) == "dataset")
                .map(|subject| &subject.id)
                .collect();
            let histories = ids.into_iter().take(MOST_ASSETS).map(async |id| {
                let own: Vec<_> = report.subjects.iter().filter(|subject| subject.id == *id).collect();
                let urns: Vec<_> =
                    [id].into_iter().chain(&own[0].aliases).filter(|urn| Urn::kind_of(urn) == "dataset").collect();
                history(
                    client.brief_reads(),
                    &own[0].name,
                    &urns,
                    &own.iter().map(|subject| subject.change.column()).collect::<Vec<_>>(),
                )
                .await
            });
            let histories: Vec<_> = histories.collect();
            report.history = futures_util::future::join_all(histories).await;
        }
        self.apply_acceptance(&mut report);
        Ok(Judged { proposal, report, snapshot })
    }

    pub(super) async fn judge(&self, input: &Input, progress: Progress<'_>) -> Result<Judged> {
        self.catalog.download().await;
        let (proposal, local) = computed(|| self.read(input)).await?;
        let snapshot = match (local, &self.datahub) {
            (Some(local), Some(client)) => {
                self.catalog.with_datahub(local, client, &wanted(&proposal), Some(progress)).await
            }
            (Some(local), None) => local.snapshot,
            (None, _) => Snapshot::default(),
        };
        let report = computed(|| self.verdict(&snapshot, &proposal)).await;
        Ok(Judged { proposal, report, snapshot })
    }

    pub(super) fn verdict(&self, snapshot: &Snapshot, proposal: &Proposal) -> Report {
        let circumstances = Circumstances {
            policy: &self.settings.policy,
            gaps: &snapshot.gaps,
            today: day_of(jiff::Timestamp::now()),
        };
        judge(&snapshot.baseline, proposal, &circumstances)
    }

    /// As though the column, or else the table, were dropped.
    pub async fn trace(&self, entity: &str, column: Option<&str>, progress: Progress<'_>) -> Result<Report> {
        if entity.trim().is_empty() {
            bail!("`entity` must be a name, an id or a URN");
        }
        let column = column.filter(|column| !column.trim().is_empty());
        let kind = if column.is_some() { ChangeKind::DropColumn } else { ChangeKind::DropTable };
        Ok(self.judge(&Input::Changes(vec![Change::new(kind, entity, column, None)]), progress).await?.report)
    }

    /// The proposal, and the local sources as they stood before it, if it concerns them at all.
    fn read(&self, input: &Input) -> Result<(Proposal, Option<Local>)> {
        let settings = &self.settings;
        match input {
            Input::Changes(changes) => {
                Ok((proposal::from_changes(changes, settings.dialect)?, Some(self.catalog.local(&[], &[]))))
            }
            Input::Sql { scripts, dialect } => {
                let as_new = |script: &Script| {
                    Some(Edit { path: script.file.clone()?, before: None, after: Some(script.sql.clone()) })
                };
                let earlier: Vec<_> = scripts.iter().filter_map(as_new).collect();
                let pasted: Vec<_> =
                    scripts.iter().filter(|script| script.file.is_none()).map(|script| script.sql.as_str()).collect();
                let local = std::cell::LazyCell::new(|| self.catalog.local(&earlier, &pasted));
                if let Some(edit) = earlier.iter().find(|edit| {
                    (!settings.dbt.is_empty() || !settings.dbt_urls.is_empty()) && local.is_dbts(&edit.path)
                }) {
                    bail!(
                        "{} is part of a dbt project, and no migration; judge an edit to it with --base, such as `--base HEAD`",
                        edit.path
                    );
                }
                let proposal = proposal::from_scripts(
                    scripts,
                    dialect.or(settings.dialect).or_else(|| local.only_dialect()),
                    &|| &local.snapshot.baseline.graph,
                )?;
                let local = proposal.needs_sources().then(|| Local::clone(&local));
                Ok((proposal, local))
            }
            Input::Base(base) => self.read_since(base),
            Input::PullRequest { number, head } => {
                let checkout = self.checkout.as_ref().context("the pull request has not been fetched")?;
                if head.as_ref().is_some_and(|head| *head != checkout.pull.head) {
                    bail!("pull request {number} has been pushed to since the plan was made, so make the plan again");
                }
                let (mut proposal, local) = self.read_edits(&checkout.edits)?;
                proposal.gaps.extend(checkout.gaps.iter().cloned());
                Ok((proposal, local))
            }
            Input::Contract(changes) => {
                let local = self.catalog.local(&[], &[]);
                Ok((proposal::from_contract(changes, &local.snapshot.baseline.graph), Some(local)))
            }
        }
    }

    fn read_since(&self, base: &str) -> Result<(Proposal, Option<Local>)> {
        let root = &self.settings.root;
        let git = Git::around(root)
            .with_context(|| format!("{} is not in a git repository, so it has no `{base}`", root.display()))?;
        self.read_edits(&git.edits_since(&git.fork_point(base)?, proposal::may_matter)?)
    }

    pub(super) fn read_edits(&self, edits: &[Edit]) -> Result<(Proposal, Option<Local>)> {
        let edits = &Vec::from_iter(edits.iter().filter(|edit| !self.settings.policy.ignores(&edit.path)).cloned());
        if edits.is_empty() {
            return Ok((Proposal::default(), None));
        }
        let local = self.catalog.local(edits, &[]);
        let proposal = on_deep_stack(|| {
            proposal::from_edits(edits, &local, self.settings.dialect.or_else(|| local.only_dialect()))
        })?;
        let local = proposal.needs_sources().then_some(local);
        Ok((proposal, local))
    }
}

/// The names that DataHub must be asked about.
fn wanted(proposal: &Proposal) -> Vec<Wanted> {
    let table = |name: &RelationName| Wanted {
        name: name.to_string(),
        relation: Some((name.clone(), proposal.dialect)),
        must_exist: true,
    };
    let changed = proposal.changes.iter().map(|proposed| match &proposed.relation {
        Some(name) => table(name),
        None => Wanted { name: proposed.change.entity.clone(), relation: None, must_exist: true },
    });
    let emptied = proposal
        .hazards
        .iter()
        .filter(|hazard| matches!(hazard.kind, HazardKind::EmptiesTable | HazardKind::DeletesRows));
    let redefined = proposal.definitions.iter().filter(|asset| asset.code.is_some()).filter_map(|asset| {
        match (&asset.dbt, asset.relations.first()) {
            (Some(_), Some(_)) => Some(Wanted { name: asset.id.clone(), relation: None, must_exist: false }),
            (_, name) => Some(Wanted { must_exist: false, ..table(name?) }),
        }
    });
    let mut wanted: Vec<_> =
        changed.chain(emptied.filter_map(|hazard| hazard.table.as_ref()).map(table)).chain(redefined).collect();
    wanted.sort_by(|a, b| a.name.cmp(&b.name));
    wanted.dedup_by(|a, b| a.name == b.name);
    wanted
}
