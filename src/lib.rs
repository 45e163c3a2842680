//! Shearpin says what a schema change breaks, writes the migration, and ships it only once a person approves.
//!
//! This library is the program's inside, and promises no stable interface. Each module imports only from those in the
//! groups above it. They are private, so that the compiler names whatever is unused.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

// Only the program uses it.
use mimalloc as _;

mod model;

mod sql;

mod judge;

mod render;

mod migrate;

mod config;
mod datahub;
mod github;
mod slack;
mod store;

mod tree;

mod catalog;

mod proposal;

mod gate;

mod deliver;

mod service;

mod mcp;
mod web;

mod cli;

pub use cli::main;

/// What the fuzzers and the generators of the references reach in for.
#[doc(hidden)]
pub mod inside {
    pub use crate::{
        cli::command,
        config::File,
        model::{Code, CodeKind, Dialect, Graph, Script},
        proposal::from_scripts,
        sql::{Relation, TableInput, bind, parse},
    };
}
