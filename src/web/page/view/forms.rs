//! The pages that are one form or one message.

use axum::http::StatusCode;
use maud::{Markup, html};

use super::{frame, query, select, sentence, token};
use crate::{model::Dialect, service::Visitor};

/// The ways to sign in. A key always is one.
pub struct Ways {
    /// Where a passphrase is one, whether anybody has enrolled.
    pub passphrase: Option<bool>,
    pub github: bool,
}

fn complaint(words: Option<&str>) -> Markup {
    html! { @if let Some(words) = words { p.notice.critical role="alert" { (sentence(words)) } } }
}

pub fn sign_in(ways: &Ways, next: &str, problem: Option<&str>) -> Markup {
    let label = if ways.passphrase.is_some() { "Approver passphrase" } else { "Approver key" };
    let body = html! {
        section.card.narrow {
            h1 { "Sign in" }
            p.quiet { "Nothing is written to GitHub or DataHub until a person approves it here." }
            (complaint(problem))
            @if ways.passphrase == Some(false) {
                p.notice.risky {
                    "Nobody is enrolled yet. Give a passphrase in Shearpin’s settings in your client, or as "
                    code { "SHEARPIN_PASSPHRASE" } ", and restart it. At a terminal, run " code { "shearpin approver add NAME" } "."
                }
            }
            @if ways.github {
                a.button.primary href={ "/auth/github" (query(&[("next", next)])) } { "Sign in with GitHub" }
                p.or { "or" }
            }
            form.stack method="post" action="/sign-in" {
                input type="hidden" name="next" value=(next);
                label.field {
                    span { (label) }
                    input type="password" name="secret" autocomplete="current-password" required autofocus[!ways.github];
                }
                button.primary[!ways.github] { "Sign in" }
            }
        }
    };
    frame("Sign in", None, body)
}

pub fn paste(visitor: &Visitor, sql: &str, dialect: Option<Dialect>, problem: Option<&str>) -> Markup {
    let dialects = Dialect::ALL.iter().map(|own| (own.as_str(), own.as_str()));
    let body = html! {
        div.medium {
            h1 { "Check SQL" }
            p.quiet { "Paste a migration, for one table or several. It is read, and never run." }
            (complaint(problem))
            form.card.stack method="post" action="/check" {
                (token(visitor))
                label.field {
                    span { "SQL" }
                    textarea.code name="sql" rows="14" required autofocus spellcheck="false"
                        placeholder="ALTER TABLE customers RENAME COLUMN email TO email_address;" { (sql) }
                }
                div.row {
                    (select("dialect", "Dialect", "the project’s", dialect.map_or("", Dialect::as_str), dialects))
                    button.primary { "Check" }
                }
            }
        }
    };
    frame("Check SQL", Some(visitor), body)
}

pub fn mishap(status: StatusCode, why: &str) -> Markup {
    let title = status.canonical_reason().unwrap_or("Error");
    frame(
        title,
        None,
        html! { section.card.narrow { h1 { (title) } p { (sentence(why)) } a.button href="/" { "Go to the queue" } } },
    )
}
