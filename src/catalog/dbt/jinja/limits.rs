//! Keeps one rendering, with all the macros and variables that it reaches, within one budget.

use std::io;

use minijinja::{Environment, Error, State, Value, value::ValueKind};

use super::{Run, refusal, tags};

/// About fifty times what the largest published models use. A step also pays for 64 bytes, so this bounds memory.
pub const FUEL: u64 = 4_000_000;
/// About where minijinja stops a macro that calls itself.
pub const DEEPEST_CALL: usize = 80;
const LONGEST_OUTPUT: usize = 16 << 20;

/// Also what keeps a list from being put inside itself, which nothing could print or compare.
const DEEPEST_VALUE: usize = 32;
/// How much text, and how many items, one step may pass over.
pub const BYTES_A_STEP: usize = 64;
pub const ITEMS_A_STEP: usize = 16;

/// The function through which a template starts with some of its fuel gone.
pub const SPEND: &str = "_shearpin_spend";

pub fn spend(state: &mut State<'_, '_>, fuel: u64) -> Result<&'static str, Error> {
    state.consume_fuel(fuel).map(|()| "")
}

pub fn spent(state: &State<'_, '_>) -> u64 {
    state.fuel_levels().map_or(0, |(used, _)| used)
}

pub fn check_depth(depth: usize) -> Result<(), Error> {
    if depth > DEEPEST_VALUE { Err(refusal(format!("a value nests more than {DEEPEST_VALUE} deep"))) } else { Ok(()) }
}

pub fn weigh_names(state: &mut State<'_, '_>, names: &str) -> Result<(), Error> {
    names.split_whitespace().filter_map(|name| state.lookup(name)).try_for_each(|value| weigh(state, &value))
}

/// Pays for a value as if it shared nothing. `[x, x]` is cheap to build again and again, and minijinja prints all of
/// it before it asks for fuel.
pub fn weigh(state: &State<'_, '_>, value: &Value) -> Result<(), Error> {
    weigh_items(state, value, 0)
}

fn weigh_items(state: &State<'_, '_>, value: &Value, depth: usize) -> Result<(), Error> {
    let is_map = value.kind() == ValueKind::Map;
    let has_items = is_map || matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable);
    let Some(items) = has_items.then(|| value.try_iter().ok()).flatten() else { return Ok(()) };
    check_depth(depth)?;
    for (place, item) in items.enumerate() {
        let held = is_map.then(|| value.get_item(&item).ok()).flatten();
        state.consume_fuel(u64::from(place % ITEMS_A_STEP == 0))?;
        for inner in [item].iter().chain(&held) {
            state.consume_fuel((inner.as_str().map_or(0, str::len) / BYTES_A_STEP) as u64)?;
            weigh_items(state, inner, depth + 1)?;
        }
    }
    Ok(())
}

pub fn too_deep() -> String {
    format!("macros call one another deeper than the limit of {DEEPEST_CALL} levels")
}

/// Does some work one call deeper.
pub fn deeper<T>(run: &Run, work: impl FnOnce() -> T) -> Result<T, Error> {
    if run.notes().depth == DEEPEST_CALL {
        return Err(refusal(too_deep()));
    }
    run.notes().depth += 1;
    let done = work();
    run.notes().depth -= 1;
    Ok(done)
}

/// A template's text as it may be compiled.
pub fn source(text: &str) -> Result<String, Error> {
    tags::check_length(text).map_err(refusal)?;
    Ok(tags::adapted(text))
}

/// The output, and the fuel that it took.
pub fn render(environment: &Environment<'_>, text: &str, context: Value) -> Result<(String, u64), Error> {
    let (source, mut output) = (source(text)?, Output::default());
    let template = environment.template_from_str(&source)?;
    match template.render_captured_to(context, &mut output).map(|captured| spent(captured.state())) {
        Err(_) if output.is_full => Err(refusal("it renders to more than the limit of 16 MiB")),
        used => Ok((String::from_utf8(output.bytes).map_err(|error| refusal(error.to_string()))?, used?)),
    }
}

#[derive(Default)]
struct Output {
    bytes: Vec<u8>,
    is_full: bool,
}

impl io::Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.is_full |= self.bytes.len() + bytes.len() > LONGEST_OUTPUT;
        if self.is_full { Err(io::ErrorKind::FileTooLarge.into()) } else { self.bytes.write(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
