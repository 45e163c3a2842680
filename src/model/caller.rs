//! Who is calling a team server, and what they may do there.

use serde::{Deserialize, Serialize};

use super::{matches_pattern, named};

named! {
    /// Least first.
    pub enum Rank {
        Requester = "requester",
        Approver = "approver",
        Admin = "admin",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    pub role: Rank,
    /// `owner/name`, with `*` for any text.
    pub repositories: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Caller {
    /// The person, also where their agent holds the credential.
    pub name: String,
    pub grants: Vec<Grant>,
    /// The credential is one that is given to agents, so it can never approve.
    pub is_agent: bool,
}

impl Caller {
    /// A person with one role.
    pub fn person(name: &str, role: Rank, repositories: Vec<String>) -> Self {
        Self { name: name.to_owned(), grants: vec![Grant { role, repositories }], is_agent: false }
    }

    /// `repository` is empty for a project that has none, which only `*` covers.
    pub fn holds(&self, role: Rank, repository: &str) -> bool {
        let covers = |grant: &Grant| grant.repositories.iter().any(|pattern| matches_pattern(pattern, repository));
        (role == Rank::Requester || !self.is_agent)
            && self.grants.iter().any(|grant| grant.role >= role && covers(grant))
    }
}

named! {
    /// Where a person gave their decision.
    pub enum Channel {
        Terminal = "terminal",
        Prompt = "confirmation prompt",
        GitHub = "GitHub",
        Server = "server",
        Page = "review page",
        Slack = "Slack",
    }
}

/// What a person says of a plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Decision {
    /// These writes, by id.
    Approve(Vec<String>),
    /// With the reason, which the agent is shown.
    Reject(String),
    /// Takes back their earlier decisions; an admin's takes back everyone's.
    Revoke,
}

/// A caller may not do this. It is no fault of the server's, and no retry will help.
#[derive(Debug, thiserror::Error)]
pub enum Denial {
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    Invalid(String),
    #[error("there is no plan with that id here; make one with generate_migration or `shearpin plan`")]
    NoSuchPlan,
}
