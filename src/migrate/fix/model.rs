//! Renames a dbt model's column in the model itself.

use super::{Attempt, Fix, Lookups, Rename, patch::Patch, spelt, yaml};
use crate::{model::*, sql::*};

/// A staged rename gives the model both names. Says whether the model then has the new one.
pub(super) fn rename(
    brief: &Lookups<'_>,
    attempt: &mut Attempt,
    rename: Rename<'_>,
    strategy: Strategy,
    fix: &mut Fix,
) -> bool {
    let asset = brief.current(rename.asset);
    let Some(output) = brief.baseline.rebind(rename.asset, asset).map(|binding| binding.output) else { return false };
    // The proposal is either the edit itself, or a request for it.
    let is_edited = output.field(&Name::new(rename.new)).is_some();
    if is_edited && strategy == Strategy::Direct {
        return true;
    }
    let Some(patch) = attempt.patch(brief, rename.asset).filter(|_| asset.kind == AssetKind::Model) else {
        return false;
    };
    let (present, absent) = if is_edited { (rename.new, rename.old) } else { (rename.old, rename.new) };
    let Some(place) = output.position(&Name::new(present)) else { return false };
    let (present, absent) = (spelt(&output.fields[place].name.text, &patch.code), spelt(absent, &patch.code));
    let keeps_both = strategy == Strategy::ExpandContract;
    if in_place(patch, &output.fields[place].name, (&present, &absent), keeps_both).is_none() {
        let item = |(index, field): (usize, &Field)| {
            if index == place { format!("{present} as {absent}") } else { spelt(&field.name.text, &patch.code) }
        };
        let list = if keeps_both {
            vec!["*".into(), format!("{present} as {absent}")]
        } else {
            output.fields.iter().enumerate().map(item).collect()
        };
        patch.wrap(&list);
    }
    if keeps_both {
        yaml::keep_both(brief, attempt, rename, is_edited);
        fix.notes.push(format!(
            "{} gives both {} and {} for now. Remove the old name once `shearpin status` says that nobody needs it.",
            asset.name, rename.old, rename.new
        ));
    }
    if asset.is_materialized("incremental") {
        backfill(&brief.baseline.graph[rename.asset], rename, fix);
    }
    true
}

/// Edits the last select list, where the column's item and the list's end are the author's own text.
fn in_place(patch: &mut Patch, name: &Name, (present, absent): (&str, &str), keeps_both: bool) -> Option<()> {
    let items = final_items(&patch.code.sql, patch.code.dialect)?;
    let located = |patch: &Patch, word: &std::ops::Range<usize>| {
        patch.word(word.clone()).filter(|place| patch.tag_around(place.source.start).is_none())
    };
    let own = items.iter().find(|item| item.name.as_deref().is_some_and(|own| key(own) == name.key));
    if !keeps_both {
        let (own, place) = (own?, located(patch, &own?.last)?);
        match own.expression_end {
            Some(_) => patch.replace(&place, absent),
            None => patch.surround(&place, "", &format!(" as {absent}")),
        }
        return Some(());
    }
    let end = located(patch, &items.last()?.last)?;
    let (in_sql, in_source) = match own {
        // The source's own expression lies between the sign before it and its alias.
        Some(item) => {
            let (lead, last) =
                (located(patch, &item.lead)?, located(patch, item.expression_end.as_ref().unwrap_or(&item.last))?);
            let end =
                |range: &std::ops::Range<usize>| if item.expression_end.is_some() { range.start } else { range.end };
            let copied = patch
                .source()
                .get(lead.source.end..end(&last.source))
                .filter(|text| !text.contains("{%") && !text.contains("--"))?;
            (patch.code.sql[lead.sql.end..end(&last.sql)].trim().to_owned(), copied.trim().to_owned())
        }
        None if items.len() == 1 => (present.to_owned(), present.to_owned()),
        None => return None,
    };
    let line = patch.source()[..end.source.start].rsplit('\n').next().unwrap_or_default();
    let gap = if line.trim_start().to_lowercase().starts_with("select") {
        " ".to_owned()
    } else {
        format!("\n{}", &line[..line.len() - line.trim_start().len()])
    };
    patch.append(&end, format!(",\n{in_sql} as {absent}"), format!(",{gap}{in_source} as {absent}"));
    Some(())
}

/// dbt fills a new column only in new rows, and under some settings never adds it.
fn backfill(model: &Asset, rename: Rename<'_>, fix: &mut Fix) {
    let (Some(dialect), Some(table), Some(data_type)) =
        (model.dialect(), model.relations.first(), model.column(rename.old).and_then(|own| own.data_type.clone()))
    else {
        return fix.notes.push(format!(
            "{} is incremental and its column types are not known, so run it once with `--full-refresh`.",
            model.name
        ));
    };
    let change = Change::new(ChangeKind::AddColumn, &model.id, Some(rename.new), Some(&data_type));
    let job = crate::migrate::Job {
        change,
        dialect,
        table: table.clone(),
        data_type: None,
        conversion: None,
        is_widening: false,
        statement: None,
    };
    let (table, [old, new]) = (job.qualified(table), [rename.old, rename.new].map(|name| job.quoted(name)));
    let stages = fix.stages.entry(dialect).or_default();
    stages.expand.push(format!(
        "ALTER TABLE {table} ADD {}{new} {data_type};",
        if dialect == Dialect::MsSql { "" } else { "COLUMN " }
    ));
    stages.expand.push(format!("UPDATE {table} SET {new} = {old} WHERE {new} IS NULL;"));
    stages.rollback.push(format!("ALTER TABLE {table} DROP COLUMN {new};"));
    fix.notes.push(format!(
        "{} is incremental: run the expand file just before its first run with the edit, so that old rows have {}.",
        model.name, rename.new
    ));
}
