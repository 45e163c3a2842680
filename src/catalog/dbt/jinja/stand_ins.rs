//! Common macros that ask the warehouse, where their columns can be had without its answer.

use minijinja::Value;

use super::{Run, adapter, context::Arguments};
use crate::sql::OPTIONAL_PREFIX;

/// `None` where the macro itself must run.
pub(super) fn of(run: &Run, id: &str, arguments: &Arguments<'_>) -> Option<Value> {
    match id {
        // It only decides how many rows a date spine has.
        "macro.dbt_utils.get_intervals_between" | "macro.dbt.get_intervals_between" => Some(1.into()),
        "macro.dbt_utils.star" if adapter::is_unlisted(run, &arguments.get(0, "from")?) => star(arguments),
        _ => None,
    }
}

/// The columns that a table has when dbt compiles are those that `*` gives, unless they are to be renamed.
fn star(arguments: &Arguments<'_>) -> Option<Value> {
    let given = |position, name| arguments.get(position, name).filter(Value::is_true);
    [(3, "prefix"), (4, "suffix"), (7, "rename")]
        .into_iter()
        .all(|(position, name)| given(position, name).is_none())
        .then_some(())?;
    let star = given(1, "relation_alias").map_or("*".to_owned(), |alias| format!("{alias}.*"));
    let Some(except) = given(2, "except") else { return Some(star.into()) };
    let is_plain = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let names = except
        .as_object()?
        .try_iter()?
        .map(|name| Some(format!("{OPTIONAL_PREFIX}{}", name.as_str().filter(is_plain)?)));
    Some(format!("{star} except ({})", names.collect::<Option<Vec<_>>>()?.join(", ")).into())
}
