//! The drops, replacements and renames that leave no change in a table's shape, and still have dependants.

use crate::{
    model::*,
    sql::ddl::{Operation, Read},
};

/// What became of the file that some operations are in.
#[derive(Clone, Copy, PartialEq)]
pub enum Run {
    /// It is run whole, by itself, on the database as it stands.
    Alone,
    /// It is run again, perhaps with the files around it.
    Again,
    /// It is an edited migration, so it is not run on what it made itself.
    Never,
}

impl Run {
    pub fn of(file: Option<&str>, is_edited: bool) -> Self {
        match file.filter(|_| is_edited) {
            None => Self::Alone,
            Some(path) if SqlFile::of(path) != Some(SqlFile::Loose) => Self::Never,
            // Flyway and schemachange run a repeatable migration when it changes, and no other with it.
            Some(path) if path.rsplit('/').next().is_some_and(|name| name.starts_with("R__")) => Self::Alone,
            Some(_) => Self::Again,
        }
    }
}

#[derive(Default)]
pub struct Objects {
    /// The views that have been dropped or renamed so far.
    cleared: Vec<RelationName>,
    /// A cascade may have taken any view.
    has_cascaded: bool,
}

impl Objects {
    pub fn apply(&mut self, proposal: &mut Proposal, read: &Read, run: Run) {
        let dialect = proposal.dialect;
        let mut dropped = |kind, name: &RelationName, parameters, cascades| {
            let dropped = Dropped { kind, name: name.clone(), parameters, cascades, followed_by: Vec::new() };
            proposal.dropped.extend((run == Run::Alone).then_some(dropped));
        };
        match &read.operation {
            Operation::Hazard(HazardKind::Cascade, _) => self.has_cascaded = true,
            Operation::RenameRelation { name, .. } => self.cleared.push(name.clone()),
            Operation::DropRelation { name, is_view: true, cascades } => {
                self.cleared.push(name.clone());
                dropped(AssetKind::View, name, None, *cascades);
            }
            Operation::DropRoutine { name, kind, parameters, cascades, .. } if kind.is_routine() => {
                dropped(*kind, name, *parameters, *cascades)
            }
            Operation::Define(made) => {
                let stands = !self.has_cascaded && !self.cleared.iter().any(|name| name.is(&made.name, dialect));
                proposal.replaced.extend((made.replaces && stands && run != Run::Never).then(|| made.name.clone()));
                proposal
                    .dropped
                    .iter_mut()
                    .for_each(|dropped| dropped.followed_by.push((made.name.clone(), made.parameters)));
            }
            Operation::Object { kind, from, to } => {
                let is_taken =
                    |old: &Vacated| old.kind == *kind && to.as_ref().is_some_and(|to| to.is(&old.name, dialect));
                proposal.vacated.retain(|old| !is_taken(old));
                let freed = from.clone().filter(|_| run == Run::Alone);
                proposal.vacated.extend(freed.map(|name| Vacated { kind: *kind, name, renamed_to: to.clone() }));
            }
            _ => {}
        }
    }
}
