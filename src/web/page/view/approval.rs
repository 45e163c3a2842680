//! The decision: a box for each write, with its preview. The forms send ids, and a rejection's reason.

use maud::{Markup, html};

use super::{card, sentence, token};
use crate::{
    model::*,
    render::{one_line, printable},
    service::{Dossier, Proceedings, Visitor},
};

pub fn panel(visitor: &Visitor, Dossier { listing, proceedings, .. }: &Dossier, objection: Option<&str>) -> Markup {
    let Some(Proceedings { items, rejection, deciders, requesters, stored, .. }) = proceedings else {
        let words = "This is an analysis, so there is nothing to approve. A plan has the migration and the writes.";
        return card("decision", "Decision", html! {}, html! { p.quiet { (words) } });
    };
    let is_theirs = |names: &[String]| names.iter().any(|name| same_name(name, &visitor.caller.name));
    let hindrance =
        objection.or(is_theirs(requesters).then_some("you asked for this plan, so someone else must approve it"));
    let hindrance = hindrance.or((listing.phase == Phase::Replaced).then_some(REPLACED));
    let may_approve = hindrance.is_none() && rejection.is_none();
    let (merge, writes): (Vec<_>, Vec<_>) = items.iter().partition(|item| item.write.id == MERGE);
    let form = |decision: &str, body: Markup| {
        html! {
            form.stack method="post" action={ "/changes/" (stored.id) } data-decision=(decision) {
                (token(visitor))
                input type="hidden" name="decision" value=(decision);
                (body)
            }
        }
    };
    let written = writes.iter().filter(|item| matches!(item.state, ItemState::Written(_))).count();
    let body = html! {
        @if let Some(rejection) = rejection { p.notice.critical { strong { "Rejected by " } (printable(rejection)) } }
        @if let Some(why) = hindrance { p.notice { (sentence(why)) } }
        @if writes.is_empty() { p.quiet { "This plan writes nothing outside." } }
        (form("approve", html! {
            ul.items { @for item in &writes { (entry(item, may_approve)) } }
            @if may_approve && writes.iter().any(|item| item.can_be_approved()) {
                button.primary { "Approve and write what is ticked" }
            }
        }))
        @for item in merge {
            (form("approve", html! {
                input type="hidden" name="item" value=(MERGE);
                @if let ItemState::Written(_) = item.state { p.standing.written { "The pull request is merged." } } @else {
                    (standing(&item.state))
                    @if may_approve { button { "Merge the pull request" } }
                }
            }))
        }
        @if objection.is_none() && rejection.is_none() && !writes.is_empty() {
            details.reject {
                summary { "Reject the plan" }
                (form("reject", html! {
                    label.field { span { "The reason, which the agent is shown" } textarea name="reason" rows="3" maxlength="2000" required {} }
                    button.danger { "Reject" }
                }))
            }
        }
        @if objection.is_none() && is_theirs(deciders) { (form("revoke", html! { button.plain { "Take back my decision" } })) }
    };
    card("decision", "Decision", html! { @if written > 0 { (written) " of " (writes.len()) " written" } }, body)
}

fn entry(item @ Item { write, state }: &Item, may_approve: bool) -> Markup {
    // The panel is narrow, and where DataHub is does not differ from one write to the next.
    let target = one_line(&write.target);
    let (what, place) = target.rsplit_once(", in DataHub").unwrap_or((&target, ""));
    let is_written = matches!(state, ItemState::Written(_));
    html! {
        li {
            label {
                input type="checkbox" name="item" value=(write.id) checked[is_written] disabled[!may_approve || !item.can_be_approved()];
                span { strong { (write.id.replace('_', " ")) } span.quiet { (what) } }
            }
            (standing(state))
            details {
                summary { "Preview" }
                @if !place.is_empty() { p.quiet { "In DataHub" (place) } }
                pre.preview tabindex="0" { (printable(&write.preview())) }
            }
        }
    }
}

fn standing(state: &ItemState) -> Markup {
    html! {
        @match state {
            ItemState::Open => {},
            ItemState::Approved(names) => p.standing.approved { "Approved by " (names) ", and not written yet" },
            ItemState::Written(made) if made.starts_with("https://") && !made.contains(' ') => {
                p.standing.written { "Written: " a href=(made) rel="noreferrer" { (made) } }
            },
            ItemState::Written(made) => p.standing.written title=(made) { "Written" },
            ItemState::Failed(why) => p.standing.rejected { "Not written: " (one_line(why)) },
            ItemState::Unconnected(service) => p.standing.planned { "Not written: " (service) " is not connected" },
        }
    }
}
