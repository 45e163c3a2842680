//! From a place in SQL to a place in the file that a person edits.

use super::program::Position;
use crate::model::{Code, Location};

/// Converts between byte offsets and positions, however long a line is.
pub struct Lines<'s> {
    text: &'s str,
    starts: Vec<usize>,
    /// How many characters start before each block of bytes.
    counts: Vec<usize>,
}

const BLOCK: usize = 128;

fn starts_character(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

fn characters(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| starts_character(byte)).count()
}

impl<'s> Lines<'s> {
    pub fn new(text: &'s str) -> Self {
        let starts = [0].into_iter().chain(text.match_indices('\n').map(|(index, _)| index + 1)).collect();
        let counts = text.as_bytes().chunks(BLOCK).scan(0, |count, block| {
            *count += characters(block);
            Some(*count)
        });
        Self { text, starts, counts: [0].into_iter().chain(counts).collect() }
    }

    fn characters_before(&self, offset: usize) -> usize {
        let offset = offset.min(self.text.len());
        self.counts[offset / BLOCK] + characters(&self.text.as_bytes()[offset - offset % BLOCK..offset])
    }

    pub fn position(&self, offset: usize) -> Position {
        let line = self.starts.partition_point(|&start| start <= offset);
        let column = self.characters_before(offset) - self.characters_before(self.starts[line - 1]);
        Position { line: line as u32, column: column as u32 + 1 }
    }

    fn start(&self, line: u32) -> Option<usize> {
        self.starts.get((line as usize).checked_sub(1)?).copied()
    }

    pub fn offset(&self, at: Position) -> Option<usize> {
        let wanted = self.characters_before(self.start(at.line)?) + (at.column as usize).checked_sub(1)?;
        let block = self.counts.partition_point(|&count| count <= wanted) - 1;
        let mut starts = (block * BLOCK..self.text.len()).filter(|&at| starts_character(self.text.as_bytes()[at]));
        starts.nth(wanted - self.counts[block])
    }

    /// The text of a line, counting from 1.
    pub fn line(&self, line: u32) -> &'s str {
        let Some(start) = self.start(line) else { return "" };
        let text = &self.text[start..self.start(line + 1).unwrap_or(self.text.len())];
        text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text)
    }

    pub fn location(&self, file: Option<&str>, lines_before: u32, at: Position) -> Location {
        let (text, at) = (self.line(at.line), Position { column: at.column.max(1), ..at });
        let within = self.offset(at).zip(self.start(at.line)).map(|(offset, start)| offset - start);
        let (before, after) = within.and_then(|within| text.split_at_checked(within)).unwrap_or((text, ""));
        Location::new(file, lines_before + at.line, before, after)
    }
}

/// Finds places in one consumer's code.
pub struct Locator<'c> {
    code: &'c Code,
    sql: Lines<'c>,
    template: Option<Lines<'c>>,
}

impl<'c> Locator<'c> {
    pub fn new(code: &'c Code) -> Self {
        Self {
            code,
            sql: Lines::new(&code.sql),
            template: code.template.as_ref().map(|template| Lines::new(&template.text)),
        }
    }

    /// In the template where the text can be found there, and else in the SQL that was made from it.
    pub fn location(&self, at: Position) -> Location {
        match (&self.code.template, &self.template, self.in_template(at)) {
            (Some(template), Some(lines), Some(offset)) => {
                lines.location(Some(&template.file), 0, lines.position(offset))
            }
            _ if self.code.is_assembled => Location { file: self.code.file.clone(), ..Location::default() },
            _ => self.sql.location(self.code.file.as_deref(), self.code.lines_before, at),
        }
    }

    /// The bytes of the name at a position, with its quotes.
    pub fn name_span(&self, at: Position) -> Option<std::ops::Range<usize>> {
        let start = self.sql.offset(at)?;
        let line = self.sql.text[start..].lines().next()?;
        Some(start..start + super::lexer::tokens(line, self.code.dialect).first()?.text.len())
    }

    pub fn offset_in_template(&self, offset: usize) -> Option<usize> {
        self.in_template(self.sql.position(offset))
    }

    /// The template's byte offset for a word of the SQL, unless a macro wrote it.
    fn in_template(&self, at: Position) -> Option<usize> {
        let template = self.template.as_ref()?;
        let offset = self.sql.offset(at)?;
        let rest = &self.sql.text[offset..];
        let quote = usize::from(rest.starts_with(['"', '`', '[']));
        let length = rest[quote..].find(|c| !is_word(c)).unwrap_or(rest.len() - quote) + quote;
        let word = &rest[..length.max(rest.chars().next()?.len_utf8())];

        // Where Jinja adds and removes none of them, the nth use of a word is the nth in the template.
        let (ours, theirs) = (occurrences(self.sql.text, word), occurrences(template.text, word));
        if ours.len() == theirs.len() {
            return theirs.get(ours.binary_search(&offset).ok()?).copied();
        }
        // Otherwise the same holds for a line that Jinja left alone.
        let line = self.sql.line(at.line).trim();
        let equal_lines = |lines: &Lines<'_>| -> Vec<u32> {
            (1..=lines.starts.len() as u32).filter(|&number| lines.line(number).trim() == line).collect()
        };
        let start_of = |lines: &Lines<'_>, number: u32| {
            lines.starts[number as usize - 1] + lines.line(number).len() - lines.line(number).trim_start().len()
        };
        let (our_lines, their_lines) = (equal_lines(&self.sql), equal_lines(template));
        let nth = our_lines.iter().position(|&number| number == at.line)?;
        match their_lines[..] {
            [] => self.within_jinja(template, line, word, &theirs),
            [only] => Some(only),
            _ => their_lines.get(nth).copied().filter(|_| our_lines.len() == their_lines.len()),
        }
        .map(|number| (number, template.line(number).trim() == line))
        .and_then(|(number, is_equal)| match is_equal {
            true => Some(start_of(template, number) + offset.checked_sub(start_of(&self.sql, at.line))?),
            false => theirs.iter().copied().find(|&found| found >= start_of(template, number)),
        })
    }

    /// The one template line that holds the word, and whose text outside its Jinja is all in this line of SQL.
    fn within_jinja(&self, template: &Lines<'_>, line: &str, word: &str, found: &[usize]) -> Option<u32> {
        let mut numbers: Vec<_> = found.iter().map(|&offset| template.position(offset).line).collect();
        numbers.dedup();
        numbers.retain(|&number| {
            let text = template.line(number);
            let mut outside = text.split("{{").map(|part| part.rsplit("}}").next().unwrap_or(part).trim());
            text.contains("{{") && occurrences(text, word).len() == 1 && outside.all(|part| line.contains(part))
        });
        numbers.pop().filter(|_| numbers.is_empty())
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn occurrences(text: &str, word: &str) -> Vec<usize> {
    let stands_alone = |&start: &usize| {
        let (before, after) = (text[..start].chars().next_back(), text[start + word.len()..].chars().next());
        !word.ends_with(is_word) || !(before.is_some_and(is_word) || after.is_some_and(is_word))
    };
    text.match_indices(word).map(|(start, _)| start).filter(stands_alone).collect()
}
