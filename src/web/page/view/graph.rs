//! The lineage, drawn. Each box is a link that narrows the picture and the list to what lies below it.

use maud::{Markup, html};

use super::{badge, query};
use crate::{
    model::*,
    render::{
        lineage::{Lineage, Node, Shape},
        one_line, tally,
    },
};

/// Boxes are as wide as lets the columns fill this, within bounds.
const ROOM: f32 = 970.0;
const GAP: f32 = 28.0;
const HEIGHT: f32 = 42.0;
const ROW: f32 = HEIGHT + 8.0;
const MARGIN: f32 = 4.0;
const LETTER: f32 = 6.7;
/// A wider picture scrolls, since its words would be too small if it were shrunk to fit.
const MOST_FITTED_COLUMNS: usize = 6;

pub fn card(lineage: &Lineage<'_>) -> Markup {
    let nodes = &lineage.nodes;
    let columns = nodes.iter().map(|node| node.column + 1).max().unwrap_or(1);
    let wide = ((ROOM + GAP) / columns as f32 - GAP).floor().clamp(150.0, 230.0);
    let (width, height) =
        (columns as f32 * (wide + GAP) - GAP + 2.0 * MARGIN, (lineage.rows - 1) as f32 * ROW + HEIGHT + 2.0 * MARGIN);
    let effects = Effect::ALL.iter().filter(|effect| lineage.consumers.iter().any(|own| own.effect == **effect));
    let aside = html! {
        @if lineage.focus.is_some() { a href="?" { "Show the whole" } }
        @for effect in effects { (badge(effect.as_str(), effect.as_str())) }
    };
    let body = html! {
        div.graph tabindex="0" role="group" aria-label="Paths from the change to its consumers" {
            svg.fitted[columns <= MOST_FITTED_COLUMNS] width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) } {
                @for node in nodes { @for child in &node.children { path.edge d=(edge(node, &nodes[*child], wide)) {} } }
                // A parent comes after its children in the list, and before them for the keyboard.
                @for node in in_reading_order(nodes) { (drawn(node, wide)) }
            }
        }
    };
    super::card("lineage", "Lineage", aside, body)
}

fn in_reading_order<'n, 'r>(nodes: &'n [Node<'r>]) -> Vec<&'n Node<'r>> {
    let mut ordered: Vec<_> = nodes.iter().collect();
    ordered.sort_by_key(|node| node.column);
    ordered
}

fn corner(node: &Node<'_>, wide: f32) -> (f32, f32) {
    (MARGIN + node.column as f32 * (wide + GAP), MARGIN + node.row * ROW)
}

fn edge(parent: &Node<'_>, child: &Node<'_>, wide: f32) -> String {
    let ((left, from), (right, to)) = (corner(parent, wide), corner(child, wide));
    let (left, from, to) = (left + wide, from + HEIGHT / 2.0, to + HEIGHT / 2.0);
    let middle = (left + right) / 2.0;
    format!("M{left} {from}C{middle} {from} {middle} {to} {right} {to}")
}

/// Long names often differ only at one end, so the middle goes.
fn fitted(text: &str, letters: usize) -> String {
    let all: Vec<_> = one_line(text).chars().collect();
    match all.len() <= letters {
        true => all.into_iter().collect(),
        false => all[..letters / 2].iter().chain(&['…']).chain(&all[all.len() - (letters - 1) / 2..]).collect(),
    }
}

fn drawn(node: &Node<'_>, wide: f32) -> Markup {
    let under = |impact: Option<&Impact>| query(&[("under", impact.map_or("", |own| &own.id))]);
    let (tone, name, detail, tip, link, is_critical) = match &node.shape {
        Shape::Change(label) => {
            let (verb, rest) = label.split_once(' ').unwrap_or(("", label));
            (
                "change",
                rest.split(' ').next().unwrap_or(rest).to_owned(),
                verb.to_owned(),
                label.clone(),
                "#findings".into(),
                false,
            )
        }
        Shape::Consumer(impact) => {
            let detail = format!("{} · {}", impact.effect, impact.kind.as_str().replace('_', " "));
            let tip = format!("{}: {}", impact.name, impact.reason);
            let is_critical = impact.criticality == Criticality::Critical;
            (impact.effect.as_str(), impact.name.clone(), detail, tip, under(Some(impact)) + "#lineage", is_critical)
        }
        Shape::Fold(parent, counts) => {
            let by_effect = [counts.broken, counts.stalled, counts.unknown, counts.altered];
            let (effect, count) =
                Effect::ALL.iter().zip(by_effect).find(|(_, count)| *count > 0).unwrap_or((&Effect::Altered, 0));
            let total: usize = by_effect.iter().sum();
            let detail = if count == total { format!("all {effect}") } else { format!("{count} of them {effect}") };
            (
                effect.as_str(),
                format!("{total} more"),
                detail,
                tally(counts),
                under(*parent) + "#consumers",
                counts.critical > 0,
            )
        }
    };
    let ((x, y), letters) = (corner(node, wide), ((wide - 16.0) / LETTER) as usize);
    html! {
        a.node.(tone).fold[matches!(node.shape, Shape::Fold(..))] href=(link) {
            title { (one_line(&shortened(&tip, 300))) @if is_critical { " (critical)" } }
            rect x=(x) y=(y) width=(wide) height=(HEIGHT) rx="7" {}
            text.name x=(x + 9.0) y=(y + 18.0) { (fitted(&name, letters)) }
            text.detail x=(x + 9.0) y=(y + 33.0) { (fitted(&detail, letters + 4)) }
            @if is_critical {
                circle.alarm cx=(x + wide - 5.0) cy=(y + 5.0) r="8" {}
                text.alarm x=(x + wide - 5.0) y=(y + 9.0) { "!" }
            }
        }
    }
}
