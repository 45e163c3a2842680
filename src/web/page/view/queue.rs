//! The list of analyses and plans. The script fetches it again and again, and swaps in `#listings`.

use maud::{Markup, html};

use super::{badge, frame, listed_ago, phase_name, query, select};
use crate::{
    model::*,
    render::one_line,
    service::{Queue, Visitor},
};

pub fn page(visitor: &Visitor, queue: &Queue, filter: &QueueFilter, can_connect: bool) -> Markup {
    let place = filter.place.as_deref().unwrap_or_default();
    let (verdict, phase) = (filter.verdict.map_or("", Verdict::as_str), filter.phase.map_or("", Phase::as_str));
    let from = |offset: u32| {
        query(&[("repository", place), ("verdict", verdict), ("state", phase), ("offset", &offset.to_string())])
    };
    let is_filtered = [place, verdict, phase] != [""; 3] || filter.offset > 0;
    let body = html! {
        div.row.heading {
            h1 { "Queue" }
            form.row.filters action="/" {
                (select("repository", "Repository", "all", place, queue.places.iter().map(|own| (own.as_str(), own.as_str()))))
                (select("verdict", "Verdict", "all", verdict, Verdict::ALL.iter().rev().map(|own| (own.as_str(), own.as_str()))))
                (select("state", "State", "all", phase, Phase::ALL.iter().map(|own| (own.as_str(), phase_name(*own)))))
                button { "Filter" }
                @if can_connect { a.button href="/connect" { "Connect a repository" } }
            }
        }
        p #connection.notice.risky role="status" hidden { "The server cannot be reached, so this list may be out of date." }
        section #listings.card.flush aria-label="Changes" {
            @if queue.listings.is_empty() { (empty(is_filtered)) } @else { (table(&queue.listings)) }
            @if filter.offset > 0 || queue.next.is_some() {
                nav.pager aria-label="Pages" {
                    @if filter.offset > 0 { a href=(from(0)) { "Newest" } }
                    @if let Some(next) = queue.next { a href=(from(next)) { "Older" } }
                }
            }
        }
    };
    frame("Queue", Some(visitor), body)
}

fn empty(is_filtered: bool) -> Markup {
    html! {
        div.empty {
            @if is_filtered {
                h2 { "No change fits these filters" }
                a.button href="/" { "Show all" }
            } @else {
                h2 { "Nothing to review" }
                p.quiet { "A change appears here as soon as an agent, a pull request or Slack asks about it." }
                a.button.primary href="/check" { "Check some SQL" }
            }
        }
    }
}

fn table(listings: &[Listing]) -> Markup {
    html! {
        table.listings {
            thead { tr { th { "Verdict" } th { "Change" } th.wide-only { "Repository" } th { "State" } th.wide-only { "When" } } }
            tbody {
                @for listing in listings {
                    tr {
                        td { (badge(listing.verdict.as_str(), listing.verdict.as_str())) }
                        td.grow {
                            a.title href={ "/changes/" (listing.id) } { (one_line(&shortened(&listing.title, 200))) }
                            div.quiet { (listing.summary) }
                        }
                        td.wide-only { (listing.place) }
                        td { span.phase.(listing.phase.as_str()) { (phase_name(listing.phase)) } }
                        td.quiet.wide-only { (listed_ago(listing.listed_at)) }
                    }
                }
            }
        }
    }
}
