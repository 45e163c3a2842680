//! `shearpin.toml`. An unknown key is an error, since a misspelt policy would otherwise be silently off.

use std::{collections::BTreeMap, num::NonZeroU32};

use anyhow::{Result, anyhow, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    judge::RULES,
    model::{Dialect, Framework, Policy, Rank, Verdict, nearest},
};

pub const FILE_NAME: &str = "shearpin.toml";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub sources: Sources,
    pub migrations: Migrations,
    pub datahub: DataHub,
    pub github: GitHub,
    pub slack: Slack,
    pub approvals: Approvals,
    pub policy: Policy,
    pub server: Server,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sources {
    /// dbt projects, folders of their artifacts, or URLs of production's. As `--dbt`.
    pub dbt: Vec<String>,
    /// DataHub exports, read with no server. As `--metadata`.
    pub metadata: Vec<String>,
    /// Folders of migrations, views, procedures and scripts. As `--sql`.
    pub sql: Vec<String>,
    /// The dialect of those folders, and of SQL that names none. As `--dialect`.
    pub dialect: Option<Dialect>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Migrations {
    /// The tool that files are laid out for. With none, they are plain SQL.
    pub framework: Option<Framework>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DataHub {
    /// Its GMS. As `--datahub`.
    pub url: Option<String>,
    /// The one that local assets belong to.
    pub environment: String,
    /// For all the reads of one call, retries included.
    pub budget_seconds: u32,
    /// How local names differ from the catalog's.
    pub rewrites: Vec<Rewrite>,
}

impl Default for DataHub {
    fn default() -> Self {
        // Claude Desktop has been seen to give up on a call after 60 seconds.
        Self { url: None, environment: "PROD".into(), budget_seconds: 50, rewrites: Vec::new() }
    }
}

/// Turns a local name into the catalog's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rewrite {
    /// A local name, as `platform:database.schema`, where any part may be left out.
    pub from: String,
    /// The catalog's name, in the same form.
    pub to: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GitHub {
    /// `owner/name`. As `GITHUB_REPOSITORY`.
    pub repository: Option<String>,
    /// Where a fix goes, if the proposal is on no branch; the default branch otherwise.
    pub base: Option<String>,
    /// The logins, or the numeric ids, of those who may accept a break and approve a plan on a pull request.
    pub approvers: Vec<String>,
    /// The login or `organisation/team` of each owner whose name in the catalog is neither.
    pub reviewers: BTreeMap<String, String>,
    /// An analysis that takes longer fails its pull request.
    pub time_limit_seconds: u32,
}

impl Default for GitHub {
    fn default() -> Self {
        Self {
            repository: None,
            base: None,
            approvers: Vec::new(),
            reviewers: BTreeMap::new(),
            time_limit_seconds: 300,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Slack {
    /// The id of the channel that approval requests go to.
    pub channel: Option<String>,
    /// For an owner in the catalog, the id of the member or channel that is asked about their assets.
    pub owners: BTreeMap<String, String>,
    /// For each member id whose buttons count, the name that the person has everywhere else.
    pub approvers: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Approvals {
    /// How long an approval counts.
    pub lifetime_seconds: u32,
    /// How long a write whose reply was lost is looked for before it is sent again.
    pub settle_seconds: u32,
    /// How many different people must approve each write.
    pub required: NonZeroU32,
    /// An owner of each critical consumer that is hurt must be among them.
    pub by_owners: bool,
    /// The people who speak for an owner that is a team. Those under `*` speak for any, and for an asset with none.
    pub owners: BTreeMap<String, Vec<String>>,
    /// The confirmation prompt of a signed-in client counts, though its user is the one who asked.
    pub remote_prompt: bool,
}

impl Default for Approvals {
    fn default() -> Self {
        Self {
            lifetime_seconds: 3600,
            settle_seconds: 60,
            required: NonZeroU32::MIN,
            by_owners: false,
            owners: BTreeMap::new(),
            remote_prompt: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    /// Its address as callers see it. As `SHEARPIN_URL`.
    pub url: Option<String>,
    /// For each caller, on each replica.
    pub requests_per_minute: u32,
    /// For each caller, on each replica.
    pub concurrent_calls: u32,
    /// Those whose webhooks are taken, with `*` for any text. By default any, but for an App with DataHub: then those of
    /// `GITHUB_REPOSITORY`'s owner, since whoever installs the App can read and mark the catalog through it.
    pub repositories: Vec<String>,
    /// How long a report that no plan rests on is kept.
    pub report_days: u32,
    /// Sign-in with tokens from an identity provider.
    pub oauth: Option<OAuth>,
}

impl Default for Server {
    fn default() -> Self {
        Self {
            url: None,
            requests_per_minute: 1200,
            concurrent_calls: 16,
            repositories: Vec::new(),
            report_days: 7,
            oauth: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OAuth {
    /// The provider's URL, as its tokens give it.
    pub issuer: String,
    /// Found through the issuer's metadata by default.
    pub jwks_url: Option<String>,
    /// The claim that names a person; `sub` by default.
    pub name_claim: Option<String>,
    /// The claim that lists their groups; `groups` by default.
    pub groups_claim: Option<String>,
    /// Who has which role.
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Member {
    /// A name or `group:NAME`, with `*` for any text.
    pub who: String,
    /// What they may do.
    pub role: Rank,
    /// Where, as `owner/name` with `*` for any text.
    pub repositories: Vec<String>,
}

impl File {
    /// `origin` names the text in errors.
    pub fn parse(text: &str, origin: &str) -> Result<Self> {
        let file: Self = toml::from_str(text).map_err(|error| {
            // The library's message quotes the line, which could hold a secret that was put there by mistake.
            let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
            anyhow!("{origin}, line {line}: {}", error.message())
        })?;
        if file.server.requests_per_minute == 0 || file.server.concurrent_calls == 0 {
            bail!("{origin}: a limit of 0 under [server] would refuse every call");
        }
        let policy = &file.policy;
        if policy.fail_on == Verdict::Safe {
            bail!("{origin}: fail_on = \"safe\" would block every change; the mildest is \"risky\"");
        }
        for id in policy.rules.keys().chain(policy.waivers.iter().map(|waiver| &waiver.rule)) {
            if !RULES.iter().any(|rule| rule.id == id) {
                let near = nearest(id, RULES.iter().map(|rule| rule.id));
                let hint = near
                    .first()
                    .map_or("`shearpin rules` lists them".to_owned(), |near| format!("did you mean `{near}`?"));
                bail!("{origin}: there is no rule `{id}`; {hint}");
            }
        }
        if let Some(waiver) =
            policy.waivers.iter().find(|waiver| waiver.reason.trim().is_empty() || waiver.owner.trim().is_empty())
        {
            bail!("{origin}: the waiver of {} on {} needs a reason and an owner", waiver.rule, waiver.asset);
        }
        Ok(file)
    }
}
