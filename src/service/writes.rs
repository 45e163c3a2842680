//! The outside writes that a plan offers.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use crate::{
    datahub::{Entity, Urn, Walk, field_path},
    migrate::{Draft, slug},
    model::*,
    render::{markdown, one_line},
};

const PENDING_TAG: &str = "shearpin-pending-change";
const BLOCKED_TAG: &str = "shearpin-blocked";
const APPROVED_TAG: &str = "shearpin-approved";
/// The worst consumers are tagged; more than this would be noise in the catalog.
const MOST_TAGGED: usize = 500;
const MOST_INCIDENT_ASSETS: usize = 50;
/// GitHub takes 65,536 characters.
const LONGEST_BODY: usize = 60_000;

pub struct Writes<'a> {
    pub change_key: &'a str,
    pub destinations: &'a Destinations,
    /// DataHub's entries for the changed assets.
    pub entries: &'a Walk,
}

fn distinct(ids: impl IntoIterator<Item = String>, most: usize) -> Vec<String> {
    IndexSet::<String>::from_iter(ids).into_iter().take(most).collect()
}

impl Writes<'_> {
    /// `original` is the pull request that it fixes. Nothing can be pushed on top of a fork's.
    pub fn pull_request(
        &self,
        report: &Report,
        draft: &Draft,
        original: Option<&Pull>,
        logins: &BTreeMap<String, String>,
    ) -> Option<Write> {
        if original.is_some_and(|pull| pull.is_fork) {
            return None;
        }
        let repository =
            self.destinations.github.as_ref().map_or("GitHub, which is not configured".to_owned(), |repository| {
                format!("{}, into {}", repository.name, repository.base.as_deref().unwrap_or("its default branch"))
            });
        let branch = original.map_or_else(|| format!("shearpin/{}", slug(report, self.change_key)), Pull::fix_branch);
        let document = draft.files.iter().rfind(|file| file.role == Role::Doc).map_or("", |file| &file.content);
        let body = shortened(document.split_once('\n').map_or(document, |(_, rest)| rest.trim_start()), LONGEST_BODY);
        let link = original
            .map(|pull| format!("Merge this into the branch of #{} to make its change safely.\n\n", pull.number));
        let (body, reviewers) = (link.unwrap_or_default() + &body, reviewers(report, logins));
        let asking =
            if reviewers.is_empty() { String::new() } else { format!(", for review by {}", reviewers.join(", ")) };
        // The title is also the commit's subject, where these would mention a person or close an issue.
        let title = format!("Migration: {}", title(report).replace('@', "@\u{2060}").replace('#', "#\u{2060}"));
        Some(Write {
            id: "pull_request".into(),
            target: format!("a pull request from {branch} on {repository}{asking}"),
            action: Action::PullRequest { branch, title, body, reviewers },
        })
    }

    fn write(&self, id: &str, what: String, action: Action) -> Write {
        let place = self
            .destinations
            .datahub
            .as_ref()
            .map_or("DataHub, which is not configured".to_owned(), |url| format!("DataHub at {url}"));
        Write { id: id.into(), target: format!("{what}, in {place}"), action }
    }

    /// With no DataHub, the previews still show which assets would be marked.
    fn markable(&self, id: &String, aliases: &[String]) -> Vec<String> {
        let is_markable = |id: &&String| {
            ["dataset", "chart", "dashboard", "dataJob", "mlModel", "mlFeature"].contains(&Urn::kind_of(id))
        };
        let urns: Vec<_> = std::iter::once(id).chain(aliases).filter(is_markable).cloned().collect();
        if urns.is_empty() && self.destinations.datahub.is_none() { vec![id.clone()] } else { urns }
    }

    /// The twin of a changed asset that lists a column, and that column's path there.
    fn field(&self, subject: &Subject, column: &str) -> Option<(&Entity, String)> {
        self.markable(&subject.id, &subject.aliases).iter().filter_map(|urn| self.entries.entities.get(urn)).find_map(
            |entity| {
                let field = entity
                    .schema_metadata
                    .fields
                    .iter()
                    .find(|field| same_name(&field_path(&field.field_path), column))?;
                Some((entity, field.field_path.clone()))
            },
        )
    }

    fn note(&self, urn: &str, column: Option<String>, text: &str) -> Note {
        let (opening, closing) = block_markers(self.change_key);
        Note { urn: urn.to_owned(), column, text: Some(format!("{opening}\n{}\n{closing}", text.trim_end())) }
    }

    /// Marks the changed assets as blocked or approved, and takes the other mark off.
    pub fn verdict_tag(&self, report: &Report) -> Option<Write> {
        let urns = Some(self.changed(report)).filter(|urns| !urns.is_empty())?;
        let (tag, other) = if report.passes { (APPROVED_TAG, BLOCKED_TAG) } else { (BLOCKED_TAG, APPROVED_TAG) };
        let what = format!("the tag {tag} on {}", counted(urns.len(), "changed asset"));
        Some(self.write("verdict_tag", what, Action::Tag { tag: tag.into(), urns, replaces: Some(other.into()) }))
    }

    fn changed(&self, report: &Report) -> Vec<String> {
        let mut subjects: Vec<_> = report.subjects.iter().collect();
        subjects.sort_by_key(|subject| &subject.id);
        distinct(
            subjects.into_iter().flat_map(|subject| self.markable(&subject.id, &subject.aliases)),
            MOST_INCIDENT_ASSETS,
        )
    }

    fn worst_hurt<'r>(&'r self, report: &'r Report) -> impl Iterator<Item = String> {
        let hurt = report.impacts.iter().filter(|impact| !impact.kind.is_check() && impact.is_broken_or_critical());
        hurt.flat_map(|impact| self.markable(&impact.id, &impact.aliases))
    }

    fn incident(&self, report: &Report, urns: Vec<String>, names: &str) -> Write {
        let priority = match report.verdict {
            Verdict::Critical => "CRITICAL",
            Verdict::Breaking => "HIGH",
            Verdict::Unknown => "MEDIUM",
            Verdict::Risky | Verdict::Safe => "LOW",
        };
        // The last line is how this change's incident is found again.
        let description = format!("{}\nShearpin {}", markdown::findings(report, false), self.change_key);
        let title = format!("Schema change: {}", title(report));
        let action = Action::Incident { urns, title, description, priority: priority.into() };
        self.write("incident", format!("an incident on {names}"), action)
    }

    /// The incident for a break that has been merged, on the changed assets and on those that it hurts.
    pub fn aftermath(&self, report: &Report) -> Option<Write> {
        let takes_incidents = |urn: &String| !Urn::kind_of(urn).starts_with("ml");
        let mut urns = distinct(
            self.changed(report).into_iter().chain(self.worst_hurt(report).filter(takes_incidents)),
            MOST_INCIDENT_ASSETS,
        );
        // It is found again through the first of them.
        let first = urns
            .iter()
            .position(|urn| Urn::kind_of(urn) == "dataset")
            .filter(|_| report.verdict >= Verdict::Breaking)?;
        urns.swap(0, first);
        let names = counted(urns.len(), "asset");
        Some(self.incident(report, urns, &names))
    }

    /// Takes the blocked or approved mark off these assets.
    pub fn unmarking(&self, urns: &[&String]) -> Option<Write> {
        let marks = [APPROVED_TAG, BLOCKED_TAG]
            .iter()
            .flat_map(|tag| urns.iter().map(|urn| ((*tag).to_owned(), (*urn).clone())));
        let what = format!("removing our tags from {}", counted(urns.len(), "asset"));
        (!urns.is_empty()).then(|| self.write("untag", what, Action::Untag { tags: marks.collect() }))
    }

    /// What records a change in DataHub while it is open.
    pub fn opening(&self, report: &Report, files: &[PlanFile]) -> Vec<Write> {
        let changed = self.changed(report);
        let Some(first) = changed.first().cloned().filter(|_| report.verdict != Verdict::Safe) else {
            return Vec::new();
        };
        let (title, names) =
            (title(report), distinct(report.subjects.iter().map(|subject| subject.name.clone()), usize::MAX));
        let names = some_of(names.iter().map(String::as_str), 3);
        let (findings, rollout) = (markdown::findings(report, false), markdown::rollout(report, files));
        let mut writes = vec![self.incident(report, changed.clone(), &names)];
        let urns = distinct(changed.iter().cloned().chain(self.worst_hurt(report)), MOST_TAGGED);
        let what = format!("the tag {PENDING_TAG} on {}", counted(urns.len(), "asset"));
        writes.push(self.write("tag", what, Action::Tag { tag: PENDING_TAG.into(), urns, replaces: None }));
        writes.extend(self.verdict_tag(report));
        if self.destinations.github.is_some() {
            let link =
                Action::Link { urn: first.clone(), label: format!("Migration: {title}"), url: PULL_REQUEST_URL.into() };
            writes.push(self.write("link", format!("a link to the pull request on {names}"), link));
        }
        let notes =
            vec![self.note(&first, None, &format!("**Pending schema change:** {}\n{rollout}", markdown::text(&title)))];
        writes.push(self.write(
            "description",
            format!("the rollout, as a marked block in the description of {names}"),
            Action::Describe { notes },
        ));
        writes.extend(self.deprecation(report).into_iter().chain(self.personal_data(&report.subjects)));
        if self.destinations.datahub.is_none() || report.history.iter().any(|history| history.decisions.is_some()) {
            let text = format!("Asked for through {DOOR}. Pull request: {PULL_REQUEST_URL}\n\n{findings}{rollout}");
            let document = Action::Document { title: format!("Schema change: {title}"), text, urns: changed };
            writes.push(self.write("document", format!("a document with the analysis, on {names}"), document));
        }
        writes
    }

    fn deprecation(&self, report: &Report) -> Option<Write> {
        let notes = report.subjects.iter().filter_map(|subject| {
            let fate = match subject.change.kind {
                ChangeKind::DropColumn => "it is to be dropped".to_owned(),
                ChangeKind::RenameColumn => format!("use {}", markdown::text(subject.change.to())),
                _ => return None,
            };
            let (entity, path) = self.field(subject, subject.change.column())?;
            Some(self.note(&entity.urn, Some(path), &format!("**Deprecated:** {fate}.")))
        });
        let notes: Vec<_> = notes.take(MOST_INCIDENT_ASSETS).collect();
        (!notes.is_empty()).then(|| {
            self.write(
                "deprecation",
                format!("a deprecation note on {}", counted(notes.len(), "column")),
                Action::Describe { notes },
            )
        })
    }

    /// Carries the tags that mark personal data to each new name, once DataHub has a column of that name.
    fn personal_data(&self, subjects: &[Subject]) -> Option<Write> {
        let renamed = subjects.iter().filter(|subject| subject.change.kind == ChangeKind::RenameColumn);
        let columns = renamed.filter_map(|subject| {
            let (entity, path) = self.field(subject, subject.change.to())?;
            let tags = subject.personal_tags.clone();
            (!tags.is_empty()).then(|| TaggedColumn { urn: entity.urn.clone(), path, tags })
        });
        let columns: Vec<_> = columns.collect();
        let what = format!("the personal-data tags, on {}", counted(columns.len(), "new column"));
        (!columns.is_empty()).then(|| self.write("personal_data", what, Action::TagColumns { columns }))
    }

    /// What takes back the writes of a change's plans. `others` are the writes of the other open changes.
    pub fn closing(&self, own: &[&Write], others: &[&Write], subjects: &[Subject], stage: Stage) -> Vec<Write> {
        let tagged = |writes: &[&Write]| -> IndexSet<(String, String)> {
            let tags = writes.iter().filter_map(|write| match &write.action {
                Action::Tag { tag, urns, .. } => Some(urns.iter().map(move |urn| (tag.clone(), urn.clone()))),
                _ => None,
            });
            tags.flatten().collect()
        };
        let tags: Vec<_> = tagged(own).difference(&tagged(others)).cloned().collect();
        let (mut notes, mut writes) = (Vec::new(), Vec::new());
        for write in own {
            match &write.action {
                Action::Incident { urns, .. } if writes.is_empty() => {
                    let resolve = Action::Resolve { urn: urns[0].clone(), message: stage.closing_words().into() };
                    writes.push(self.write("incident", "resolving the change's incident".into(), resolve));
                }
                Action::Describe { notes: written } => {
                    notes.extend(written.iter().map(|note| Note { text: None, ..note.clone() }))
                }
                _ => {}
            }
        }
        let notes: Vec<_> = IndexSet::<Note>::from_iter(notes).into_iter().collect();
        writes
            .extend((!tags.is_empty()).then(|| {
                self.write("tag", format!("removing {}", counted(tags.len(), "tag")), Action::Untag { tags })
            }));
        let what = format!("removing our block from {}", counted(notes.len(), "description"));
        writes.extend((!notes.is_empty()).then(|| self.write("description", what, Action::Describe { notes })));
        writes.extend(self.personal_data(subjects).filter(|_| stage != Stage::Withdrawn));
        writes
    }

    /// The URNs of the tags that mark a changed column as personal data, on any twin.
    pub fn personal_tags(&self, subject: &Subject) -> Vec<String> {
        let twins = self.markable(&subject.id, &subject.aliases);
        let entities = twins.iter().filter_map(|urn| self.entries.entities.get(urn));
        let fields = entities
            .flat_map(|entity| entity.schema_metadata.fields.iter().chain(&entity.editable_schema_metadata.fields));
        let own = fields.filter(|field| same_name(&field_path(&field.field_path), subject.change.column()));
        let tags = own.flat_map(|field| &field.global_tags.tags).map(|tag| &tag.tag);
        distinct(
            tags.filter(|tag| marks_personal_data(tag.name.as_ref().unwrap_or(&tag.urn))).map(|tag| tag.urn.clone()),
            usize::MAX,
        )
    }
}

fn title(report: &Report) -> String {
    shortened(&one_line(&report.title()), 200)
}

/// The owners of the changed and the broken assets, by their names on GitHub.
fn reviewers(report: &Report, logins: &BTreeMap<String, String>) -> Vec<String> {
    const MOST: usize = 10;
    let names =
        report.owners_to_ask().map(|owner| logins.get(owner).unwrap_or(owner).trim_start_matches('@').to_owned());
    let is_part = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    distinct(names.filter(|name| name.splitn(2, '/').all(is_part)), MOST)
}
