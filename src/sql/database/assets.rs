//! What a replayed history has made, as assets.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{Database, Definition, Routine, Stored, routine_id};
use crate::model::*;

impl Database {
    pub fn assets(&self) -> Vec<Asset> {
        let stored = || self.relations.values().flatten().filter(|stored| !stored.is_temporary);
        let by_identity: BTreeMap<_, _> = stored().map(|stored| (stored.identity, stored)).collect();
        let mut assets: Vec<_> = stored().filter_map(|stored| self.relation_asset(stored, &by_identity)).collect();
        for table in stored() {
            assets.extend(table.foreign_keys.iter().filter_map(|key| {
                let asset = self.asset(format!("{}.{}", table.name, key.name), AssetKind::ForeignKey, &key.file);
                let columns = key.columns.iter().filter_map(|&column| table.name_of(column)).collect();
                let part_of = Some(PartOf { table: table.name.to_string(), columns });
                let nicknames = vec![RelationName(table.name.0.iter().chain([&key.name]).cloned().collect())];
                Some(Asset {
                    part_of,
                    nicknames,
                    ..depending_on(asset, by_identity.get(&key.table)?, &key.referenced)?
                })
            }));
        }
        let mut trigger_tables: BTreeMap<String, Vec<RelationName>> = BTreeMap::new();
        for routine in self.routines.values() {
            let table =
                routine.attached.as_ref().and_then(|(table, _)| by_identity.get(table)).map(|table| &table.name);
            if let Some(trigger) = &routine.definition.trigger {
                let runs = trigger.function.as_ref().unwrap_or(&routine.definition.name);
                let table = if routine.attached.is_some() { table } else { Some(&trigger.table) };
                trigger_tables.entry(runs.last().to_lowercase()).or_default().extend(table.cloned());
            }
        }
        let mut ids: BTreeSet<_> = assets.iter().map(|asset| asset.id.clone()).collect();
        for routine in self.routines.values() {
            if let Some(mut asset) = self.routine_asset(routine, &by_identity, &trigger_tables) {
                if !ids.insert(asset.id.clone()) {
                    asset.id = format!("{}({})", asset.id, routine.definition.parameters);
                }
                assets.push(asset);
            }
        }
        assets
    }

    fn asset(&self, id: String, kind: AssetKind, file: &Option<String>) -> Asset {
        let platform = self.dialect.map(|dialect| dialect.as_str().to_owned());
        Asset { name: id.clone(), id, kind, platform, file: file.clone(), is_from_ddl: true, ..Asset::default() }
    }

    fn code(&self, definition: &Definition, kind: CodeKind, file: &Option<String>) -> Code {
        let Definition { body, lines_before, output_names, renamed_outputs, .. } = definition.clone();
        Code {
            sql: body,
            dialect: self.dialect,
            kind,
            file: file.clone(),
            lines_before,
            output_names,
            renamed_outputs,
            ..Code::default()
        }
    }

    fn relation_asset(&self, stored: &Stored, by_identity: &BTreeMap<usize, &Stored>) -> Option<Asset> {
        let mut asset = self.asset(stored.name.to_string(), AssetKind::Table, &stored.file);
        asset.relations = vec![stored.name.clone()];
        asset.columns = stored.columns.iter().map(|(_, column)| column.clone()).collect();
        asset.columns_known = if stored.is_open { ColumnsKnown::Partly } else { ColumnsKnown::Exactly };
        let Some((view, seen)) = &stored.view else {
            return Some(Asset { declared: stored.declared.clone(), ..asset });
        };

        let mut code = self.code(view, if view.binds_late { CodeKind::Query } else { CodeKind::View }, &stored.file);
        let follows = self.dialect.is_some_and(Dialect::views_follow_renames) && !view.binds_late;
        for seen in seen {
            let Some(table) = by_identity.get(&seen.identity) else {
                // Where views are bound to tables, only a cascade could have dropped this one, and took the view too.
                if follows { return None } else { continue }
            };
            let columns = seen.columns.iter().filter_map(|(identity, then)| {
                Some((then.clone(), if follows { table.name_of(*identity)? } else { then.clone() }))
            });
            let (name_then, name_now) = (seen.name.clone(), if follows { &table.name } else { &seen.name }.clone());
            code.pins.push(Pin { name_then, name_now, columns: (!table.is_open).then(|| columns.collect()) });
        }
        Some(Asset { kind: AssetKind::View, code: Some(Arc::new(code)), ..asset })
    }

    fn routine_asset(
        &self,
        routine: &Routine,
        by_identity: &BTreeMap<usize, &Stored>,
        trigger_tables: &BTreeMap<String, Vec<RelationName>>,
    ) -> Option<Asset> {
        let definition = &routine.definition;
        let mut asset = self.asset(routine_id(&definition.name, self.dialect), definition.kind, &routine.file);
        asset.nicknames = vec![definition.name.clone()];
        if let Some((table, columns)) = &routine.attached {
            let table = by_identity.get(table)?;
            asset.id = format!("{}.{}", table.name, definition.name.last());
            asset.part_of = Some(PartOf { table: table.name.to_string(), columns: Vec::new() });
            if definition.body.is_empty() {
                return depending_on(asset, table, columns).filter(|_| !columns.is_empty());
            }
        }
        let mut code = self.code(definition, CodeKind::Script, &routine.file);
        code.trigger_tables = trigger_tables.get(&definition.name.last().to_lowercase()).cloned().unwrap_or_default();
        (code.parameters, code.arguments) = (definition.parameters, definition.arguments.clone());
        code.returns.clone_from(&definition.returns);
        code.is_foreign = definition.foreign_language.is_some();
        (!definition.body.is_empty()).then(|| Asset { code: Some(Arc::new(code)), ..asset })
    }
}

/// Makes an asset depend on exactly these columns. `None` if one of them has been dropped, which took the asset too.
fn depending_on(asset: Asset, table: &Stored, columns: &[usize]) -> Option<Asset> {
    let parent: Arc<str> = table.name.to_string().into();
    let edge =
        |&column: &usize| Some(ColumnEdge { parent: parent.clone(), column: table.name_of(column)?, output: None });
    let column_edges = columns.iter().map(edge).collect::<Option<_>>()?;
    Some(Asset { parents: vec![parent.to_string()], column_edges, column_edges_complete: !columns.is_empty(), ..asset })
}
