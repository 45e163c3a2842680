//! `check` and `plan`.

use std::{io::Read, path::PathBuf};

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};

use super::output::{TextOrJson, print, print_json, progress};
use crate::{
    model::{Framework, Input, Role, Script, Strategy, decode},
    render::{markdown, page::Page, sarif, terminal},
    service::{Service, offer},
    tree::{Git, read_text},
};

#[derive(Args)]
pub struct Proposal {
    /// Migration files, or - for standard input
    #[arg(value_name = "FILE.sql", conflicts_with = "base")]
    files: Vec<PathBuf>,
    /// Take the working tree's migrations and dbt edits since this git ref
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// Take this GitHub pull request, and the sources and policy of its base branch
    #[arg(long, value_name = "N", conflicts_with_all = ["files", "base"])]
    pr: Option<u64>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Markdown,
    Sarif,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub proposal: Proposal,
    /// How to print it
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Args)]
pub struct Plan {
    #[command(flatten)]
    pub proposal: Proposal,
    /// direct or expand_contract; chosen from the impact by default
    #[arg(long)]
    strategy: Option<Strategy>,
    /// flyway, schemachange, prisma, goose, dbmate, golang-migrate, diesel or sqlx
    #[arg(long)]
    framework: Option<Framework>,
    /// Plan the end of this plan's change: resolve its incident, and take our marks off
    #[arg(long, value_name = "PLAN", conflicts_with_all = ["files", "base", "pr", "write"])]
    close: Option<String>,
    /// The change that is closed has been given up
    #[arg(long, requires = "close")]
    withdrawn: bool,
    /// Put the plan's files in the working tree
    #[arg(long)]
    write: bool,
    /// How to print it
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

impl Proposal {
    fn input(self, service: &Service) -> Result<Input> {
        if let Some(base) = self.base {
            return Ok(Input::Base(base));
        }
        if let Some(number) = self.pr {
            return Ok(Input::PullRequest { number, head: None });
        }
        if self.files.is_empty() {
            bail!(
                "name the migration files to judge, or - for standard input, or a git ref with --base, or a pull request with --pr"
            );
        }
        let scripts = self.files.iter().map(|file| {
            if file.as_os_str() == "-" {
                let mut bytes = Vec::new();
                std::io::stdin().read_to_end(&mut bytes).context("standard input cannot be read")?;
                let sql = decode(bytes);
                // The command before the pipe may have failed.
                if sql.trim().is_empty() {
                    bail!("standard input is empty, so there is nothing to judge");
                }
                return Ok(Script { file: None, sql });
            }
            let path = service.settings.root.join(file);
            if path.is_dir() {
                bail!(
                    "{} is a folder; name the migration files in it, or use --base to take the new ones",
                    path.display()
                );
            }
            Ok(Script { sql: read_text(&path)?, file: Some(service.settings.shown(&path)) })
        });
        Ok(Input::Sql { scripts: scripts.collect::<Result<_>>()?, dialect: None })
    }
}

impl Check {
    pub async fn run(self, service: &Service) -> Result<bool> {
        let report = service.score(&self.proposal.input(service)?, &progress).await?.report;
        match self.format {
            Format::Text => print(&terminal::check(&report)),
            Format::Json => print_json(&Page::whole(&report, true)),
            Format::Markdown => print(&markdown::report(&report)),
            Format::Sarif => print_json(&sarif::log(
                &report,
                &Git::around(&service.settings.root).map(|git| git.prefix).unwrap_or_default(),
            )),
        }?;
        Ok(report.passes)
    }
}

impl Plan {
    /// A plan is the answer to a blocked change, so making one is a success whatever the verdict.
    pub async fn run(self, service: &Service) -> Result<bool> {
        let door = "the command line";
        let planned = match &self.close {
            Some(plan_id) => service.close(plan_id, self.withdrawn, door, &progress).await?,
            None => {
                service
                    .plan(self.proposal.input(service)?, (self.strategy, self.framework), None, door, &progress)
                    .await?
            }
        };
        if self.write {
            service.write_files(&planned).await?;
        }
        if matches!(self.format, TextOrJson::Json) {
            return print_json(&offer(&planned.id, &planned.plan, usize::MAX)).map(|()| true);
        }
        let plan = terminal::plan(&planned.id, &planned.plan, |file| !self.write && file.role < Role::Config);
        if self.close.is_some() {
            return print(&plan).map(|()| true);
        }
        let next = if self.write {
            "The files are in the tree. Nothing else was written."
        } else {
            "Nothing was written; --write puts the files in the tree."
        };
        print(&format!("{}\n{plan}\n{next}\n", terminal::check(&planned.report))).map(|()| true)
    }
}
