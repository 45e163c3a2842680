use super::{Case, Hit, Rule};
use crate::model::*;

pub const RULE: Rule = Rule {
    id: "refused-statement",
    level: Verdict::Breaking,
    summary: "The database refuses a statement, because something depends on what it drops, or it names a missing column.",
    advice: "Drop or move the dependant first, or replace the object where it stands. Name only columns that are there by then.",
    gathers: None,
    can_be_silenced: true,
    check,
};

fn check(case: &Case<'_>) -> Vec<Hit> {
    case.hazards(|kind, _| match kind {
        HazardKind::Refused(reason) => Some(reason.clone()),
        _ => None,
    })
}
