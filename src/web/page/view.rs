//! The pages as HTML, and the parts that they share. `html!` escapes every value.

mod approval;
pub mod change;
pub mod consumers;
mod evidence;
mod files;
pub mod forms;
mod graph;
pub mod queue;

use maud::{DOCTYPE, Markup, html};

use crate::{
    model::{Location, Phase},
    render::{one_line, parts_of},
    service::Visitor,
};

/// `?a=b`, without the pairs that have no value.
pub fn query(pairs: &[(&str, &str)]) -> String {
    let given = pairs.iter().filter(|(_, value)| !value.is_empty());
    format!("?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish())
}

fn frame(title: &str, visitor: Option<&Visitor>, body: Markup) -> Markup {
    let tab =
        |path: &str, name: &str| html! { a href=(path) aria-current=[(title == name).then_some("page")] { (name) } };
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (one_line(title)) " · Shearpin" }
                link rel="stylesheet" href="/page.css";
                link rel="icon" href="/icon.svg";
                script type="module" src="/page.js" {}
            }
            body {
                a.skip href="#main" { "Skip to the content" }
                header.bar {
                    a.brand href="/" { img src="/icon.svg" alt="" width="22" height="22"; "Shearpin" }
                    @if let Some(visitor) = visitor {
                        nav aria-label="Site" { (tab("/", "Queue")) (tab("/check", "Check SQL")) }
                        form method="post" action="/sign-out" {
                            (token(visitor))
                            span.quiet { (visitor.caller.name) }
                            button.plain { "Sign out" }
                        }
                    }
                }
                main #main { (body) }
            }
        }
    }
}

fn token(visitor: &Visitor) -> Markup {
    html! { input type="hidden" name="token" value=(visitor.form_token); }
}

/// A word in its colour. `tone` is a verdict, an effect or a phase.
fn badge(tone: &str, words: &str) -> Markup {
    html! { span.badge.(tone) { (words) } }
}

fn phase_name(phase: Phase) -> &'static str {
    if phase == Phase::Waiting { "needs approval" } else { phase.as_str() }
}

/// Words with names in backticks.
fn prose(words: &str) -> Markup {
    html! { @for (part, is_name) in parts_of(&one_line(words)) { @if is_name { code { (part) } } @else { (part) } } }
}

/// An error's words, which are written to follow a label.
fn sentence(words: &str) -> Markup {
    let mut letters = words.chars();
    let whole: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    prose(&format!("{}.", whole.trim_end_matches('.')))
}

fn card(id: &str, title: &str, aside: Markup, body: Markup) -> Markup {
    html! { section.card id=(id) aria-label=(title) { header { h2 { (title) } div.aside { (aside) } } (body) } }
}

/// A line of SQL under its place, with `word` marked where it stands alone.
fn source_line(location: &Location, word: &str) -> Markup {
    let Some(code) = location.code.as_deref().map(one_line) else {
        return html! { @if let Some(place) = location.place() { div.place { (one_line(&place)) } } };
    };
    let is_edge = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric() && c != '_');
    let (lower, word) = (code.to_ascii_lowercase(), word.to_ascii_lowercase());
    let mut spans =
        lower.match_indices(&word).map(|(start, _)| (start, start + word.len())).filter(|_| !word.is_empty());
    let (start, end) = spans
        .find(|(start, end)| is_edge(code[..*start].chars().last()) && is_edge(code[*end..].chars().next()))
        .unwrap_or_default();
    html! {
        figure.source {
            figcaption.place { (one_line(&location.place().unwrap_or_default())) }
            pre { (code[..start]) @if end > 0 { mark { (code[start..end]) } } (code[end..]) }
        }
    }
}

/// "3 minutes ago", with the moment itself as its tip.
fn ago(moment: jiff::Timestamp) -> Markup {
    let minutes = usize::try_from((jiff::Timestamp::now().as_second() - moment.as_second()) / 60).unwrap_or_default();
    let words = match minutes {
        0 => "just now".to_owned(),
        1..60 => format!("{} ago", crate::model::counted(minutes, "minute")),
        60..2880 => format!("{} ago", crate::model::counted(minutes / 60, "hour")),
        _ => format!("{} ago", crate::model::counted(minutes / 1440, "day")),
    };
    html! { time datetime=(format!("{moment:.0}")) title=(format!("{moment:.0}")) { (words) } }
}

fn listed_ago(milliseconds: i64) -> Markup {
    ago(jiff::Timestamp::from_millisecond(milliseconds).unwrap_or_default())
}

/// A list to choose from, whose first entry is no choice. Each option is its value and its label.
fn select<'a>(
    name: &str,
    label: &str,
    none: &str,
    chosen: &str,
    options: impl Iterator<Item = (&'a str, &'a str)>,
) -> Markup {
    html! {
        label.field {
            span { (label) }
            select name=(name) {
                option value="" { (none) }
                @for (value, words) in options { option value=(value) selected[value == chosen] { (words) } }
            }
        }
    }
}
