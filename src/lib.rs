//! Shearpin says what a schema change breaks, writes the migration, and ships it only once a person approves.
//!
//! Each module imports only from those in the groups above it.

pub mod model;

pub mod sql;

pub mod judge;

pub mod render;

pub mod migrate;

pub mod config;
pub mod datahub;
pub mod github;
pub mod slack;
pub mod store;

pub mod tree;

pub mod catalog;

pub mod proposal;

pub mod gate;

pub mod deliver;

pub mod service;

pub mod mcp;
pub mod web;

pub mod cli;
