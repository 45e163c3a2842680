//! A script or a routine's body, split into statements and bound. The first byte picks the dialect.
#![no_main]

use shearpin::inside::*;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&first, text)) = data.split_first() else { return };
    let (sql, dialect) = (String::from_utf8_lossy(text).into_owned(), Dialect::ALL.get(usize::from(first % 9)).copied());
    let program = parse(&Code { sql, dialect, kind: CodeKind::Script, ..Code::default() });
    let unknown = TableInput::Present(Relation::unknown(None, 0).into());
    bind(&program, &vec![unknown; program.tables.len()], true);
});
