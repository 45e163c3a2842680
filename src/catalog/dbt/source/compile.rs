//! The SQL of an edited model. Our rendering is trusted only where it gives what dbt's did for the code that dbt saw.

use std::{cell::OnceCell, sync::Arc};

use super::{
    super::{
        artifacts::Node,
        jinja::{Renderer, UNKNOWN},
    },
    transplant::transplant,
};
use crate::{
    model::Dialect,
    sql::{Lexeme, lexemes},
};

/// The value that dbt had for each variable that no file sets.
type Learned = Vec<(String, String)>;

/// Renders what dbt compiled, to compare. There is one renderer for each set of variables that dbt may have had.
pub struct Referee {
    pub renderers: Vec<Renderer>,
    pub dialect: Option<Dialect>,
}

impl Referee {
    /// The error says why the node does not render to its compiled SQL.
    pub fn agrees(&self, known: &Arc<Node>) -> Result<Learned, String> {
        let (theirs, why) = (lexemes(&known.compiled_code, self.dialect), OnceCell::new());
        for (renderer, is_incremental) in
            self.renderers.iter().flat_map(|renderer| [(renderer, false), (renderer, true)])
        {
            let sql = renderer.render(known, &known.raw_code, is_incremental).sql;
            match sql.and_then(|sql| align(&lexemes(&sql, self.dialect), &theirs, &known.compiled_code)) {
                Ok(learned) => return Ok(learned),
                Err(reason) => drop(why.set(reason)),
            }
        }
        Err(why.into_inner().unwrap_or_default())
    }

    /// Gives `node` its compiled SQL and its parents. `known` is the node as dbt compiled it, and `has_new_context`
    /// says that a macro or a variable that it uses has changed since.
    pub fn compile(&self, node: &mut Node, renderer: &Renderer, known: Option<&Arc<Node>>, has_new_context: bool) {
        let shared = Arc::new(node.clone());
        let rendered = renderer.render(&shared, &node.raw_code, true);
        let (mut parents, mut is_whole) = (rendered.parents, rendered.sql.is_ok());
        let sql = match known.filter(|known| !known.compiled_code.is_empty()).map(|known| (known, self.agrees(known))) {
            None => rendered.sql,
            Some((_, Ok(learned))) => {
                is_whole &= learned.is_empty();
                rendered.sql.map(|sql| learned.iter().fold(sql, |sql, (word, value)| sql.replace(word, value)))
            }
            Some((_, Err(why))) if has_new_context => Err(why),
            Some((known, Err(why))) => {
                is_whole = false;
                let render = |text: &str| renderer.render(&shared, text, true).sql.ok();
                transplant(&known.raw_code, &node.raw_code, &known.compiled_code, render).ok_or(why)
            }
        };
        if !is_whole {
            parents.extend(renderer.mentioned_parents(&shared, &node.raw_code));
            // What only dbt could resolve is still read, unless the edit took a plain call of it away.
            let hidden = known.iter().flat_map(|known| {
                let plain = self.renderers[0].mentioned_parents(known, &known.raw_code);
                known.depends_on.nodes.iter().filter(move |id| !plain.contains(id))
            });
            parents.extend(hidden.cloned());
        }
        parents.sort_unstable();
        parents.dedup();
        (node.depends_on.nodes, node.reads_warehouse) = (parents, rendered.reads_warehouse);
        node.missing = rendered.missing.filter(|_| sql.is_err());
        match sql.and_then(|sql| self.without_unknowns(sql)) {
            Ok(sql) => node.compiled_code = sql,
            Err(why) => {
                node.unrendered = format!("its Jinja cannot be rendered without dbt ({why}); run `dbt compile`")
            }
        }
    }

    /// An unknown value does no harm in a string, but anywhere else it could be a column or a table.
    fn without_unknowns(&self, sql: String) -> Result<String, String> {
        let bare = sql.contains(UNKNOWN).then(|| {
            lexemes(&sql, self.dialect)
                .iter()
                .filter(|word| !word.is_string)
                .find_map(|word| Some(word.text.split_once(UNKNOWN)?.1.to_owned()))
        });
        bare.flatten().map_or(Ok(sql), |name| Err(format!("no file sets the variable {name}")))
    }
}

/// Checks that two texts have the same words, where an unknown variable stands for whatever dbt put there.
fn align(ours: &[Lexeme], mut theirs: &[Lexeme], compiled: &str) -> Result<Learned, String> {
    const ANCHOR: usize = 3;
    let differs = |word: Option<&Lexeme>| {
        format!("dbt rendered it otherwise, at `{}`", word.map_or("its end", |word| &word.text))
    };
    let mut learned = Learned::new();
    for (index, word) in ours.iter().enumerate() {
        let length = match theirs.first() {
            Some(other)
                if other.text == word.text || (word.is_string && other.is_string && word.text.contains(UNKNOWN)) =>
            {
                1
            }
            Some(first) if word.text.starts_with(UNKNOWN) => {
                let anchor: Vec<_> = ours[index + 1..]
                    .iter()
                    .take(ANCHOR)
                    .map(|next| &next.text)
                    .take_while(|next| !next.contains(UNKNOWN))
                    .collect();
                let is_end = |&end: &usize| match anchor.len() {
                    0 => end == theirs.len(),
                    count => theirs[end..].iter().take(count).map(|next| &next.text).eq(anchor.iter().copied()),
                };
                let length = (1..=theirs.len()).find(is_end).ok_or_else(|| differs(Some(word)))?;
                learned.push((word.text.clone(), compiled[first.span.start..theirs[length - 1].span.end].to_owned()));
                length
            }
            _ => return Err(differs(Some(word))),
        };
        theirs = &theirs[length..];
    }
    // One name may be the start of another.
    learned.sort_by_key(|(word, _)| std::cmp::Reverse(word.len()));
    if theirs.is_empty() { Ok(learned) } else { Err(differs(None)) }
}
