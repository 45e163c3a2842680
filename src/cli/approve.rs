//! `approve`, `reject`, `revoke` and `approver`.

use std::io::IsTerminal;

use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand};
use secrecy::{ExposeSecret, SecretString};

use super::{
    desk::Target,
    output::{print, tell},
};
use crate::{
    model::{Decision, Role},
    render::{one_line, terminal},
    service::Service,
};

#[derive(Args)]
pub struct Approve {
    #[command(flatten)]
    target: Target,
    /// The writes to approve, in place of a question about each
    #[arg(long, value_delimiter = ',', value_name = "ID,...")]
    items: Option<Vec<String>>,
}

#[derive(Args)]
pub struct Reject {
    #[command(flatten)]
    target: Target,
    /// What the agent is told
    #[arg(long)]
    reason: String,
}

#[derive(Subcommand)]
pub enum Approver {
    /// Enrol an approver; after the first, this takes an enrolled one's passphrase
    Add {
        /// The name that their decisions are recorded under
        name: String,
    },
    /// Remove an approver; this takes an enrolled one's passphrase
    Remove {
        /// From `approver list`
        name: String,
    },
    /// Name the approvers
    List,
}

fn answer(question: &str) -> Result<String> {
    tell(question);
    let line = std::io::stdin().lines().next().transpose()?;
    line.context("the input ended before this was answered; run this in a terminal")
}

/// Never echoed, and never taken from an argument or the environment, where an agent could read it.
pub fn passphrase(question: &str) -> Result<SecretString> {
    Ok(if std::io::stdin().is_terminal() {
        rpassword::prompt_password(question)?
    } else {
        answer(&format!("{question}\n"))?
    }
    .into())
}

impl Approve {
    pub async fn run(self, service: &Service) -> Result<bool> {
        let (desk, id) = (self.target.desk(service).await?, self.target.plan.trim());
        let plan = desk.plan(id).await?;
        tell(&terminal::plan(id, &plan, |file| file.role != Role::Doc));
        let mut items = self.items.clone().unwrap_or_default();
        for write in
            plan.writes.iter().filter(|write| self.items.as_ref().is_none_or(|chosen| chosen.contains(&write.id)))
        {
            tell(&terminal::write(write));
            if self.items.is_none()
                && ["y", "yes"].contains(
                    &answer(&format!("\nApprove {}? [y/N] ", one_line(&write.target)))?.trim().to_lowercase().as_str(),
                )
            {
                items.push(write.id.clone());
            }
        }
        if items.is_empty() {
            tell("Nothing was approved.\n");
            return Ok(false);
        }
        let approved = items.join(", ");
        let (approver, token) = desk.decide(id, Decision::Approve(items)).await?;
        let Some(token) = token else {
            tell(&format!("{} approved {approved}. The agent can call again.\n", one_line(&approver)));
            return Ok(true);
        };
        let minutes = service.settings.approvals.lifetime_seconds.div_ceil(60);
        tell(&format!("{approver} approved {approved}. Give the agent this token, which lasts {minutes} minutes:\n"));
        print(&format!("{}\n", token.expose_secret())).map(|()| true)
    }
}

impl Reject {
    pub async fn run(self, service: &Service) -> Result<bool> {
        let (approver, _) =
            self.target.desk(service).await?.decide(&self.target.plan, Decision::Reject(self.reason)).await?;
        tell(&format!(
            "{} rejected the plan. Nothing more of it is written until they revoke that.\n",
            one_line(&approver)
        ));
        Ok(true)
    }
}

pub async fn revoke(target: &Target, service: &Service) -> Result<bool> {
    target.desk(service).await?.decide(&target.plan, Decision::Revoke).await?;
    tell("The decision is taken back. What has been written already stays.\n");
    Ok(true)
}

impl Approver {
    pub async fn run(self, service: &Service) -> Result<bool> {
        let enrolled = service.approvers().await?;
        let vouch = || passphrase("An enrolled approver's passphrase: ");
        match self {
            Self::List => print(&enrolled.iter().map(|name| format!("{name}\n")).collect::<String>())?,
            Self::Remove { name } => {
                service.dismiss(&name, &vouch()?).await?;
                tell(&format!("{} can no longer approve.\n", one_line(&name)));
            }
            Self::Add { name } => {
                let sponsor = (!enrolled.is_empty()).then(vouch).transpose()?;
                let chosen = passphrase(&format!("A new passphrase for {}: ", one_line(&name)))?;
                if passphrase("The same again: ")?.expose_secret() != chosen.expose_secret() {
                    bail!("the two passphrases differ, so nobody was enrolled");
                }
                service.enrol(&name, &chosen, sponsor.as_ref()).await?;
                tell(&format!("{name} can now approve. Keep the passphrase from your agent.\n"));
            }
        }
        Ok(true)
    }
}
