//! Tests through the public doors, linked as one binary. They need no service.

// A helper that fails should fail its test.
#![allow(clippy::unwrap_used, clippy::panic)]

mod architecture;
mod bad_input;
mod binding;
mod commands;
mod dbt;
mod dependants;
mod edits;
mod limits;
mod policy;
mod protocol;
mod references;
mod support;
