//! The consumers that read a function as a table. Binding takes such a table's columns on trust, so they are checked here.

use super::{
    propagate::{Hurt, States},
    view,
    world::World,
};
use crate::{model::*, sql::*};

/// What a function returns, as far as its own code says.
struct Returned {
    names: Vec<Name>,
    /// It may also pass on the columns of what it reads.
    has_star: bool,
}

fn has_star(code: &Code) -> bool {
    let words = lexemes(&code.sql, code.dialect);
    words.windows(2).any(|pair| pair[1].text == "*" && !pair[1].is_string && pair[0].text != "(")
}

fn returned(code: &Code) -> Returned {
    if !code.returns.is_empty() {
        return Returned { names: code.returns.iter().map(|name| Name::new(name)).collect(), has_star: false };
    }
    let program = parse(code);
    let inputs = vec![TableInput::Present(Relation::unknown(None, 0).into()); program.tables.len()];
    let names = bind(&program, &inputs, false).last_output.fields.into_iter().map(|field| field.name).collect();
    Returned { names, has_star: has_star(code) }
}

/// The columns that a function no longer returns, through its new code or through a star.
fn lost(world: &World<'_>, states: &States, function: AssetIndex, follows_renames: bool) -> Vec<Name> {
    let deltas = world.links(function).read_assets().filter_map(|read| states.get(&read)?.shape.as_ref());
    let mut lost: Vec<_> = deltas
        .flat_map(|(_, delta)| delta.lost().filter(|name| !follows_renames || delta.new_name(name).is_none()))
        .cloned()
        .collect();
    let is_redefined = world.is_defined(function) && !world.is_new(function);
    let Some(code) = world.definition(function).code.as_ref().filter(|_| is_redefined || !lost.is_empty()) else {
        return Vec::new();
    };
    let now = returned(code);
    if !now.has_star {
        lost = world.asset(function).code.iter().filter(|_| is_redefined).flat_map(|old| returned(old).names).collect();
    }
    lost.retain(|name| !name.text.is_empty() && now.names.iter().all(|kept| kept.key != name.key));
    lost
}

pub fn hurt(world: &World<'_>, states: &States, index: AssetIndex) -> Option<Hurt> {
    let links = world.links(index);
    let (program, code) = links.program.as_ref().zip(world.definition(index).code.as_ref())?;
    let is_a_table = |function: &&AssetIndex| {
        let names = &world.asset(**function).nicknames;
        program.table_calls.iter().any(|called| names.iter().any(|name| same_name(name.last(), called)))
    };
    let hurts = links.calls.iter().filter(is_a_table).filter_map(|&function| {
        let (lost, name) =
            (lost(world, states, function, view::follows_renames(world.asset(index))), &world.asset(function).name);
        let named = lost.iter().find(|column| mentions(&code.sql, &column.text, code.dialect));
        // With no other table, and no variable, the name can only be the function's column.
        let is_sure = program.tables.is_empty() && program.table_calls.len() == 1 && !world.is_defined(index);
        let (effect, reason) = match named {
            Some(column) if is_sure && !program.may_be_variable(column) => {
                (Effect::Broken, format!("it reads `{column}` of {name}, which no longer returns it"))
            }
            Some(column) => (Effect::Unknown, format!("it names `{column}`, which {name} no longer returns")),
            None => {
                let column = lost.first().filter(|_| has_star(code))?;
                (Effect::Unknown, format!("its star reads {name}, which no longer returns `{column}`"))
            }
        };
        Some(Hurt::new(effect, reason, Evidence::Sql, function))
    });
    hurts.min_by_key(|hurt| hurt.effect)
}
