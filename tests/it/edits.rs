//! Migrations and declarations, as people write and edit them.

use crate::support::*;

const SCHEMA: &str =
    "CREATE TABLE t (a int, b int);\nCREATE VIEW v AS SELECT b FROM t;\nCREATE VIEW w AS SELECT b FROM v;\n";

fn committed() -> Project {
    let project = Project::with_schema("postgres", SCHEMA);
    project.write("db/V1__make.sql", "CREATE TABLE u (a int, z int);\nALTER TABLE u DROP z;\n");
    project.commit();
    project
}

fn since(project: &Project) -> (String, String) {
    let report = project.json("check --base main", "");
    (listed(&report["changes"], "kind entity column"), effects(&report))
}

#[test]
fn an_edited_declaration_changes_what_it_declares() {
    for (old, new, changes, effects) in [
        ("a int, b int", "a int", "drop_column t b", "v broken, w stalled"),
        ("CREATE VIEW v AS SELECT b FROM t;", "", "drop_table v", "w broken"),
        ("SELECT b FROM t", "SELECT a FROM t", "drop_column v b, add_column v a", "w broken"),
        ("(a int, b int)", "(\n  a INT, -- key\n  b integer\n)", "", ""),
    ] {
        let project = committed();
        project.replace("db/schema.sql", old, new);
        assert_eq!(since(&project), (changes.into(), effects.into()), "{new}");
    }
}

#[test]
fn only_the_new_statements_of_an_edited_migration_count() {
    let project = committed();
    project.replace("db/V1__make.sql", "DROP z;", "DROP z;\nALTER TABLE t DROP b;");
    assert_eq!(since(&project), ("drop_column t b".into(), "v broken, w stalled".into()));
}

#[test]
fn files_apply_in_their_tools_order_and_only_on_the_way_up() {
    let project = committed();
    project.write("db/V10__drop.sql", "ALTER TABLE u DROP c;");
    project.write("db/V9__rename.sql", "ALTER TABLE u RENAME a TO c;");
    project.write("db/U9__rename.sql", "DROP TABLE t;");
    project.write("db/20270101_note.sql", "-- +goose Up\nALTER TABLE t ADD n int;\n-- +goose Down\nDROP TABLE t;");
    assert_eq!(since(&project).0, "drop_column u a, add_column t n");
}

#[test]
fn a_migration_that_is_not_sql_is_a_gap() {
    let project = committed();
    project.write("alembic/versions/1.py", "revision = '1'\ndef upgrade():\n    op.drop_column('t', 'b')\n");
    let report = project.json("check --base main", "");
    assert_eq!((report["verdict"].as_str(), listed(&report["gaps"], "kind").as_str()), (Some("unknown"), "unread_sql"));
}

#[test]
fn a_call_is_followed_into_the_history_or_else_is_a_gap() {
    let routine = "CREATE FUNCTION tidy() RETURNS void LANGUAGE plpgsql AS $$ BEGIN ALTER TABLE t DROP b; END $$;";
    let project = Project::with_schema("postgres", &format!("{SCHEMA}{routine}"));
    assert_eq!(effects(&project.check("SELECT tidy();")), "v broken, w stalled");
    assert_eq!(project.check("SELECT other();")["verdict"], "unknown");
}

#[test]
fn a_dbt_model_is_not_taken_for_a_harmless_migration() {
    let (shop, model) = (Project::shop(), "analytics/models/staging/stg_orders.sql");
    assert!(shop.run(&format!("check {model}"), "").err.contains("--base"));
    assert_eq!(shop.check(&shop.read(model))["verdict"], "unknown");
}

#[test]
fn files_as_windows_saves_them_give_the_same_report() {
    let report = |shop: &Project| shop.run("check changes/rename_email.sql", "").out;
    let clean = report(&Project::shop());
    let utf8 = |text: &str| text.as_bytes().to_vec();
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    for encode in [&utf8 as &dyn Fn(&str) -> Vec<u8>, &utf16] {
        let shop = Project::shop();
        for file in walkdir::WalkDir::new(&shop.root).into_iter().flatten().filter(|entry| entry.file_type().is_file())
        {
            let text = std::fs::read_to_string(file.path()).unwrap();
            shop.write(file.path(), encode(&format!("\u{feff}{text}\n\n").replace("\r\n", "\n").replace('\n', "\r\n")));
        }
        assert_eq!(report(&shop), clean);
    }
}

#[test]
fn a_statement_taken_out_of_a_migration_is_undone() {
    let shop = Project::shop();
    shop.commit();
    shop.replace("db/migrations/V2__coupons.sql", "coupon_code", "coupon");
    assert!(since(&shop).1.contains("stg_orders broken"));

    for (old, new, changes, passes) in [
        ("ALTER TABLE u ADD c int;", "", "drop_column u c", false),
        ("ADD c int", "ADD c text", "change_type u c", false),
        ("ADD c int", "ADD COLUMN c integer DEFAULT 0", "", true),
        ("ADD c int;", "ADD c int; -- why", "", true),
        ("ALTER TABLE u RENAME a TO k;", "", "", false),
    ] {
        let project = Project::with_schema("postgres", "CREATE VIEW x AS SELECT c FROM u;");
        project.write("db/V1__make.sql", "CREATE TABLE u (a int);");
        project.write("db/V2__more.sql", "ALTER TABLE u ADD c int;\nALTER TABLE u RENAME a TO k;\n");
        project.commit();
        project.replace("db/V2__more.sql", old, new);
        let report = project.json("check --base main", "");
        assert_eq!((since(&project).0.as_str(), report["passes"].as_bool()), (changes, Some(passes)), "{old}: {new}");
    }
}

#[test]
fn a_new_consumer_is_broken_where_its_column_is_surely_missing() {
    let function = |body| format!("CREATE FUNCTION f(p int) RETURNS int LANGUAGE plpgsql AS $$ {body} $$;");
    let variables = "DECLARE n int; r record; BEGIN FOR r IN SELECT a FROM t LOOP \
        SELECT a INTO n FROM t WHERE a IN (p, f.p, n, r.a, $1) AND found; END LOOP; RETURN n; END";
    for (sql, effects) in [
        ("CREATE VIEW x AS SELECT nope FROM t;", "x broken"),
        ("CREATE VIEW x AS SELECT nope FROM elsewhere;", ""),
        ("CREATE TABLE n (a int); CREATE VIEW x AS SELECT a FROM n; ALTER TABLE n RENAME a TO b;", ""),
        ("ALTER TABLE t ADD c int; CREATE VIEW x AS SELECT c FROM t;", ""),
        ("SELECT nope FROM t;", "db/new.sql broken"),
        ("UPDATE t SET b = a; ALTER TABLE t DROP a;", ""),
        (&function("BEGIN RETURN (SELECT nope FROM t); END"), "f broken"),
        (&function(variables), ""),
    ] {
        let project = committed();
        project.write("db/new.sql", sql);
        assert_eq!(since(&project).1, effects, "{sql}");
    }
    let project = committed();
    project.write("db/V2__drop.sql", "ALTER TABLE t DROP a;");
    project.write("db/new.sql", "SELECT a FROM t;");
    assert_eq!(since(&project).1, "db/new.sql broken");
}

#[test]
fn a_script_edited_to_read_a_missing_column_is_broken() {
    let project = Project::with_schema("postgres", SCHEMA);
    project.write("db/report.sql", "SELECT a FROM t;");
    project.commit();
    project.write("db/report.sql", "SELECT nope FROM t;");
    assert_eq!(since(&project).1, "db/report.sql broken");
}

#[test]
fn sql_is_read_under_its_other_endings() {
    for ending in ["ddl", "psql", "PGSQL"] {
        let project = Project::with_schema("postgres", SCHEMA);
        project.write(format!("db/x.{ending}"), "CREATE VIEW x AS SELECT a FROM t;");
        project.commit();
        project.write(format!("db/V2__drop.{ending}"), "ALTER TABLE t DROP a;");
        project.write(format!("db/U2__drop.{ending}"), "DROP TABLE t;");
        assert_eq!(since(&project), ("drop_column t a".into(), "x broken".into()), "{ending}");
    }
}

#[test]
fn a_query_files_parameters_are_no_columns() {
    let project = committed();
    let queries =
        "-- name: Find :many\nSELECT a FROM t WHERE a < cast(@horizon AS int) AND a > sqlc.arg(least) LIMIT @most;\n";
    project.write("db/queries.sql", queries);
    assert_eq!(project.json("check --base main", "")["passes"], true);
    project.commit();
    assert_eq!(effects(&project.check("ALTER TABLE t DROP a")), "db/queries.sql broken");
    project.write("db/queries.sql", "SELECT @ a FROM t;");
    assert_eq!(effects(&project.check("ALTER TABLE t DROP a")), "db/queries.sql unknown");
}

#[test]
fn a_statement_that_names_a_missing_column_is_refused() {
    let is_refused =
        |project: &Project, sql| listed(&project.check(sql)["findings"], "rule").contains("refused-statement");
    let project = committed();
    for (sql, refused) in [
        ("CREATE INDEX ON u (nope)", true),
        ("INSERT INTO u (a, z) VALUES (1, 2)", true),
        ("UPDATE u x SET a = 1, nope = 2", true),
        ("ALTER TABLE u ADD CHECK (a > 0 AND nope > 0)", true),
        ("ALTER TABLE u ADD FOREIGN KEY (a) REFERENCES t (nope)", true),
        ("ALTER TABLE u RENAME a TO c; CREATE INDEX ON u (a)", true),
        ("CREATE TABLE n (a int, PRIMARY KEY (b))", true),
        ("ALTER TABLE u ADD UNIQUE (c), ADD c int", false),
        ("ALTER TABLE u DROP a; ALTER TABLE u ADD a int; UPDATE u SET a = 1", false),
        ("CREATE INDEX ON u (pg_catalog.abs(a), (a + 1), a DESC)", false),
        ("SELECT widen(); CREATE INDEX ON u (nope)", false),
        ("CREATE INDEX ON elsewhere (nope)", false),
    ] {
        assert_eq!(is_refused(&project, sql), refused, "{sql}");
    }
    for hole in
        ["INSERT INTO u (other) VALUES (1)", "DO $$ BEGIN EXECUTE format('ALTER TABLE %I ADD c int', x); END $$"]
    {
        project.write("db/V2__hole.sql", hole);
        assert!(!is_refused(&project, "CREATE INDEX ON u (nope)"), "{hole}");
        assert!(is_refused(&project, "ALTER TABLE u DROP a; CREATE INDEX ON u (a)"), "{hole}");
    }
}

#[test]
fn a_plan_that_fixes_nothing_keeps_its_verdict() {
    let plan = committed().json("plan -", "ALTER VIEW v RENAME COLUMN b TO c");
    assert_eq!(plan["verdict_after_fix"], plan["verdict"]);
    let project = Project::with_schema("postgres", "");
    let reader = "CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT b FROM v';";
    project.write("db/V1__make.sql", format!("{SCHEMA}{reader}"));
    assert_eq!(project.json("plan -", "ALTER VIEW v RENAME COLUMN b TO c")["verdict_after_fix"], "breaking");
}

#[test]
fn everyday_upkeep_passes_on_each_platform() {
    let guarded =
        "SET @s = (SELECT IF(count(*) = 0, 'ALTER TABLE t ADD c int', 'SELECT 1') FROM information_schema.columns);
        PREPARE s FROM @s; EXECUTE s;";
    for (dialect, sql, verdict) in [
        ("mysql", guarded, "safe"),
        ("mysql", "ALTER TABLE t CHARSET = utf8mb4; ALTER DATABASE d COLLATE utf8mb4_bin", "safe"),
        ("mysql", "ALTER TABLE t MODIFY b int FIRST", "risky"),
        ("mysql", "ALTER TABLE t RENAME INDEX i TO j", "risky"),
        ("mssql", "DBCC CHECKIDENT ('t', RESEED, 1); CREATE FULLTEXT CATALOG c", "safe"),
        ("mssql", "DISABLE TRIGGER g ON t; ENABLE TRIGGER g ON t", "risky"),
        ("snowflake", "ALTER TASK k SUSPEND; ALTER PIPE p REFRESH; ALTER STAGE s SET URL = 'x'", "safe"),
        ("snowflake", "CREATE TASK k AS DELETE FROM t WHERE a = 1", "safe"),
        ("snowflake", "ALTER TASK k MODIFY AS UPDATE t SET nope = 1", "unknown"),
    ] {
        assert_eq!(Project::with_schema(dialect, SCHEMA).check(sql)["verdict"], verdict, "{sql}");
    }
}
