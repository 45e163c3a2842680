use anyhow::Result;
use clap::Subcommand;
use secrecy::ExposeSecret;

use super::output::{print, tell};
use crate::{
    model::{Grant, Rank},
    render::one_line,
    service::Service,
};

#[derive(Subcommand)]
pub enum Key {
    /// Make a key, and print it once
    Add {
        /// The person who holds it, or whose agent does
        name: String,
        /// requester, which is for agents and CI; approver; or admin
        #[arg(long, default_value = "requester")]
        role: Rank,
        /// A repository that the role holds in, with * for any text
        #[arg(long, value_name = "OWNER/NAME", default_value = "*")]
        repository: Vec<String>,
    },
    /// List the keys, with their ids
    List,
    /// End a key, on every replica at once
    Revoke {
        /// From `key list`
        id: String,
    },
}

impl Key {
    pub async fn run(self, service: &Service) -> Result<bool> {
        match self {
            Self::Add { name, role, repository } => {
                let (key, secret) = service.add_key(&name, &Grant { role, repositories: repository }).await?;
                tell(&format!("This is key {}, with the role {role}. It cannot be shown again:\n", key.id));
                print(&format!("{}\n", secret.expose_secret()))?;
            }
            Self::List => {
                for key in service.keys().await? {
                    let role = if key.is_revoked { "revoked" } else { key.grant.role.as_str() };
                    print(&format!(
                        "{}  {role:9}  {}  {}\n",
                        key.id,
                        key.name,
                        one_line(&key.grant.repositories.join(" "))
                    ))?;
                }
            }
            Self::Revoke { id } => service.revoke_key(&id).await?,
        }
        Ok(true)
    }
}
