//! Finds the tags in a template, and rewrites the few that minijinja reads otherwise than Python's Jinja.

use std::ops::Range;

/// The function that gives a list or a map Python's methods for changing it.
pub const MUTABLE: &str = "_shearpin_mutable";

/// The function that pays for the size of the values that some names have just been given.
pub const WEIGH: &str = "_shearpin_weigh";

/// minijinja compiles a chain of operators by recursion, with no limit. Strings and white space are not counted.
const LONGEST_TAG: usize = 20_000;

pub struct Tag<'t> {
    /// With its delimiters.
    pub span: Range<usize>,
    /// `{`, `%` or `#`.
    pub kind: u8,
    /// Without delimiters, white space or the signs that trim it.
    pub inside: &'t str,
    /// How many of its bytes are code, and not strings or white space.
    weight: usize,
}

pub fn tags(text: &str) -> Vec<Tag<'_>> {
    scan(text).0
}

/// The tags, and the weight of a last one that never ends.
fn scan(text: &str) -> (Vec<Tag<'_>>, usize) {
    let (bytes, mut found, mut at) = (text.as_bytes(), Vec::new(), 0);
    while let Some(start) = text[at..].find('{').map(|offset| at + offset) {
        let Some(&kind @ (b'{' | b'%' | b'#')) = bytes.get(start + 1) else {
            at = start + 1;
            continue;
        };
        let mut weight = 0;
        let Some(end) = end_of(bytes, start + 2, kind, &mut weight) else { return (found, weight) };
        let inside = text[start + 2..end - 2].trim_matches(['-', '+']).trim();
        found.push(Tag { span: start..end, kind, inside, weight });
        at = end;
        if kind == b'%' && inside == "raw" {
            let ends_it = |(offset, _): &(usize, _)| {
                let rest = text[at + offset + 2..].trim_start_matches(['-', '+']).trim_start().strip_prefix("endraw");
                rest.is_some_and(|rest| rest.trim_start().trim_start_matches(['-', '+']).starts_with("%}"))
            };
            at = text[at..].match_indices("{%").find(ends_it).map_or(text.len(), |(offset, _)| at + offset);
        }
    }
    (found, 0)
}

pub fn check_length(text: &str) -> Result<(), String> {
    if text.len() <= LONGEST_TAG {
        return Ok(());
    }
    let (tags, unclosed) = scan(text);
    match tags.iter().map(|tag| tag.weight).fold(unclosed, usize::max) > LONGEST_TAG {
        true => Err(format!("a tag has more than the limit of {LONGEST_TAG} bytes of code")),
        false => Ok(()),
    }
}

fn end_of(bytes: &[u8], mut at: usize, kind: u8, weight: &mut usize) -> Option<usize> {
    let closing = [if kind == b'{' { b'}' } else { kind }, b'}'];
    let (mut quote, mut depth) = (None, 0_usize);
    loop {
        match (quote, *bytes.get(at)?) {
            (None, _) if depth == 0 && bytes[at..].starts_with(&closing) => return Some(at + 2),
            _ if kind == b'#' => {}
            (Some(_), b'\\') => at += 1,
            (Some(open), byte) if byte == open => quote = None,
            (None, byte @ (b'\'' | b'"')) => quote = Some(byte),
            (None, b'{') => depth += 1,
            (None, b'}') => depth = depth.saturating_sub(1),
            _ => {}
        }
        *weight += usize::from(kind != b'#' && quote.is_none() && !bytes.get(at)?.is_ascii_whitespace());
        at += 1;
    }
}

/// The template with the same lines, in the form that minijinja needs.
pub fn adapted(text: &str) -> String {
    let (mut adapted, mut at) = (String::with_capacity(text.len()), 0);
    for tag in tags(text).iter().filter(|tag| tag.kind == b'%') {
        let (keyword, rest) = tag.inside.split_at(tag.inside.find(|c: char| !c.is_alphabetic()).unwrap_or(0));
        let replacement = match (keyword, rest.split_once('=')) {
            ("do", _) => format!("set _ = {rest}"),
            ("set", Some((names, value))) if !names.contains('|') && !value.trim_start().starts_with("namespace") => {
                format!("set{names}= {MUTABLE}(({value}))")
            }
            ("set", Some((names, _))) if !names.contains('|') => weighing(tag, names),
            ("for", _) => weighing(tag, rest.split(" in ").next().unwrap_or(rest)),
            ("macro" | "call" | "with", _) => {
                weighing(tag, rest.trim_start().trim_start_matches(|c| keyword == "macro" && is_word(c)))
            }
            _ => continue,
        };
        let start = tag.span.start + text[tag.span.clone()].find(tag.inside).unwrap_or(0);
        adapted.extend([&text[at..start], &replacement]);
        at = start + tag.inside.len();
    }
    adapted + &text[at..]
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The inside of a tag that binds names, and of a second one that weighs them. Any other word among them does no harm.
fn weighing(tag: &Tag<'_>, names: &str) -> String {
    let words: Vec<_> = names.split(|c| !is_word(c)).filter(|word| !word.is_empty()).collect();
    format!("{} %}}{{% set _ = {WEIGH}('{}')", tag.inside, words.join(" "))
}

/// Each `{% keyword name %}...{% endkeyword %}`: its name, its whole text, and its body.
pub fn blocks<'t>(text: &'t str, keyword: &str) -> Vec<(&'t str, &'t str, &'t str)> {
    let (mut found, mut open) = (Vec::new(), Vec::new());
    for tag in tags(text).into_iter().filter(|tag| tag.kind == b'%') {
        if tag.inside.strip_prefix(keyword).is_some_and(|rest| rest.starts_with(char::is_whitespace)) {
            open.push(tag);
        } else if tag.inside.strip_prefix("end") == Some(keyword)
            && let Some(start) = open.pop().filter(|_| open.is_empty())
        {
            let name = start.inside[keyword.len()..].split('(').next().unwrap_or_default().trim();
            found.push((name, &text[start.span.start..tag.span.end], &text[start.span.end..tag.span.start]));
        }
    }
    found
}
