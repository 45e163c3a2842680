//! A file that holds consumers. It is read once, however many it holds.

use std::cell::OnceCell;

use crate::{model::Dialect, sql::ddl};

pub struct File {
    pub text: String,
    pub has_crlf: bool,
    line_starts: Vec<usize>,
    migration: OnceCell<ddl::Migration>,
}

pub fn with_line_endings(text: &str, has_crlf: bool) -> String {
    let plain = text.replace("\r\n", "\n");
    if has_crlf { plain.replace('\n', "\r\n") } else { plain }
}

impl File {
    pub fn new(text: String) -> Self {
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(index, _)| index + 1)).collect();
        Self { has_crlf: text.contains("\r\n"), line_starts, text, migration: OnceCell::new() }
    }

    /// Where some code starts. Two views may have the same, so it is first looked for where it should be.
    pub fn find(&self, code: &str, lines_before: u32) -> Option<usize> {
        let code = with_line_endings(code, self.has_crlf);
        let from = self.line_starts.get(lines_before as usize).copied().unwrap_or(0);
        self.text[from..].find(&code).map(|offset| from + offset).or_else(|| self.text.find(&code))
    }

    /// The statement that holds some code, looked for in the same way.
    pub fn statement(&self, code: &str, lines_before: u32, dialect: Dialect) -> Option<&str> {
        let ddl::Migration { operations, statements } =
            self.migration.get_or_init(|| ddl::read(&self.text, Some(dialect), None, None));
        let started = operations.partition_point(|read| read.location.line <= Some(lines_before + 1));
        let expected = operations[..started].last().and_then(|read| statements.get(read.statement));
        expected.into_iter().chain(statements.iter().rev()).map(String::as_str).find(|own| own.contains(code))
    }
}
