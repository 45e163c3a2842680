//! Reading SQL: scripts to operations, and queries to what they need and give.

mod bind;
mod cursor;
mod database;
pub mod ddl;
mod execution;
mod finder;
mod functions;
mod hint;
mod lexer;
mod locate;
mod lower;
mod name;
mod outline;
mod parse;
mod program;
mod relation;
mod routine;
mod split;
mod types;
mod words;

pub use bind::{BindError, Binding, Fault, Reference, Site, TableInput, bind};
pub use database::Database;
pub use execution::{Execution, executions};
pub use hint::hinted_indexes;
pub use locate::Locator;
pub use lower::{EPHEMERAL_PREFIX, OPTIONAL_PREFIX};
pub use name::{Name, hash, identifier, key, mix};
pub use outline::{final_items, table_reads};
pub use parse::{check_type, on_deep_stack, parse};
pub use program::{Position, Program};
pub use relation::{Field, Open, Relation, Tombstone};
pub use types::{Conversion, Family, Type};
pub use words::{Lexeme, calls, lexemes, mentions, names_in, names_object};
