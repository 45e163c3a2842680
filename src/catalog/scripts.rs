//! A folder of SQL as a source: its migrations replayed, and its views, routines and scripts as consumers.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Error, Result};
use rayon::prelude::*;

use super::{Earlier, Part};
use crate::{
    config::Settings,
    model::*,
    sql::{Database, ddl, ddl::Operation},
    tree::{files_under, read_text},
};

/// The folder's files, in the order that they are applied, as they were before the proposal.
pub fn files(folder: &Path, settings: &Settings, earlier: &Earlier) -> Result<Vec<(SqlFile, String, PathBuf)>> {
    let inside = settings.shown(folder);
    let deleted =
        earlier.keys().filter(|path| Path::new(path).starts_with(&inside)).map(|path| settings.root.join(path));
    let mut files: Vec<_> = files_under(folder)?
        .into_par_iter()
        .chain(deleted.collect::<Vec<_>>())
        .filter_map(|path| {
            let shown = settings.shown(&path);
            let kind =
                SqlFile::of(&shown).filter(|kind| *kind != SqlFile::Down && earlier.get(&shown) != Some(&None))?;
            Some((kind, shown, path))
        })
        .collect();
    files.par_sort();
    files.dedup_by(|a, b| a.1 == b.1);
    Ok(files)
}

pub fn load(files: &[(SqlFile, String, PathBuf)], settings: &Settings, earlier: &Earlier) -> Result<Part> {
    let dialect = settings
        .dialect
        .context("--sql needs the folder's dialect: pass --dialect, or set `dialect` under [sources]")?;
    let read = files.par_iter().map(|(_, shown, path)| {
        let text = earlier.get(shown).cloned().flatten().map_or_else(|| read_text(path), Ok)?;
        let migration = ddl::read(&text, Some(dialect), Some(shown), None);
        migration.check_names().map_err(Error::msg)?;
        Ok((migration, text))
    });
    let read: Vec<_> = read.collect::<Result<_>>()?;

    let mut database = Database::new(Some(dialect), true);
    let (mut scripts, mut part) = (Vec::new(), Part::default());
    let holes = holes(files);
    for (place, ((kind, shown, _), (migration, text))) in files.iter().zip(read).enumerate() {
        if holes.contains(&place) {
            database.doubt(None);
        }
        let is_loose = *kind == SqlFile::Loose;
        let made = migration.operations.iter().filter_map(|read| match &read.operation {
            Operation::CreateTable(table) => Some(&table.name),
            _ => None,
        });
        let made: BTreeSet<_> = made.collect();
        for read in &migration.operations {
            if matches!(read.operation, Operation::Unread(_))
                || (!is_loose && matches!(read.operation, Operation::UnknownCall(_)))
            {
                database.doubt(migration.statements.get(read.statement).map(String::as_str));
            }
            match &read.operation {
                // A clean-up script that lies beside the tables has not been run.
                Operation::DropRelation { name, .. } if is_loose && !made.contains(name) => {}
                Operation::Needs(..) if is_loose => {}
                Operation::Unread(reason) => {
                    part.notes.push(Gap::new(GapKind::UnreadSql, reason).at(read.location.clone()))
                }
                _ => database.apply(read),
            }
        }
        part.contents.push((sha256(text.trim()), shown.clone()));
        if is_loose {
            scripts.extend(script(shown, text, &migration, dialect));
        }
    }
    if has_foreign_migration(files) {
        database.doubt(None);
    }
    part.assets = database.assets().into_iter().chain(scripts).map(Arc::new).collect();
    Ok(part)
}

/// The places of the migrations that follow a missing one, where versions otherwise count up by one.
fn holes(files: &[(SqlFile, String, PathBuf)]) -> Vec<usize> {
    let step = |pair: &[(SqlFile, String, PathBuf)]| match (&pair[0].0, &pair[1].0) {
        (SqlFile::Versioned(earlier), SqlFile::Versioned(later)) => later.first()?.checked_sub(*earlier.first()?),
        _ => None,
    };
    let steps: Vec<_> = files.windows(2).map_while(step).collect();
    let counts_up = steps.iter().filter(|&&step| step == 1).count() * 2 >= steps.len();
    (1..).zip(steps).filter(|(_, step)| counts_up && *step > 1).map(|(place, _)| place).collect()
}

/// Whether a migration in another language lies beside those in SQL.
fn has_foreign_migration(files: &[(SqlFile, String, PathBuf)]) -> bool {
    let versioned = files.iter().filter(|(kind, ..)| *kind != SqlFile::Loose);
    let folders: BTreeSet<_> = versioned.filter_map(|(.., path)| path.parent()).collect();
    let mut beside = folders.into_iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
    beside.any(|entry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        SqlFile::of(&name).is_none()
            && name.trim_start_matches('V').starts_with(|c: char| c.is_ascii_digit())
            && read_text(&entry.path())
                .is_ok_and(|text| foreign_migration(&format!("migrations/{name}"), &text).is_some())
    })
}

/// A file that is no migration, and that reads or writes rows or does something unknown, may be run again.
pub fn script(path: &str, sql: String, migration: &ddl::Migration, dialect: Dialect) -> Option<Asset> {
    let operations = || migration.operations.iter().map(|read| &read.operation);
    let runs = operations()
        .any(|operation| matches!(operation, Operation::Data | Operation::Unread(_) | Operation::UnknownCall(_)));
    let sql = match operations().any(|operation| matches!(operation, Operation::Define(_))) {
        // What it defines is a consumer in its own right, so only its other statements are kept, on their lines.
        true => {
            let (mut kept, mut line) = (String::new(), 1);
            let mut reads: Vec<_> =
                migration.operations.iter().filter(|read| matches!(read.operation, Operation::Data)).collect();
            // A block is one statement, however many operations it holds.
            reads.dedup_by_key(|read| read.statement);
            for read in reads {
                let (gap, statement) = (
                    (read.location.line.unwrap_or(1) as usize).saturating_sub(line),
                    &migration.statements[read.statement],
                );
                kept.extend([&"\n".repeat(gap), statement, ";"]);
                line += gap + statement.matches('\n').count();
            }
            kept
        }
        false => sql,
    };
    let code =
        Code { sql, dialect: Some(dialect), kind: CodeKind::Script, file: Some(path.to_owned()), ..Code::default() };
    (runs
        && migration.statements.len()
            > usize::from(operations().any(|operation| matches!(operation, Operation::Define(_)))))
    .then(|| Asset {
        id: path.to_owned(),
        name: path.to_owned(),
        nicknames: vec![RelationName(vec![path.to_owned()])],
        kind: AssetKind::Script,
        platform: Some(dialect.as_str().to_owned()),
        code: Some(Arc::new(code)),
        file: Some(path.to_owned()),
        is_from_ddl: true,
        ..Asset::default()
    })
}
