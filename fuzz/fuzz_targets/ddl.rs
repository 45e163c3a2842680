//! A migration, from its text to its net effect. The first byte picks the dialect.
#![no_main]

use shearpin::inside::*;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&first, text)) = data.split_first() else { return };
    let script = Script { file: None, sql: String::from_utf8_lossy(text).into_owned() };
    let graph = Graph::default();
    drop(from_scripts(&[script], Dialect::ALL.get(usize::from(first % 9)).copied(), &|| &graph));
});
