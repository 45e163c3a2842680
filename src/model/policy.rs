use std::collections::BTreeMap;

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Asset, AssetKind, Criticality, Verdict, WriteKind, named, same_name};

named! {
    /// What a catalog that cannot be reached does to the verdict.
    #[derive(Default)]
    pub enum UnreachableCatalog {
        #[default]
        Block = "block",
        Structural = "structural",
    }
}

/// The `[policy]` table of `shearpin.toml`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// The mildest verdict that does not pass.
    pub fail_on: Verdict,
    /// The tags and terms that make a consumer critical.
    pub critical_tags: Vec<String>,
    /// Critical consumers, by id or name, with `*` for any text.
    pub critical_assets: Vec<String>,
    /// Assets whose readers are all recorded, so that finding none is evidence.
    pub fully_recorded: Vec<String>,
    /// With `structural`, a catalog that is down leaves the verdict to the other sources.
    pub unreachable_catalog: UnreachableCatalog,
    /// Files whose edits are not judged, such as test fixtures or another database's SQL, with `*` for any text.
    pub ignored_files: Vec<String>,
    /// How old a catalog entry may be before it counts as weak evidence.
    pub stale_after_days: u32,
    /// The properties that hurt consumers are grouped and rated by.
    pub exposure_by: Vec<String>,
    /// The level that each named rule reports at.
    pub rules: BTreeMap<String, Verdict>,
    /// Kinds of write that need no approval.
    pub pre_approved: Vec<WriteKind>,
    /// Findings that are shown, and do not block.
    pub waivers: Vec<Waiver>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            fail_on: Verdict::Unknown,
            ignored_files: Vec::new(),
            critical_tags: ["critical", "prod", "tier1"].map(String::from).into(),
            critical_assets: Vec::new(),
            fully_recorded: Vec::new(),
            unreachable_catalog: UnreachableCatalog::Block,
            stale_after_days: 30,
            exposure_by: vec!["domain".into()],
            rules: BTreeMap::new(),
            pre_approved: Vec::new(),
            waivers: Vec::new(),
        }
    }
}

/// Lets one rule's findings about one asset pass, until a date.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    /// The rule's id.
    pub rule: String,
    /// An id or name, with `*` for any text.
    pub asset: String,
    /// Why it may pass.
    pub reason: String,
    /// Who answers for it.
    pub owner: String,
    /// The last day on which it holds.
    #[serde(deserialize_with = "toml_date")]
    #[schemars(with = "String")]
    pub expires: Date,
}

/// TOML has dates of its own, and people also quote them.
fn toml_date<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Date, D::Error> {
    let text = match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text,
        toml::Value::Datetime(date) => date.to_string(),
        other => other.type_str().to_owned(),
    };
    text.parse().map_err(|_| serde::de::Error::custom(format!("`{text}` is not a date; write it as YYYY-MM-DD")))
}

impl Policy {
    pub fn criticality(&self, asset: &Asset) -> Criticality {
        let governance = &asset.governance;
        let tagged = governance.tags.iter().chain(&governance.terms).any(|tag| {
            // DataHub prefixes the tags that it takes from dbt.
            let tag = tag.strip_prefix("dbt:").unwrap_or(tag);
            self.critical_tags.iter().any(|critical| same_name(critical, tag))
        });
        let critical = (tagged && !asset.kind.is_check())
            || governance.has_contract
            || (asset.kind == AssetKind::MlModel && governance.in_production)
            || self.critical_assets.iter().any(|pattern| names_asset(pattern, asset));
        if critical { Criticality::Critical } else { Criticality::Normal }
    }

    /// `path` is from the project's root. A folder stands for all that is in it.
    pub fn ignores(&self, path: &str) -> bool {
        let patterns = self.ignored_files.iter().map(|pattern| pattern.trim_start_matches("./").trim_end_matches('/'));
        patterns
            .into_iter()
            .any(|pattern| matches_pattern(pattern, path) || matches_pattern(&format!("{pattern}/*"), path))
    }

    pub fn is_fully_recorded(&self, asset: &Asset) -> bool {
        self.fully_recorded.iter().any(|pattern| names_asset(pattern, asset))
    }
}

/// Whether a pattern from the policy matches one of an asset's ids or any ending of its names.
pub fn names_asset(pattern: &str, asset: &Asset) -> bool {
    let names = asset.relations.iter().chain(&asset.nicknames);
    let mut endings = names.flat_map(|name| (0..name.0.len()).map(|start| name.0[start..].join(".")));
    asset.ids().chain([&asset.name]).any(|id| matches_pattern(pattern, id))
        || endings.any(|ending| matches_pattern(pattern, &ending))
}

/// Matches without regard to case, with `*` for any text.
pub fn matches_pattern(pattern: &str, text: &str) -> bool {
    wildmatch::WildMatch::new_case_insensitive(pattern).matches(text)
}
