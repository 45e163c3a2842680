//! The command line: it parses, runs one use case, and prints.

mod approve;
mod audit;
mod backtest;
mod check;
mod desk;
mod doctor;
mod gate;
mod hook;
mod init;
mod keys;
mod output;
mod review;
mod rules;
mod serve;
mod status;
mod trace;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};

use self::output::{complain, warn};
use crate::{
    config::Flags,
    model::{Dialect, decode},
    service::Service,
};

/// Says what a schema change breaks, writes the migration, and ships it only once a person approves.
#[derive(Parser)]
#[command(
    name = "shearpin",
    version,
    after_help = "Exit status: 0 passes, 1 is blocked, 2 is a usage or set-up error."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    project: Project,
}

#[derive(Args)]
#[command(next_help_heading = "Project and sources")]
struct Project {
    /// The project's root; sources and files are found from it
    #[arg(short = 'C', global = true, value_name = "DIR")]
    root: Option<PathBuf>,
    /// A dbt project, or the folder of its manifest.json and catalog.json
    #[arg(long, global = true, value_name = "DIR")]
    dbt: Vec<String>,
    /// DataHub's GMS [env: DATAHUB_GMS_URL, with DATAHUB_GMS_TOKEN]
    #[arg(long, global = true, value_name = "URL")]
    datahub: Option<String>,
    /// A DataHub export, read with no server
    #[arg(long, global = true, value_name = "FILE")]
    metadata: Vec<PathBuf>,
    /// Migration history, views, procedures and scripts
    #[arg(long, global = true, value_name = "DIR")]
    sql: Vec<PathBuf>,
    /// postgres, mysql, snowflake, bigquery, redshift, databricks, mssql or duckdb
    #[arg(long, global = true)]
    dialect: Option<Dialect>,
    /// Settings to use, and trust, in place of the project's shearpin.toml
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where plans, approvals and the audit record are kept [env: SHEARPIN_STATE]
    #[arg(long, global = true, value_name = "DIR|postgres://...")]
    state: Option<String>,
}

#[derive(Subcommand)]
enum Command {
    /// Run the MCP server, on stdio unless --http is given
    Serve(serve::Serve),
    /// Find the project's sources, and write shearpin.toml and a GitHub workflow
    Init(init::Init),
    /// Judge a change
    Check(check::Check),
    /// Judge a change, and print its migration and the writes that it proposes
    Plan(check::Plan),
    /// Judge a pull request, and give it its status, its comment and its fix
    Gate(gate::Gate),
    /// Judge past commits, and show those that would have been blocked
    Backtest(backtest::Backtest),
    /// Show what reads a table or a column, and where
    Trace(trace::Trace),
    /// Open the review page, to read changes and approve their writes
    Review(review::Review),
    /// Show a plan to a person, and print a token for what they approve
    Approve(approve::Approve),
    /// Reject a plan, with a reason that the agent is shown
    Reject(approve::Reject),
    /// Take back your approval or rejection of a plan
    Revoke(desk::Target),
    /// Make, list or revoke the API keys of a team server
    #[command(subcommand)]
    Key(keys::Key),
    /// Enrol, list or remove the people who may approve
    #[command(subcommand)]
    Approver(approve::Approver),
    /// List the changes in flight, and the consumers that have still to move
    Status(status::Status),
    /// Print the record of one plan, or of all
    Audit(audit::Audit),
    /// Test each connection and bind every model
    Doctor(doctor::Doctor),
    /// Judge an agent's edits; this is the command for a Claude Code or Cursor hook
    Hook(hook::Hook),
    /// List the rules, as Markdown
    Rules,
    /// Print the script that completes commands in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Every command with its options.
pub fn command() -> clap::Command {
    Cli::command()
}

fn completions(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "shearpin", &mut script);
    decode(script)
}

/// Windows gives the first thread only one mebibyte.
const STACK: usize = 8 << 20;
const BLOCKED: u8 = 1;
const MISUSED: u8 = 2;

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    output::start_log(matches!(&cli.command, Command::Serve(serve) if matches!(serve.log, output::TextOrJson::Json)));
    let work = || {
        let runtime = tokio::runtime::Builder::new_multi_thread().thread_stack_size(STACK).enable_all().build()?;
        let outcome = runtime.block_on(run(cli));
        runtime.shutdown_background();
        outcome
    };
    let thread = std::thread::Builder::new().stack_size(STACK).spawn(work).map_err(anyhow::Error::from);
    match thread
        .and_then(|thread| thread.join().unwrap_or_else(|_| Err(anyhow::anyhow!("it stopped on a fault of its own"))))
    {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(BLOCKED),
        Err(error) => {
            complain(&format!("{error:#}"));
            ExitCode::from(MISUSED)
        }
    }
}

/// Says whether it passed.
async fn run(Cli { command, project }: Cli) -> Result<bool> {
    let Project { root, dbt, datahub, metadata, sql, dialect, config, state } = project;
    let flags = Flags { root, state, config, datahub, dbt, metadata, sql, dialect };
    let base = match &command {
        Command::Init(init) => return init.run(&flags),
        Command::Rules => return output::print(&rules::reference()).map(|()| true),
        Command::Completions { shell } => return output::print(&completions(*shell)).map(|()| true),
        Command::Check(check::Check { proposal, .. }) | Command::Plan(check::Plan { proposal, .. }) => {
            proposal.base.as_deref()
        }
        _ => None,
    };
    let service = Service::open(&flags, base)?;
    if !matches!(command, Command::Doctor(_) | Command::Gate(_)) {
        service.warnings.iter().for_each(|warning| warn(warning));
    }
    let command = match command {
        Command::Serve(serve) => return serve.run(service).await,
        Command::Review(review) => return review.run(service).await,
        other => other,
    };
    // The process is about to end, and freeing a large project takes as long as answering.
    let service = &*Box::leak(Box::new(service));
    match command {
        Command::Check(check) => check.run(service).await,
        Command::Plan(plan) => plan.run(service).await,
        Command::Backtest(backtest) => backtest.run(service).await,
        Command::Trace(trace) => trace.run(service).await,
        Command::Approve(approve) => approve.run(service).await,
        Command::Reject(reject) => reject.run(service).await,
        Command::Revoke(target) => approve::revoke(&target, service).await,
        Command::Key(key) => key.run(service).await,
        Command::Approver(approver) => approver.run(service).await,
        Command::Status(status) => status.run(service).await,
        Command::Audit(audit) => audit.run(service).await,
        Command::Doctor(doctor) => doctor.run(service).await,
        Command::Hook(hook) => hook.run(service).await,
        Command::Gate(gate) => gate.run(service).await,
        Command::Init(_) | Command::Rules | Command::Completions { .. } | Command::Serve(_) | Command::Review(_) => {
            Ok(true)
        }
    }
}
