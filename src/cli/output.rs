//! Printing. Colour survives only on a terminal.

use std::io::{ErrorKind, IsTerminal, Write};

use anyhow::Result;
use clap::ValueEnum;
use serde::Serialize;
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

use crate::render::printable;

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum TextOrJson {
    #[default]
    Text,
    Json,
}

pub fn print(text: &str) -> Result<()> {
    match anstream::stdout().lock().write_all(text.as_bytes()) {
        // `| head` has seen enough, and the exit status must still be the verdict's.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(&(serde_json::to_string_pretty(value)? + "\n"))
}

/// For the person, on stderr, which leaves stdout to the result.
pub fn tell(text: &str) {
    drop(anstream::stderr().write_all(text.as_bytes()));
}

pub fn warn(message: &str) {
    labelled(anstyle::AnsiColor::Yellow, "warning", message);
}

pub fn complain(message: &str) {
    labelled(anstyle::AnsiColor::Red, "error", message);
}

fn labelled(colour: anstyle::AnsiColor, label: &str, message: &str) {
    let style = colour.on_default().bold();
    tell(&format!("{style}{label}{style:#}: {}\n", printable(message)));
}

pub fn progress(done: usize, total: usize) {
    count(done, total, "assets from DataHub");
}

/// One line that rewrites itself, and is gone when the count is complete.
pub fn count(done: usize, total: usize, things: &str) {
    if std::io::stderr().is_terminal() {
        let line = if done < total { format!("read {done} of {total} {things}") } else { String::new() };
        tell(&format!("\r{line:60}\r"));
    }
}

/// Stdout belongs to the protocol. Libraries log only their errors, since at lower levels they log bodies, which may hold a token.
pub fn start_log(is_json: bool) {
    let levels = Targets::new()
        .with_default(Level::ERROR)
        .with_target("shearpin", if is_json { Level::INFO } else { Level::ERROR });
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    let lines = if is_json { lines.json().flatten_event(true).with_span_list(false).boxed() } else { lines.boxed() };
    tracing_subscriber::registry().with(lines).with(levels).init();
}
