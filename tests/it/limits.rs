//! Past a stated limit there is a clear refusal or a gap. Nothing hostile is `safe`, or stops the server.

use serde_json::{Value, json};

use crate::support::*;

const TABLE: &str = "CREATE TABLE t (a int, b int);\n";
const DROP: &str = "ALTER TABLE t DROP a;";

fn repeated(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

/// Each CTE is `step` over the one before, which it calls `@`.
fn chained(count: usize, step: &str) -> String {
    let steps = repeated(count, |n| format!(", c{} AS ({})", n + 1, step.replace('@', &format!("c{n}"))));
    format!("WITH c0 AS (SELECT a FROM t){steps} SELECT a FROM c{count}")
}

fn assert_answers(session: &mut Session) {
    assert!(session.call("resolve_entity", json!({"query": "t"})).is_object());
}

fn assert_says(reply: &Value, words: &str) {
    assert!(reply.to_string().contains(words), "no `{words}` in {:.600}", reply.to_string());
}

fn assert_fails(project: &Project, words: &str) {
    let report = project.check(DROP);
    assert_eq!(report["verdict"], "unknown");
    assert!(listed(&report["gaps"], "kind").contains("source_failed"));
    assert_says(&report["gaps"], words);
}

#[test]
fn a_proposal_past_a_limit_is_refused() {
    let (project, long) = (Project::with_schema("mysql", TABLE), "x".repeat(2_001));
    let mut session = project.serve();
    for (sql, words) in [
        (repeated(10_001, |n| format!("DROP TABLE u{n};")), "the limit is 10000"),
        (format!("ALTER TABLE t RENAME COLUMN a TO {long}"), "a name at line 1 is longer than the limit of 2000"),
        (format!("DROP TABLE {}t", "a.".repeat(1_000)), "a name at line 1"),
        (format!("CREATE VIEW {long} AS SELECT 1"), "a name at line 1"),
        (format!("ALTER TABLE t ADD z enum('{}')", long.repeat(13)), "a type at line 1"),
    ] {
        let ran = project.run("plan -", &sql);
        assert!(ran.status == 2 && ran.err.contains(words), "{words}: {:.300}", ran.err);
        assert_says(&session.call("score_change", json!({"sql": sql})), words);
    }
    let drop = |column: &str| json!({"kind": "drop_column", "entity": "t", "column": column});
    assert_says(&session.call("score_change", json!({"changes": vec![drop("a"); 10_001]})), "the limit is 10000");
    assert_says(&session.call("score_change", json!({"changes": [drop(&long)]})), "longer than 2000 bytes");
    assert_answers(&mut session);
    assert!(project.run("check -", &";".repeat((64 << 20) + 1)).err.contains("limit of 64 MiB"));
}

#[test]
fn a_source_past_a_limit_fails() {
    let project = Project::with_schema("mysql", &format!("{TABLE}CREATE TABLE u ({} int)", "x".repeat(2_001)));
    assert_fails(&project, "a name at db/schema.sql:2");

    // A file with a hole in it takes no room.
    std::fs::File::create(project.root.join("db/schema.sql")).unwrap().set_len((2 << 30) + 1).unwrap();
    assert_fails(&project, "limit of 2 GiB");

    project.write("db/schema.sql", repeated(1_000, |n| format!("CREATE TABLE u{n} (a int);")));
    project.write("shearpin.toml", format!("[sources]\nsql = {:?}\ndialect = 'postgres'\n", vec!["db"; 501]));
    assert_fails(&project, "the limit is 500000 assets");
}

#[test]
fn a_query_past_a_limit_is_unknown() {
    let joins = |count| {
        format!("SELECT t.b FROM t{}{}", repeated(count, |n| format!(" JOIN t x{n}")), " ON true".repeat(count))
    };
    let project = Project::with_schema("postgres", TABLE);
    let mut session = project.serve();
    for (query, words) in [
        (joins(2_001), "limit of 2000 joins"),
        (format!("SELECT {}b{} FROM t", "(".repeat(501), ")".repeat(501)), "limit of 500 levels"),
        (format!("SELECT b{} FROM t", "+b".repeat(250_000)), "limit of 500000 tokens"),
        (format!("SELECT b AS {} FROM t", "x".repeat(2_001)), "limit of 2000 bytes"),
    ] {
        project.write("db/view.sql", format!("CREATE VIEW v AS {query}"));
        let report = session.call("trace_impact", json!({"entity": "t", "column": "a"}));
        assert_eq!(effects(&report), "v unknown", "{words}");
        assert_says(&report, words);
    }
    project.write("db/view.sql", format!("CREATE VIEW v AS {}", joins(2_000)));
    assert_eq!(effects(&session.call("trace_impact", json!({"entity": "t", "column": "b"}))), "v broken");
}

#[test]
fn a_type_that_doubles_or_deepens_still_carries_a_change() {
    for (dialect, step) in [
        ("postgres", "SELECT x AS a, x AS b FROM @ x"),
        ("bigquery", "SELECT struct(a AS x, a AS y) AS a FROM @"),
        ("duckdb", "SELECT [a] AS a FROM @"),
    ] {
        let query = chained(60, step).replace("FROM t)", "FROM s.t)");
        let models = [("m", json!(query)), ("u", json!("SELECT a FROM s.m UNION ALL SELECT a FROM s.m"))];
        let project = Project::with_models(dialect, "t(a int)", &models);
        let change = json!({"kind": "change_type", "entity": "t", "column": "a", "to": "date"});
        let report = project.serve().call("score_change", json!({"changes": [change]}));
        assert_eq!(effects(&report), "m altered, u altered", "{dialect}");
    }
}

#[test]
fn a_hostile_view_in_a_proposal_is_judged() {
    let project = Project::with_schema("postgres", TABLE);
    let mut session = project.serve();
    for query in [
        chained(60, "SELECT x.a + y.a AS a FROM @ x, @ y"),
        chained(60, "SELECT * FROM @ UNION ALL SELECT * FROM @"),
        format!("SELECT a FROM t{}", repeated(200, |n| format!(" JOIN t x{n} USING (a)"))),
        format!("SELECT a{} AS x FROM t", " OR b = 1".repeat(5_000)),
    ] {
        let report = session.call("score_change", json!({"sql": format!("CREATE VIEW v AS {query}; {DROP}")}));
        assert_eq!(effects(&report), "v broken", "{query:.80}");
    }
}

#[test]
fn a_ring_of_views_is_judged_once_round() {
    let ring = repeated(50, |n| format!("CREATE VIEW v{} AS SELECT a FROM v{n};\n", n + 1));
    let first = "CREATE OR REPLACE VIEW v0 AS SELECT a FROM t";
    let project = Project::with_schema("mysql", &format!("{TABLE}{first};\n{ring}{first} UNION SELECT a FROM v50;"));
    let report = project.check(DROP);
    assert_eq!((&report["verdict"], report["impacts"].as_array().unwrap().len()), (&json!("breaking"), 51));
}

#[test]
fn a_jinja_bomb_leaves_its_model_unknown() {
    let project = Project::new();
    project.write("dbt_project.yml", "name: p\nvars:\n  again: \"{{ var ('again') }}\"\n");
    project.write("shearpin.toml", "[sources]\ndbt = ['.']\ndialect = 'postgres'\n");
    project.write("models/t.sql", "select 1 as a");
    project.write("models/m.sql", "select a from {{ ref('t') }}");
    let chain = format!("{{{{ 1{} }}}}", "+1".repeat(10_001));
    let macros = [
        ("chain()", chain.as_str()),
        ("forever()", "{{ forever() }}"),
        ("tree(x)", "{{ tree([x, x, x, x]) }}"),
        ("ping()", "{{ pong() }}"),
        ("pong()", "{{ ping() }}"),
        ("hoard()", "{% set kept = 'x' * 30000000 %}{{ p.hoard() }}"),
    ];
    project.write(
        "macros/all.sql",
        macros.map(|(head, body)| format!("{{% macro {head} %}}{body}{{% endmacro %}}")).concat(),
    );
    project.commit();
    let mut session = project.serve();
    let steps = "limit of 4000000 steps";
    for (jinja, words) in [
        (chain.as_str(), "limit of 20000 bytes"),
        ("{{ chain() }}", "limit of 20000 bytes"),
        ("{{ forever() }}", "limit of 80 levels"),
        ("{{ ping() }}", "limit of 80 levels"),
        ("{{ var('again') }}", "limit of 80 levels"),
        ("{% for i in range(99) %}{{ ' ' * 999999 }}{% endfor %}", "limit of 16 MiB"),
        ("{% set n = namespace(x='x') %}{% for i in range(40) %}{% set n.x = n.x ~ n.x %}{% endfor %}", steps),
        ("{% set x = [1] %}{% for i in range(40) %}{% do x.extend(x) %}{% endfor %}", steps),
        ("{{ hoard() }}", steps),
        ("{{ tree('x' * 999999) }}", steps),
    ] {
        project.write("models/m.sql", format!("select {jinja} as a from {{{{ ref('t') }}}}"));
        let report = session.call("score_change", json!({"base": "main"}));
        assert_eq!(effects(&report), "m unknown", "{jinja:.80}");
        assert_says(&report, words);
    }
    assert_answers(&mut session);
}

#[test]
fn only_the_first_slips_get_a_hint_and_all_are_gaps() {
    let project = Project::with_schema("postgres", "CREATE TABLE customers (a int)");
    let report = project.check(&repeated(30, |n| format!("DROP TABLE customers{n};")));
    let gaps = listed(&report["gaps"], "message");
    assert_eq!((report["verdict"].as_str(), gaps.matches("Did you mean").count()), (Some("unknown"), 20));
}

#[test]
fn a_place_is_found_far_along_one_line() {
    let project = Project::with_schema("postgres", TABLE);
    let report = project.check(&format!("{} FROBNICATE t; {DROP}", "SELECT 'é';".repeat(500)));
    assert_says(&report["gaps"], "SELECT 'é'; FROBNICATE t; ALTER");
}

#[test]
fn a_wide_table_and_many_tenants_keep_their_names_apart() {
    let columns = |rest: &str| repeated(300, |n| format!("c{n}{rest}, "));
    let tenant = |n| {
        format!(
            "CREATE TABLE s{n}.w ({}z int); CREATE VIEW s{n}.v AS SELECT {}1 FROM s{n}.w;",
            columns(" int"),
            columns("")
        )
    };
    let project = Project::with_schema("postgres", &repeated(3, tenant));
    assert_eq!(effects(&project.check("ALTER TABLE s1.w DROP c299")), "s1.v broken");
    assert_eq!(effects(&project.check("ALTER TABLE s1.w DROP z")), "");
}

#[test]
fn views_with_one_body_in_one_file_are_each_fixed() {
    for path in ["db/views.sql", "db/V2__views.sql"] {
        let project = Project::with_schema("mysql", "");
        project.write("db/V1__table.sql", TABLE);
        project.write(path, repeated(3, |n| format!("CREATE VIEW v{n} AS SELECT a FROM t;\n")));
        let plan = project.json("plan -", "ALTER TABLE t RENAME COLUMN a TO z");
        (0..3).for_each(|n| assert_says(&plan, &format!("VIEW v{n} AS SELECT z as a FROM t")));
    }
}
