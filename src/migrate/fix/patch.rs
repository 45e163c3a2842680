//! The same edits to a consumer's SQL, which is judged, and to the text that its author keeps, which is shipped.

use std::{ops::Range, rc::Rc, sync::Arc};

use super::{
    Lookups,
    file::{File, with_line_endings},
};
use crate::{
    model::*,
    sql::{Locator, Position, lexemes, mentions},
};

type Splices = Vec<(Range<usize>, String)>;

#[derive(Clone)]
pub struct Patch {
    pub asset: Asset,
    pub code: Arc<Code>,
    pub path: String,
    /// The whole file that holds the source.
    pub file: Rc<File>,
    /// Where the source starts in it.
    start: usize,
    in_sql: Splices,
    in_source: Splices,
}

/// Where one stretch of SQL is, in it and in its source.
#[derive(Clone)]
pub struct Place {
    pub sql: Range<usize>,
    pub source: Range<usize>,
}

fn spliced(text: &str, splices: &Splices) -> String {
    let (mut ordered, mut result, mut at) = (splices.iter().collect::<Vec<_>>(), String::new(), 0);
    ordered.sort_by_key(|(range, _)| (range.start, range.end));
    ordered.dedup();
    for (range, with) in ordered {
        result.extend([&text[at..range.start.max(at)], with]);
        at = range.end.max(at);
    }
    result + &text[at..]
}

/// The text of the one file that these patches are to, before and after them.
pub fn in_file(mut patches: Vec<&Patch>) -> Option<(String, String)> {
    patches.sort_by_key(|patch| patch.start);
    let (file, mut splices, mut at) = (&patches.first()?.file, Splices::new(), 0);
    for patch in &patches {
        let ([old, new], from) = (patch.sides(file.has_crlf), patch.start.max(at));
        if let Some(start) = file.text[from..].find(&old).map(|offset| from + offset) {
            at = start + old.len();
            splices.push((start..at, new));
        }
    }
    Some((file.text.clone(), spliced(&file.text, &splices)))
}

impl Patch {
    /// `None` where the consumer's code is not in a file of the project's own.
    pub fn of(brief: &Lookups<'_>, asset: &Asset) -> Option<Self> {
        let code = asset.code.clone().filter(|code| !code.is_assembled)?;
        let path = code.template.as_ref().map(|template| &template.file).or(code.file.as_ref())?.clone();
        // With only artifacts at hand, the manifest's copy of a model is its file.
        let copy = || {
            code.template
                .as_ref()
                .filter(|_| asset.kind == AssetKind::Model)
                .map(|template| Rc::new(File::new(format!("{}\n", template.text))))
        };
        let file = match brief.file(&path) {
            Some(_) if path.contains("dbt_packages/") => return None,
            on_disk => on_disk.or_else(copy)?,
        };
        let start = match &code.template {
            Some(template) => file.find(&template.text, 0)?,
            None => file.find(&code.sql, code.lines_before)?,
        };
        Some(Self { asset: asset.clone(), code, path, file, start, in_sql: Vec::new(), in_source: Vec::new() })
    }

    pub fn source(&self) -> &str {
        self.code.template.as_ref().map_or(&self.code.sql, |template| &template.text)
    }

    pub fn is_empty(&self) -> bool {
        self.in_source.is_empty()
    }

    /// A migration that has run is never edited.
    pub fn is_in_history(&self) -> bool {
        self.code.template.is_none() && matches!(SqlFile::of(&self.path), Some(SqlFile::Versioned(_)))
    }

    /// The name at a position, with its quotes. `None` if a macro wrote it.
    pub fn name_at(&self, at: Position) -> Option<Place> {
        let locator = Locator::new(&self.code);
        self.word(locator.name_span(at)?)
    }

    /// A word or a sign of the SQL, where the source has it too.
    pub fn word(&self, sql: Range<usize>) -> Option<Place> {
        let start = if self.code.template.is_some() {
            Locator::new(&self.code).offset_in_template(sql.start)?
        } else {
            sql.start
        };
        let source = start..start + sql.len();
        (self.source().get(source.clone()) == self.code.sql.get(sql.clone())).then_some(Place { sql, source })
    }

    /// The Jinja tag that a place in the source lies in.
    pub fn tag_around(&self, offset: usize) -> Option<Range<usize>> {
        let source = self.code.template.as_ref()?.text.as_str();
        let start = ["{{", "{%", "{#"].iter().filter_map(|opening| source[..offset].rfind(opening)).max()?;
        let end = ["}}", "%}", "#}"].iter().filter_map(|closing| source[start..].find(closing)).min()? + start + 2;
        (offset < end).then_some(start..end)
    }

    pub fn replace(&mut self, place: &Place, with: &str) {
        self.in_sql.push((place.sql.clone(), with.to_owned()));
        self.in_source.push((place.source.clone(), with.to_owned()));
    }

    /// Puts text before and after a place.
    pub fn surround(&mut self, place: &Place, before: &str, after: &str) {
        let edge = |pick: fn(&Range<usize>) -> usize| Place {
            sql: pick(&place.sql)..pick(&place.sql),
            source: pick(&place.source)..pick(&place.source),
        };
        self.replace(&edge(|range| range.start), before);
        self.replace(&edge(|range| range.end), after);
    }

    /// Adds text that differs between the two after a place.
    pub fn append(&mut self, place: &Place, to_sql: String, to_source: String) {
        self.in_sql.push((place.sql.end..place.sql.end, to_sql));
        self.in_source.push((place.source.end..place.source.end, to_source));
    }

    /// Where Jinja took a column's name from the warehouse, and no code spells it, dbt will write the new one by itself.
    pub fn foresee(&mut self, old: &str, new: &str) -> Option<()> {
        let template = self.code.template.as_ref().filter(|template| template.reads_warehouse)?;
        let spells_it = |code: &str| code.split(['\'', '"']).any(|text| same_name(text, old));
        (!mentions(&template.text, old, None)
            && !spells_it(&template.text)
            && !template.macros.iter().any(|code| spells_it(code)))
        .then_some(())?;
        let written = lexemes(&self.code.sql, self.code.dialect)
            .into_iter()
            .filter(|word| !word.is_string && same_name(&word.text, old));
        self.in_sql.extend(written.map(|word| (word.span, new.to_owned())));
        Some(())
    }

    /// Selects a list from the whole query. A leading `config()` stays outside it, where its author put it.
    pub fn wrap(&mut self, list: &[String]) {
        let source = self.source();
        let is_configured = source.trim_start().trim_start_matches(['{', '-', ' ', '\n', '\r']).starts_with("config");
        let start = if is_configured {
            self.tag_around(source.find("config").unwrap_or(0)).map_or(0, |tag| tag.end)
        } else {
            0
        };
        let whole = Place { sql: 0..self.code.sql.len(), source: start..source.len() };
        let lead = if start == 0 { "" } else { "\n\n" };
        self.surround(&whole, &format!("{lead}select\n    {}\nfrom (\n", list.join(",\n    ")), "\n) as original");
    }

    /// The consumer as it would then be.
    pub fn applied(&self) -> Asset {
        let mut code = Code { sql: spliced(&self.code.sql, &self.in_sql), pins: Vec::new(), ..Code::clone(&self.code) };
        if let Some(template) = &mut code.template {
            template.text = spliced(&template.text, &self.in_source);
        }
        Asset { code: Some(Arc::new(code)), ..self.asset.clone() }
    }

    /// The source before and after the edits.
    fn sides(&self, has_crlf: bool) -> [String; 2] {
        [self.source(), &spliced(self.source(), &self.in_source)].map(|source| with_line_endings(source, has_crlf))
    }

    /// A text that holds the source, with the edits made in it and its line endings kept.
    pub fn in_statement(&self, text: &str) -> String {
        let [old, new] = self.sides(text.contains("\r\n"));
        text.replacen(&old, &new, 1)
    }
}
