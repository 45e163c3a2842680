//! Finds a project's sources, and writes the settings and the workflow that go with them.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail};

use crate::{
    catalog::{PROJECT_FILE, ProjectFile},
    config::{FILE_NAME, Flags, datahub_url},
    model::*,
    sql::ddl,
    tree::{Git, files_under, read_text, write_within},
};

const WORKFLOW: &str = ".github/workflows/shearpin.yml";

/// What was written, and what the person has still to do.
pub struct Started {
    pub root: PathBuf,
    pub written: Vec<String>,
    pub notes: Vec<String>,
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn list<'a>(items: impl IntoIterator<Item = &'a String>) -> String {
    format!("[{}]", items.into_iter().map(|item| quoted(item)).collect::<Vec<_>>().join(", "))
}

/// `action` is where the workflow finds Shearpin, as `owner/repository@ref`. No file that exists is touched.
pub fn init(flags: &Flags, action: Option<&str>, approvers: &[String]) -> Result<Started> {
    if action.is_some_and(|action| {
        !action.contains('@') || !action.chars().all(|c| c.is_ascii_alphanumeric() || "-_./@".contains(c))
    }) {
        bail!("--action takes the repository that holds Shearpin, as `owner/repository@ref`");
    }
    let root = flags.root()?;
    let (git, mut started) =
        (Git::around(&root), Started { root: root.clone(), written: Vec::new(), notes: Vec::new() });
    let settings = settings(&root, flags, approvers, &mut started.notes)?;
    started.write(&root, FILE_NAME, &settings)?;
    let Some(git) = git else {
        started.notes.push("This is no git repository, so no workflow was written.".into());
        return Ok(started);
    };
    let own = format!("{}/shearpin@main", git.github_owner().as_deref().unwrap_or("your-organisation"));
    let template = include_str!("../../examples/workflow.yml");
    let project = serde_json::json!(if git.prefix.is_empty() { "." } else { &git.prefix });
    let workflow = template
        .replace("your-organisation/shearpin@main", action.unwrap_or(&own))
        .replace("project: \".\"", &format!("project: {project}"));
    if started.write(&git.top, WORKFLOW, &workflow)? && action.is_none() {
        started.notes.push(format!("The workflow runs {own}. Put a copy of Shearpin there, or change that line."));
    }
    if approvers.is_empty() {
        started
            .notes
            .push(format!("Name the `approvers` in {FILE_NAME}; until then nobody can accept an intended break."));
    }
    Ok(started)
}

impl Started {
    fn write(&mut self, folder: &Path, path: &str, content: &str) -> Result<bool> {
        if folder.join(path).exists() {
            self.notes.push(format!("{path} exists, and was left as it is."));
            return Ok(false);
        }
        write_within(folder, path, content)?;
        self.written.push(path.to_owned());
        Ok(true)
    }
}

fn settings(root: &Path, flags: &Flags, approvers: &[String], notes: &mut Vec<String>) -> Result<String> {
    let relative = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_string_lossy().replace('\\', "/");
    let named =
        |folder: &str| Some(folder.trim_end_matches('/')).filter(|own| !own.is_empty()).unwrap_or(".").to_owned();
    let paths: Vec<_> = files_under(root)?.iter().map(|path| relative(path)).collect();
    let read = |path: &str| read_text(&root.join(path)).unwrap_or_default();
    let mut projects: Vec<_> = paths.iter().filter_map(|path| path.strip_suffix(PROJECT_FILE)).collect();
    projects.sort_unstable();
    projects.dedup_by(|inner, outer| inner.starts_with(*outer));
    let files: Vec<_> = projects
        .iter()
        .map(|folder| (folder, ProjectFile::parse(&read(&format!("{folder}{PROJECT_FILE}"))).ok()))
        .collect();
    let is_dbts = |path: &str| {
        files.iter().any(|(folder, file)| {
            path.strip_prefix(**folder).zip(file.as_ref()).is_some_and(|(path, file)| file.reads(path))
        })
    };
    let scripts =
        paths.iter().filter(|path| SqlFile::of(path).is_some() && !is_dbts(path) && !path.starts_with(PLANS_FOLDER));
    let scripts: Vec<_> = scripts.map(|path| (path, read(path))).collect();
    let migrations: Vec<_> =
        scripts.iter().filter_map(|(path, text)| Some((Layout::of_file(path, text, None)?, path, text))).collect();

    let given = |paths: &[PathBuf]| paths.iter().map(|path| relative(path)).collect::<BTreeSet<_>>();
    let dbt: BTreeSet<_> = projects.iter().map(|folder| named(folder)).chain(flags.dbt.iter().cloned()).collect();
    let sql: BTreeSet<_> =
        migrations.iter().map(|(layout, path, _)| named(layout.folder_of(path))).chain(given(&flags.sql)).collect();
    let mut lines = vec!["[sources]".to_owned()];
    let sources = [("dbt", &dbt), ("sql", &sql), ("metadata", &given(&flags.metadata))];
    lines.extend(
        sources.iter().filter(|(_, paths)| !paths.is_empty()).map(|(key, paths)| format!("{key} = {}", list(*paths))),
    );
    if lines.len() == 1 {
        notes.push(format!("No dbt project and no migrations were found. Name your sources in {FILE_NAME}."));
    }
    if let Some(dialect) =
        flags.dialect.or_else(|| (!sql.is_empty()).then(|| likeliest_dialect(migrations.iter().map(|own| own.2))))
    {
        lines.push(format!("dialect = {}", quoted(dialect.as_str())));
        notes.extend(
            flags
                .dialect
                .is_none()
                .then(|| format!("The migrations look like {dialect}. If that is wrong, change `dialect`.")),
        );
    }
    lines.extend(
        migrations
            .last()
            .map(|(layout, ..)| format!("\n[migrations]\nframework = {}", quoted(layout.framework.as_str()))),
    );
    lines.extend(datahub_url(flags)?.map(|url| format!("\n[datahub]\nurl = {}", quoted(&url))));
    lines.push(format!(
        "\n[github]\n# Who may comment `/shearpin accept REASON`, and approve a plan.\napprovers = {}",
        list(approvers)
    ));
    lines.push(
        "\n[policy]\n# Written with nobody asked: the fix pull request, and the blocked or approved tag in DataHub."
            .into(),
    );
    lines.push("pre_approved = [\"pull_request\", \"tag\"]\n".into());
    Ok(lines.join("\n"))
}

/// The dialect whose habits show most, and among equals the one that leaves the least unread. With none, PostgreSQL.
fn likeliest_dialect<'t>(texts: impl Iterator<Item = &'t String> + Clone) -> Dialect {
    const HABITS: &[(Dialect, &[&str])] = &[
        (
            Dialect::Postgres,
            &["jsonb", "timestamptz", "serial ", "plpgsql", "create extension", " uuid", "concurrently", "bytea"],
        ),
        (Dialect::MySql, &["`", "auto_increment", "engine=", " unsigned", "utf8mb4", "longtext", "tinyint("]),
        (Dialect::MsSql, &["[dbo]", "nvarchar", "\ngo\n", "uniqueidentifier", "datetime2", "identity("]),
        (
            Dialect::Snowflake,
            &["timestamp_ntz", "timestamp_ltz", " variant", "create stage", " number(", " transient "],
        ),
        (Dialect::BigQuery, &[" int64", " float64", " options(", "bignumeric"]),
        (Dialect::Redshift, &["distkey", "sortkey", "diststyle", " encode ", "no schema binding"]),
        (Dialect::Databricks, &["using delta", "tblproperties", "partitioned by"]),
        (Dialect::DuckDb, &["hugeint", "read_parquet", "read_csv", "create macro"]),
    ];
    let lines = texts.clone().flat_map(|text| text.lines()).filter_map(|line| line.split("--").next());
    let code: String = lines.flat_map(|line| [line.to_ascii_lowercase(), "\n".into()]).collect();
    let shown =
        HABITS.iter().map(|(dialect, habits)| (*dialect, habits.iter().filter(|habit| code.contains(*habit)).count()));
    let shown: Vec<_> = shown.collect();
    let most = shown.iter().map(|(_, count)| *count).max().unwrap_or_default().max(1);
    let unread = |dialect: &Dialect| {
        let operations = texts.clone().flat_map(|text| ddl::read(text, Some(*dialect), None, None).operations);
        operations.filter(|read| matches!(read.operation, ddl::Operation::Unread(_))).count()
    };
    let equals = shown.into_iter().filter(|(_, count)| *count == most).map(|(dialect, _)| dialect);
    equals.min_by_key(unread).unwrap_or(Dialect::Postgres)
}
