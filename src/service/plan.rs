//! Makes a plan, and stores it. Nothing is written anywhere else.

use anyhow::Result;

use super::{Progress, Service, score::Judged, writes::Writes};
use crate::{
    datahub::{Urn, Walk, fetch},
    migrate,
    model::*,
    render::{markdown, page::plan_uri},
    sql::on_deep_stack,
    store::{Entry, Step},
    tree::{Git, read_within, write_within},
};

pub struct Planned {
    pub id: String,
    pub plan: Plan,
    pub report: Report,
}

impl Service {
    /// `door` says, for the record, where the request came in.
    pub async fn plan(
        &self,
        input: Input,
        choices: (Option<Strategy>, Option<Framework>),
        request: Option<&Request>,
        door: &str,
        progress: Progress<'_>,
    ) -> Result<Planned> {
        let checkout = self.checkout_for(&input).await?;
        let this = checkout.as_ref().unwrap_or(self);
        let judged = this.score_here(&input, progress).await?;
        let (plan, report) = this.draft(input, judged, choices, request).await?;
        let id = this.register(&plan, &report, request, door).await?;
        Ok(Planned { id, plan, report })
    }

    pub(super) async fn draft(
        &self,
        input: Input,
        Judged { proposal, mut report, snapshot }: Judged,
        (strategy, framework): (Option<Strategy>, Option<Framework>),
        request: Option<&Request>,
    ) -> Result<(Plan, Report)> {
        let (mut destinations, pull) = (self.destinations(), self.checkout.as_ref().map(|checkout| &checkout.pull));
        let change_key = match pull {
            Some(pull) => digest("change", 12, &(&pull.url, &pull.project)),
            // SQL that changes no shape is told apart by its text.
            None if report.changes.is_empty() => digest("change", 12, &input),
            None => report.change_key(),
        };
        let input =
            pull.map_or(input, |pull| Input::PullRequest { number: pull.number, head: Some(pull.head.clone()) });
        let read =
            |path: &str| snapshot.later.get(path).cloned().unwrap_or_else(|| read_within(&self.settings.root, path));
        let brief = migrate::Brief {
            report: &report,
            proposal: &proposal,
            baseline: &snapshot.baseline,
            change_key: &change_key,
            framework: framework.or(self.settings.framework),
            history: &snapshot.history,
            read: &read,
            judge: &|proposal| self.verdict(&snapshot, proposal),
        };
        let mut draft = super::computed(|| on_deep_stack(|| migrate::draft(&brief, strategy))).await;
        for (digest, text) in draft.files.iter().filter_map(|file| file.replaces.as_ref().zip(read(&file.path))) {
            self.store().await?.put_original(digest, &text).await?;
        }
        let verdict_after_fix = draft.after.as_ref().map_or(report.verdict, |after| after.verdict);
        // A safe change's pull request needs no approval, so it carries nothing that an agent wrote freely.
        let words = request.filter(|_| report.verdict != Verdict::Safe);
        let content = markdown::change_document(&report, words, &draft.files, &draft.notes, draft.after.as_ref());
        draft.files.push(PlanFile {
            path: format!("{}/README.md", draft.folder),
            role: Role::Doc,
            content,
            replaces: None,
        });

        if let Some(repository) = destinations.github.as_mut().filter(|_| !proposal.files.is_empty()) {
            // The fix goes on top of the branch that holds the proposal.
            let checked_out = || Git::around(&self.settings.root)?.current_branch();
            repository.base = pull.map(|pull| pull.branch.clone()).or_else(checked_out).or(repository.base.take());
        }
        // A DataHub that is down has made the verdict unknown already, and nothing of such a plan can be written.
        let entries = if report.gaps.iter().any(|gap| gap.kind == GapKind::SourceFailed) {
            Walk::default()
        } else {
            self.entries(&report.subjects).await?
        };
        let writer = Writes { change_key: &change_key, destinations: &destinations, entries: &entries };
        report.subjects.iter_mut().for_each(|subject| subject.personal_tags = writer.personal_tags(subject));
        let fix = writer.pull_request(&report, &draft, pull, &self.settings.pull_requests.reviewers);
        let writes = fix.into_iter().chain(writer.opening(&report, &draft.files)).collect();
        let plan = Plan {
            writes,
            subjects: report.subjects.clone(),
            closes: None,
            change_key,
            title: report.title(),
            input,
            verdict: report.verdict,
            verdict_after_fix,
            strategy: draft.strategy,
            victims: report.impacts.iter().map(|impact| (impact.id.clone(), impact.effect)).collect(),
            critical_owners: report
                .impacts
                .iter()
                .filter(|impact| impact.criticality == Criticality::Critical)
                .map(|impact| (impact.name.clone(), impact.owners.clone()))
                .collect(),
            gaps: report.gaps.iter().map(|gap| gap.kind).collect(),
            rests_on: proposal.files,
            notes: draft.notes,
            files: draft.files,
            destinations,
            has_free_text: draft.has_free_text || report.changes.iter().any(|change| !is_plain(change)),
        };
        Ok((plan, report))
    }

    /// DataHub's entries for the changed assets.
    pub(super) async fn entries(&self, subjects: &[Subject]) -> Result<Walk> {
        let (mut walk, ids) =
            (Walk::default(), subjects.iter().flat_map(|subject| [&subject.id].into_iter().chain(&subject.aliases)));
        let urns = ids.filter(|id| Urn::kind_of(id) == "dataset").cloned().collect();
        if let Some(client) = &self.datahub {
            fetch(client.reads(), &mut walk, urns).await?;
        }
        Ok(walk)
    }

    pub(super) fn destinations(&self) -> Destinations {
        let settings = &self.settings;
        Destinations {
            datahub: settings.datahub.as_ref().map(|hub| hub.url.clone()),
            github: settings.github.as_ref().map(|github| github.repository.clone()),
        }
    }

    /// Puts a plan's files in the working tree, which puts its change in flight.
    pub async fn write_files(&self, Planned { id, plan, .. }: &Planned) -> Result<()> {
        plan.files.iter().try_for_each(|file| write_within(&self.settings.root, &file.path, &file.content))?;
        let (store, entry) = (
            self.store().await?,
            Entry { plan_id: id, item: "files", change_key: &plan.change_key, project: &self.project },
        );
        store.claim(entry, 0).await?;
        store.advance(entry, Step::Done, "the working tree").await?;
        store.record(id, "written", serde_json::json!({"item": entry.item, "detail": "the working tree"})).await
    }
}

/// Whether the names that a change brings in are only names, and could not be a message.
fn is_plain(change: &Change) -> bool {
    let is_name = |name: &str| name.len() <= 128 && name.chars().all(|c| c.is_alphanumeric() || "_.$".contains(c));
    match change.kind {
        ChangeKind::AddColumn => is_name(change.column()) && !change.to().contains(['"', '\'', '`']),
        ChangeKind::ChangeType => !change.to().contains(['"', '\'', '`']),
        _ => is_name(change.to()),
    }
}

/// `most_bytes` cuts the document and the previews. Files that run are never cut.
pub fn offer(id: &str, plan: &Plan, most_bytes: usize) -> Offer {
    let cut = |text: String| match text.len().checked_sub(most_bytes) {
        Some(excess @ 1..) => format!("{}\n[{excess} more bytes in {}]", shortened(&text, most_bytes), plan_uri(id)),
        _ => text,
    };
    let files = plan
        .files
        .iter()
        .cloned()
        .map(|file| if file.role == Role::Doc { PlanFile { content: cut(file.content), ..file } } else { file });
    let writes = plan.writes.iter().map(|write| Preview {
        id: write.id.clone(),
        kind: write.kind(),
        target: write.target.clone(),
        preview: cut(write.preview()),
    });
    Offer {
        plan_id: id.to_owned(),
        verdict: plan.verdict, verdict_after_fix: plan.verdict_after_fix,
        strategy: plan.strategy,
        notes: plan.notes.clone(),
        files: files.collect(),
        writes: writes.collect(),
        plan_uri: plan_uri(id),
        next_step: match plan.closes {
Some(_) => "Show the person the writes, then call write_back_incident with this plan_id; it needs their approval.",
None => "Show the person the verdict, the notes and the writes. To ship, call open_fix_pr and then write_back_incident with this plan_id; each needs their approval.",
}.into(),
    }
}
