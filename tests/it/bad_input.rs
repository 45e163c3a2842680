//! Bad input gets an error that names the cause and the way out, and never a pass.

use serde_json::json;

use crate::support::*;

#[test]
fn a_wrong_set_up_exits_with_2() {
    for (toml, args, words) in [
        ("[policy]\nfail_one = 'risky'", "check -", "unknown field `fail_one`"),
        ("[policy.rules]\ncascades = 'safe'", "check -", "did you mean `cascade`"),
        ("", "check absent.sql", "absent.sql cannot be read"),
        ("", "check - --dbt absent", "does not exist"),
        ("", "check --base main", "not in a git repository"),
        ("", "check - --datahub http://user:secret@localhost", "DATAHUB_GMS_TOKEN"),
        ("", "serve --http 0.0.0.0:0", "loopback"),
        ("", "audit plan-0", "no plan with that id"),
    ] {
        let project = Project::with_schema("postgres", "");
        project.configure(toml);
        let ran = project.run(args, "");
        assert!(ran.status == 2 && ran.err.contains(words) && !ran.err.contains("secret"), "{args}: {}", ran.err);
    }
}

#[test]
fn wrong_arguments_come_back_as_a_result() {
    let project = Project::shop();
    let mut session = project.serve();
    let retype = |to: &str| json!({"changes": [{"kind": "change_type", "entity": "orders", "column": "id", "to": to}]});
    for (arguments, words) in [
        (json!({}), "exactly one of"),
        (json!({"sql": "SELECT 1", "force": true}), "unknown field `force`"),
        (json!({"sql": "SELECT 1", "limit": 501}), "from 1 to 500"),
        (json!({"sql": "SELECT 1", "cursor": "x"}), "call again without it"),
        (retype(""), "needs `to`"),
        (retype("int; DROP TABLE orders"), "not a SQL type"),
    ] {
        let error = session.call("score_change", arguments);
        assert!(error.as_str().is_some_and(|error| error.contains(words)), "{error}");
    }
}

#[test]
fn a_cut_off_artifact_is_a_failed_source() {
    let shop = Project::shop();
    shop.write("analytics/target/manifest.json", &shop.read("analytics/target/manifest.json")[..5000]);
    let report = shop.json("check changes/drop_fax.sql", "");
    assert_eq!(
        (report["verdict"].as_str(), listed(&report["gaps"], "kind").as_str()),
        (Some("unknown"), "source_failed")
    );
}

#[test]
fn monstrous_sql_neither_crashes_nor_clears_a_consumer() {
    let doubling: String =
        (1..60).map(|level| format!(", c{level} as (select * from c{0} x, c{0} y)", level - 1)).collect();
    let models = [
        ("chained", json!(format!("select {}a as x from s.t", "a + ".repeat(20_000)))),
        ("doubling", json!(format!("with c0 as (select a from s.t){doubling} select 1 as x from c59"))),
        ("nested", json!(format!("select {}a{} as x from s.t", "(".repeat(20_000), ")".repeat(20_000)))),
        ("ping", json!("select a from s.t, s.pong")),
        ("pong", json!("select 1 as z from s.ping")),
    ];
    let report = Project::with_models("postgres", "t(a int)", &models).json("trace t a", "");
    assert_eq!(effects(&report), "chained broken, doubling broken, ping broken, pong stalled, nested unknown");
}

#[test]
fn mangled_migrations_never_panic() {
    let shop = Project::shop();
    let text = ["V1__customers_and_orders", "V3__receipts"]
        .map(|name| shop.read(&format!("db/migrations/{name}.sql")))
        .concat();
    let words: Vec<_> = text
        .split(' ')
        .chain("ALTER DROP RENAME 'é \" $$ /* ; ( ) GO DELIMITER BEGIN END EXEC \\".split(' '))
        .collect();
    let (mut random, mut session) = (fastrand::Rng::with_seed(7), shop.serve());
    for dialect in shearpin::inside::Dialect::ALL.iter().cycle().take(400) {
        let start = random.usize(..words.len());
        let sql: Vec<_> = words[start..]
            .iter()
            .map(|&word| if random.u8(..6) == 0 { words[random.usize(..words.len())] } else { word })
            .collect();
        assert!(session.call("score_change", json!({"sql": sql.join(" "), "dialect": dialect}))["verdict"].is_string());
    }
}

#[test]
fn a_drop_is_found_behind_joined_strings_escapes_and_delimiters() {
    let project = Project::with_schema("postgres", "CREATE TABLE t (a int, b int)");
    for sql in [
        "DO $$ BEGIN EXECUTE 'ALTER TABLE t ' || 'DROP COLUMN a'; END $$",
        "delimiter d//\nCREATE FUNCTION f() RETURNS void AS $$ BEGIN ALTER TABLE t DROP a; END $$ LANGUAGE plpgsql;\nd//\nSELECT f();",
        "DO $$ DECLARE n int;\ndelimiter text; BEGIN ALTER TABLE t DROP a; END $$",
        "DO $$ BEGIN EXECUTE E'''''é'; ALTER TABLE t DROP COLUMN a; END $$",
    ] {
        assert_eq!(listed(&project.check(sql)["changes"], "kind column"), "drop_column a", "{sql}");
    }
}
