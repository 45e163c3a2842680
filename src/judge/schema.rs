//! The shape that an asset shows to its readers.
//!
//! Each column's fingerprint names only the asset and the column, so readers are compared against their own parents
//! and cycles do no harm.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::{model::*, sql::*};

fn identity(asset: &Asset) -> u64 {
    hash(asset.id.as_str())
}

/// What the sources list, with no SQL read.
pub fn recorded(index: AssetIndex, asset: &Asset) -> Relation {
    let mut relation = Relation { rows: identity(asset), ..Relation::default() };
    let mut seen = FxHashSet::default();
    for column in &asset.columns {
        let data_type = column.data_type.as_deref().map_or(Type::Unknown, |text| Type::parse(text, asset.dialect()));
        // Catalogs list a struct's fields as columns with dotted names.
        let parent =
            column.name.split_once('.').and_then(|(first, rest)| Some((relation.position(&Name::new(first))?, rest)));
        match parent {
            Some((parent, path)) => insert_member(&mut relation.fields[parent].data_type, path, data_type),
            None if asset.columns_known != ColumnsKnown::Exactly && !seen.insert(key(&column.name)) => {}
            None => {
                let field = Field::new(Name::new(&column.name), data_type, 0);
                let any_case = asset.columns_known != ColumnsKnown::Exactly;
                relation.fields.push(owned_by(index, asset, Field { any_case, ..field }));
            }
        }
    }
    if asset.columns_known == ColumnsKnown::Partly {
        relation.open.push(Open { asset: Some(index), value: relation.rows });
    }
    relation
}

pub fn owned_by(index: AssetIndex, asset: &Asset, field: Field) -> Field {
    Field {
        value: mix(identity(asset), field.name.key),
        origin: Some((index, field.name.key)),
        aggregates: false,
        ..field
    }
}

fn insert_member(container: &mut Type, path: &str, data_type: Type) {
    match container {
        Type::Array(element) => insert_member(Arc::make_mut(element), path, data_type),
        Type::Struct(members) => {
            let (first, rest) = path.split_once('.').map_or((path, None), |(first, rest)| (first, Some(rest)));
            let (members, name) = (Arc::make_mut(members), Name::new(first));
            match (members.iter_mut().find(|(member, _)| member.key == name.key), rest) {
                (Some((_, inner)), Some(rest)) => insert_member(inner, rest, data_type),
                (Some(_), None) => {}
                (None, _) => members.push((name, if rest.is_none() { data_type } else { Type::Unknown })),
            }
        }
        _ => *container = Type::Struct(Arc::new(vec![(Name::new(path), data_type)])),
    }
}

/// Edits the struct that holds the field at a dotted path. `None` if there is no such field.
pub fn edit_member(container: &mut Type, path: &str, edit: &impl Fn(&mut Vec<(Name, Type)>, usize)) -> Option<()> {
    match container {
        Type::Array(element) => edit_member(Arc::make_mut(element), path, edit),
        Type::Struct(members) => {
            let (first, rest) = path.split_once('.').map_or((path, None), |(first, rest)| (first, Some(rest)));
            let index = members.iter().position(|(member, _)| member.key == key(first))?;
            match rest {
                Some(rest) => edit_member(&mut Arc::make_mut(members)[index].1, rest, edit),
                None => {
                    edit(Arc::make_mut(members), index);
                    Some(())
                }
            }
        }
        _ => None,
    }
}

/// A query's output under the names that its asset gives it, with the recorded columns filling what SQL leaves open.
pub fn named_output(asset: &Asset, mut output: Relation) -> Relation {
    let Some(code) = &asset.code else { return output };
    for (field, name) in output.fields.iter_mut().zip(&code.output_names) {
        field.name = Name::new(name);
    }
    for (old, new) in &code.renamed_outputs {
        if let Some(position) = output.position(&Name::new(old)) {
            output.fields[position].name = Name::new(new);
        }
    }
    if code.dialect.is_some_and(|dialect| !dialect.is_case_sensitive()) {
        output.fields.iter_mut().for_each(|field| field.any_case = true);
    }
    let is_listed = asset.columns_known != ColumnsKnown::Partly;
    // The platform makes up a name for a bare expression.
    if is_listed && output.open.is_empty() && output.fields.len() == asset.columns.len() {
        for (field, column) in
            output.fields.iter_mut().zip(&asset.columns).filter(|(field, _)| field.name.text.is_empty())
        {
            (field.name, field.any_case) = (Name::new(&column.name), true);
        }
    }
    if let Some(open) = output.open.iter().copied().reduce(|a, b| Open { value: mix(a.value, b.value), ..a }) {
        for name in
            asset.columns.iter().filter(|column| !column.name.contains('.')).map(|column| Name::new(&column.name))
        {
            if output.field(&name).is_none() && !output.gone.iter().any(|gone| gone.name.key == name.key) {
                output.fields.push(open.field(&name));
            }
        }
    }
    output
}

/// The shape that readers see of an asset that SQL defines. `output` has been through `named_output`.
pub fn published(index: AssetIndex, asset: &Asset, output: &Relation) -> Relation {
    let listed = recorded(index, asset);
    let mut relation = Relation { rows: listed.rows, ..Relation::default() };
    let in_catalog = listed.finder();
    for field in &output.fields {
        let mut field = owned_by(index, asset, field.clone());
        if let Some(known) = in_catalog.field(&field.name) {
            // The catalog is the more exact, unless the SQL shows that it is out of date.
            let agrees = field
                .data_type
                .family()
                .is_none_or(|family| known.data_type.family().is_none_or(|other| other == family));
            if agrees && known.data_type != Type::Unknown {
                field.data_type = known.data_type.clone();
            }
        }
        relation.fields.push(field);
    }
    if asset.kind == AssetKind::Snapshot {
        for (place, usual) in SNAPSHOT_COLUMNS.into_iter().enumerate() {
            let given = asset.dbt.as_ref().and_then(|node| node.snapshot_columns.get(place));
            let (name, is_optional) = (Name::new(given.map_or(usual, String::as_str)), usual == "dbt_is_deleted");
            let made_up = || {
                (!is_optional).then(|| {
                    owned_by(index, asset, Field { any_case: true, ..Field::new(name.clone(), Type::Unknown, 0) })
                })
            };
            relation
                .fields
                .extend(listed.field(&name).cloned().or_else(made_up).filter(|_| output.field(&name).is_none()));
        }
    }
    if !output.open.is_empty() {
        relation.open = listed.open;
    }
    relation
}
