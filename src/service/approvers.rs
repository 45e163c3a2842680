//! The people who may approve with a passphrase.

use anyhow::Result;
use secrecy::SecretString;

use super::Service;
use crate::{config::first_approver, model::Denial};

impl Service {
    pub async fn approvers(&self) -> Result<Vec<String>> {
        self.gate().await?.approver_names().await
    }

    /// Enrols whom the client's settings name, if nobody is enrolled. After that it takes an approver to vouch.
    pub async fn enrol_from_settings(&self) -> Result<()> {
        let Some((name, passphrase)) = first_approver() else { return Ok(()) };
        if !self.approvers().await?.is_empty() {
            return Ok(());
        }
        match self.enrol(&name, &passphrase, None).await {
            // A client may start two servers at once.
            Err(error) if self.approvers().await?.is_empty() => {
                Err(Denial::Invalid(format!("the passphrase in the client's settings was not enrolled: {error}"))
                    .into())
            }
            _ => Ok(()),
        }
    }

    /// `sponsor` is an enrolled approver's passphrase, which all but the first need.
    pub async fn enrol(&self, name: &str, passphrase: &SecretString, sponsor: Option<&SecretString>) -> Result<()> {
        let gate = self.gate().await?;
        let sponsor = match sponsor {
            Some(passphrase) => Some(gate.identify(passphrase, "").await?),
            None => None,
        };
        gate.enrol(name, passphrase, sponsor.as_ref()).await
    }

    pub async fn dismiss(&self, name: &str, passphrase: &SecretString) -> Result<()> {
        let gate = self.gate().await?;
        gate.dismiss(name, &gate.identify(passphrase, "").await?).await
    }
}
