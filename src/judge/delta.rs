//! How an asset's shape changes, whether a proposal says so or the change flows into it.

use std::sync::Arc;

use super::{schema, target::Target};
use crate::{model::*, sql::*};

/// Marks a fingerprint as changed. A constant lets a cycle settle.
const CHANGED: u64 = 1;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Delta {
    pub dropped: Vec<Name>,
    pub renamed: Vec<(Name, Name)>,
    pub added: Vec<Name>,
    /// Columns with another type, even a wider one.
    pub retyped: Vec<Name>,
    /// Columns whose values may differ.
    pub altered: Vec<Name>,
    pub rows: bool,
    /// The proposal changes this asset itself.
    pub is_direct: bool,
    /// It loses a key or comes to require a column, which only its writers notice.
    pub is_redeclared: bool,
}

impl Delta {
    pub fn lost(&self) -> impl Iterator<Item = &Name> {
        self.dropped.iter().chain(self.renamed.iter().map(|(old, _)| old))
    }

    pub fn new_name(&self, old: &Name) -> Option<&Name> {
        self.renamed.iter().find(|(name, _)| name.key == old.key).map(|(_, new)| new)
    }

    /// The columns whose readers may be hurt.
    pub fn touched(&self) -> impl Iterator<Item = &Name> {
        self.lost().chain(&self.altered)
    }

    /// Whether a reader of all of it would notice. A widening alone hurts nobody.
    pub fn is_noticeable(&self) -> bool {
        self.rows || !self.added.is_empty() || self.touched().next().is_some()
    }

    pub fn is_empty(&self) -> bool {
        !self.is_noticeable() && self.retyped.is_empty() && !self.is_redeclared
    }

    /// Compares two bindings of a consumer.
    pub fn between(before: &Relation, after: &Relation) -> Self {
        let unknown_values = |relation: &Relation| relation.open.iter().map(|open| open.value).fold(0, mix);
        let mut delta = Self {
            rows: before.rows != after.rows || unknown_values(before) != unknown_values(after),
            ..Self::default()
        };
        let mut is_matched = vec![false; after.fields.len()];
        let (mut lost, later) = (Vec::new(), after.finder());
        for (index, old) in before.fields.iter().enumerate() {
            let is_same = |place: usize| !is_matched[place] && after.fields[place].name == old.name;
            let place = Some(index).filter(|&index| index < after.fields.len() && is_same(index));
            let any_case = || later.position(&old.name).filter(|&place| old.any_case || after.fields[place].any_case);
            let Some(place) = place.or_else(|| later.places(&old.name).find(|&place| is_same(place))).or_else(any_case)
            else {
                lost.push(old);
                continue;
            };
            is_matched[place] = true;
            let new = &after.fields[place];
            let conversion = old.data_type.conversion_to(&new.data_type);
            if !matches!(conversion, Conversion::Same | Conversion::Unknown)
                || (new.retyped && old.data_type != new.data_type)
            {
                delta.retyped.push(old.name.clone());
            }
            if old.value != new.value || (new.retyped && conversion == Conversion::Incompatible) {
                delta.altered.push(old.name.clone());
            }
        }
        let mut new: Vec<_> =
            after.fields.iter().zip(is_matched).filter(|(_, is_matched)| !is_matched).map(|(field, _)| field).collect();
        let trusted = after.gone.iter().filter(|gone| before.field(&gone.name).is_none() && !before.open.is_empty());
        let lost = lost
            .into_iter()
            .map(|field| (&field.name, Some(field.value)))
            .chain(trusted.map(|gone| (&gone.name, None)));
        for (name, value) in lost {
            // A new name for the same values is a rename.
            match new.iter().position(|field| Some(field.value) == value) {
                Some(place) => delta.renamed.push((name.clone(), new.remove(place).name.clone())),
                None => delta.dropped.push(name.clone()),
            }
        }
        for field in new {
            // A retyped column of a table whose columns are not known was there before, unseen.
            let list = if field.retyped && !before.open.is_empty() { &mut delta.altered } else { &mut delta.added };
            list.push(field.name.clone());
        }
        delta
    }

    /// The shape that readers see afterwards, given the one that they saw and the consumer's new output.
    pub fn carried(
        &self,
        (index, asset): (AssetIndex, &Asset),
        published: &Relation,
        old_output: &Relation,
        output: &Relation,
    ) -> Relation {
        let has = |names: &[Name], name: &Name| names.iter().any(|other| other.key == name.key);
        let mut after = Relation { rows: published.rows, open: published.open.clone(), ..Relation::default() };
        let (in_published, in_old, in_new) = (published.finder(), old_output.finder(), output.finder());
        for field in &output.fields {
            let old_name = self.renamed.iter().find(|(_, new)| *new == field.name).map_or(&field.name, |(old, _)| old);
            let known = in_published.field(old_name).filter(|_| !has(&self.added, &field.name));
            let mut next = known.cloned().unwrap_or_else(|| schema::owned_by(index, asset, field.clone()));
            (next.name, next.origin) = (field.name.clone(), Some((index, field.name.key)));
            let old_value = in_old.field(old_name).map(|old| old.value);
            if old_value != Some(field.value) && has(&self.altered, old_name) {
                next.value = mix(next.value, CHANGED);
            }
            if has(&self.retyped, old_name) {
                (next.data_type, next.retyped) = (field.data_type.clone(), true);
            }
            after.fields.push(next);
        }
        // A snapshot's own columns are not in its query.
        after.fields.extend(
            published
                .fields
                .iter()
                .filter(|field| in_old.field(&field.name).is_none() && in_new.field(&field.name).is_none())
                .cloned(),
        );
        for name in self.lost() {
            after.gone.push(tombstone(asset, name, self.new_name(name), in_published.field(name).is_some()));
        }
        if output.open.is_empty() {
            after.open.clear();
        } else if after.open.is_empty() && old_output.open.is_empty() {
            after.open.push(Open { asset: Some(index), value: published.rows });
        }
        after.growth = self.added.len() as i32 - self.dropped.len() as i32;
        after.rows = if self.rows { mix(after.rows, CHANGED) } else { after.rows };
        after
    }

    /// The shape that readers see where only recorded lineage says what has changed.
    pub fn marked(&self, published: &Relation) -> Relation {
        let mut after = published.clone();
        for name in &self.altered {
            match after.position(name) {
                Some(place) => after.fields[place].value = mix(after.fields[place].value, CHANGED),
                None => after
                    .fields
                    .push(Field { any_case: true, ..Field::new(name.clone(), Type::Unknown, mix(name.key, CHANGED)) }),
            }
        }
        after.rows = if self.rows { mix(after.rows, CHANGED) } else { after.rows };
        after
    }

    /// Applies a proposal's own changes to one asset. All of them name columns as they were before any.
    pub fn apply(&mut self, (index, asset): (AssetIndex, &Asset), relation: &mut Relation, targets: &[&Target]) {
        self.is_direct = true;
        let mut fields: Vec<_> = relation.fields.drain(..).map(|field| (field.name.clone(), Some(field))).collect();
        for target in targets {
            let (change, name) = (&target.change, Name::new(target.change.column()));
            let new_type = || Type::parse(change.to(), target.dialect);
            let mut place = fields.iter().position(|(old, _)| *old == name);
            if change.kind == ChangeKind::AddColumn {
                let field = schema::owned_by(index, asset, Field::new(name.clone(), new_type(), 0));
                let twin = target
                    .twin
                    .as_deref()
                    .and_then(|twin| fields.iter().find(|(own, _)| own.key == key(twin))?.1.clone());
                let (value, data_type) = twin
                    .map_or((mix(field.value, CHANGED), field.data_type.clone()), |twin| (twin.value, twin.data_type));
                fields.push((
                    Name::new(""),
                    Some(Field { value, data_type, must_be_written: target.must_be_written, ..field }),
                ));
                self.added.push(name);
                continue;
            }
            if place.is_none() && self.apply_to_member(&mut fields, target) {
                continue;
            }
            let was_known = place.is_some();
            if let Some(open) = relation.open.first().filter(|_| place.is_none() && change.column.is_some()) {
                fields.push((name.clone(), Some(open.field(&name))));
                place = Some(fields.len() - 1);
            }
            // The real column takes the twin's name, and readers of the twin notice nothing.
            let twin = target.twin.as_deref().and_then(|twin| fields.iter().position(|(own, _)| own.key == key(twin)));
            if let Some((real, twin)) = place.zip(twin) {
                fields[real].1 = None;
                relation.gone.push(tombstone(asset, &name, Some(&fields[twin].0), was_known));
                self.renamed.push((name, fields[twin].0.clone()));
                continue;
            }
            let slot = place.map(|place| &mut fields[place].1);
            match (change.kind, slot) {
                (ChangeKind::DropColumn, Some(slot)) => {
                    *slot = None;
                    relation.gone.push(tombstone(asset, &name, None, was_known));
                    self.dropped.push(name);
                }
                (ChangeKind::RenameColumn, Some(Some(field))) => {
                    field.name = Name::new(change.to());
                    field.origin = Some((index, field.name.key));
                    relation.gone.push(tombstone(asset, &name, Some(&field.name), was_known));
                    self.renamed.push((name, field.name.clone()));
                }
                (ChangeKind::ChangeType, Some(Some(field)))
                    if target.conversion != Some(Conversion::Same) || target.using.is_some() =>
                {
                    (field.data_type, field.retyped) = (new_type(), true);
                    if target.conversion != Some(Conversion::Widening) || target.computes_new_values() {
                        field.value = mix(field.value, CHANGED);
                        self.altered.push(name.clone());
                    }
                    self.retyped.push(name);
                }
                (ChangeKind::ChangeLogic, Some(Some(field))) => {
                    field.value = mix(field.value, CHANGED);
                    self.altered.push(name);
                }
                (ChangeKind::ChangeLogic, None) => (self.rows, relation.rows) = (true, mix(relation.rows, CHANGED)),
                _ => {}
            }
        }
        relation.fields = fields.into_iter().filter_map(|(_, field)| field).collect();
        // A column that is dropped and added again is still there, with other values.
        for name in
            self.dropped.extract_if(.., |name| self.added.iter().any(|added| added.key == name.key)).collect::<Vec<_>>()
        {
            self.added.retain(|added| added.key != name.key);
            self.altered.push(name);
        }
        relation.gone.retain(|gone| !relation.fields.iter().any(|field| field.name == gone.name));
        relation.growth =
            self.added.len() as i32 - self.dropped.iter().filter(|name| !name.text.contains('.')).count() as i32;
    }

    /// Applies a change to a struct's field, and says whether the column's name is the path of one.
    fn apply_to_member(&mut self, fields: &mut [(Name, Option<Field>)], target: &Target) -> bool {
        let change = &target.change;
        let Some((first, path)) = change.column().split_once('.') else { return false };
        let Some((name, Some(field))) = fields.iter_mut().find(|(name, _)| name.key == key(first)) else {
            return false;
        };
        let edit = |members: &mut Vec<(Name, Type)>, place: usize| match change.kind {
            ChangeKind::DropColumn => drop(members.remove(place)),
            ChangeKind::RenameColumn => {
                members[place].0 = Name::new(change.to().rsplit('.').next().unwrap_or_default())
            }
            ChangeKind::ChangeType => members[place].1 = Type::parse(change.to(), target.dialect),
            _ => {}
        };
        if schema::edit_member(&mut field.data_type, path, &edit).is_none() {
            return false;
        }
        field.retyped = true;
        self.altered.push(name.clone());
        match change.kind {
            ChangeKind::DropColumn | ChangeKind::RenameColumn => self.dropped.push(Name::new(change.column())),
            _ => field.value = mix(field.value, CHANGED),
        }
        true
    }
}

fn tombstone(asset: &Asset, name: &Name, renamed_to: Option<&Name>, was_known: bool) -> Tombstone {
    let fate: Arc<str> = match renamed_to {
        Some(new) => format!("{}.{name} is renamed to {new}", asset.name),
        None => format!("{}.{name} is gone", asset.name),
    }
    .into();
    Tombstone { name: name.clone(), fate, was_known }
}
