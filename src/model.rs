//! The nouns. Nothing here does I/O or knows a service.

mod asset;
mod backtest;
mod caller;
mod change;
mod code;
mod context;
mod declared;
mod dialect;
mod digest;
mod graph;
mod impact;
mod layout;
mod lenient;
mod plan;
mod policy;
mod proposal;
mod pull;
mod queue;
mod relation;
mod report;
mod resolution;
mod words;

pub use asset::*;
pub use backtest::*;
pub use caller::*;
pub use change::*;
pub use code::*;
pub use context::*;
pub use declared::*;
pub use dialect::*;
pub use digest::*;
pub use graph::*;
pub use impact::*;
pub use layout::*;
pub(crate) use lenient::*;
pub use plan::*;
pub use policy::*;
pub use proposal::*;
pub use pull::*;
pub use queue::*;
pub use relation::*;
pub use report::*;
pub use resolution::*;
pub use words::*;

/// Gives a field-less enum its serialised names as `as_str` and `Display`, so that the two cannot drift apart.
macro_rules! named {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, schemars::JsonSchema)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $text)] $variant,)+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        /// In any letter case, as people and models write it.
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                Self::ALL.iter().copied().find(|known| known.as_str().eq_ignore_ascii_case(text)).ok_or_else(|| {
                    format!("`{text}` is not one of: {}", [$($text),+].join(", "))
                })
            }
        }
    };
}
pub(crate) use named;
