//! What depends on more than a column's name. `tests/e2e/test_dependants.py` has PostgreSQL's own answers.

use crate::support::*;

#[test]
fn only_a_key_that_is_needed_breaks_its_dependants() {
    let schema = "CREATE TABLE t (a int, b int, c int, PRIMARY KEY (a), UNIQUE KEY by_b (b), KEY by_c (c));
        CREATE TABLE u (b int, CONSTRAINT to_t FOREIGN KEY (b) REFERENCES t (b));";
    let project = Project::with_schema("mysql", schema);
    for (sql, hurt) in [
        ("DROP INDEX by_b ON t", "u.to_t broken"),
        ("ALTER TABLE t DROP KEY by_b", "u.to_t broken"),
        ("ALTER TABLE t DROP KEY by_b, ADD KEY wider (b, c)", ""),
        ("ALTER TABLE t DROP KEY by_c, DROP PRIMARY KEY", ""),
    ] {
        assert_eq!(effects(&project.check(sql)), hurt, "{sql}");
    }
}

#[test]
fn an_index_is_safe_to_drop_only_where_it_is_known_to_be_plain() {
    let schema = "CREATE TABLE t (a int, b int); CREATE INDEX ON t (a); CREATE UNIQUE INDEX ON t (b);";
    let project = Project::with_schema("postgres", schema);
    for (index, verdict) in [("t_a_idx", "safe"), ("t_b_idx", "risky"), ("other", "risky")] {
        assert_eq!(project.check(&format!("DROP INDEX {index}"))["verdict"], verdict, "{index}");
    }
}

#[test]
fn an_edited_declaration_can_take_a_key_or_require_a_column() {
    let schema = "CREATE TABLE t (a int UNIQUE, b int);
        CREATE PROCEDURE p() LANGUAGE sql AS $$ INSERT INTO t (a) VALUES (1) ON CONFLICT (a) DO NOTHING $$;";
    for (old, new, hurt) in [
        ("a int UNIQUE", "a int", "p broken"),
        ("a int UNIQUE", "a int PRIMARY KEY", ""),
        ("b int", "b int NOT NULL", "p broken"),
        ("b int", "b int NOT NULL DEFAULT 0", ""),
    ] {
        let project = Project::with_schema("postgres", schema);
        project.commit();
        project.replace("db/schema.sql", old, new);
        assert_eq!(effects(&project.json("check --base main", "")), hurt, "{new}");
    }
}

#[test]
fn a_repeatable_migration_is_run_alone_on_the_views_that_stand() {
    for (first, hurt) in [
        ("CREATE OR REPLACE VIEW", "v broken, w stalled"),
        ("DROP VIEW IF EXISTS v CASCADE; CREATE OR REPLACE VIEW", "w broken"),
    ] {
        let project = Project::with_schema("postgres", "");
        project.write("db/V1__make.sql", "CREATE TABLE t (a int, b int);");
        project.write("db/R__v.sql", format!("{first} v AS SELECT a, b FROM t;"));
        project.write("db/R__w.sql", "CREATE OR REPLACE VIEW w AS SELECT a FROM v;");
        project.commit();
        project.replace("db/R__v.sql", "a, b", "a");
        assert_eq!(effects(&project.json("check --base main", "")), hurt, "{first}");
    }
}

#[test]
fn a_history_with_signs_of_a_hole_does_not_call_a_new_view_broken() {
    for (file, sql, hurt) in [
        ("V3__more.sql", "ALTER TABLE u ADD z int;", "x broken"),
        ("V3__more.sql", "ALTER TYPE e RENAME VALUE 'a' TO 'b';", "x broken"),
        ("V3__more.sql", "ALTER TABLE t ADD c int; ALTER TABLE t DROP c; SELECT unknown();", "x broken"),
        ("V4__later.sql", "ALTER TABLE u ADD z int;", "x unknown"),
        ("V3__more.sql", "SELECT AddGeometryColumn('t', 'c', 4326, 'POINT', 2);", "x unknown"),
        ("V3__more.sql", "\\i more.sql\n", "x unknown"),
        ("V3__more.sql", "CREATE INDEX ON t (other);", "x unknown"),
        ("V3__more.sql", "CREATE VIEW old AS SELECT c FROM t;", "x unknown"),
        ("V3__More.java", "class V3__More extends BaseJavaMigration {}", "x unknown"),
    ] {
        let project = Project::with_schema("postgres", "");
        project.write("db/V1__t.sql", "CREATE TABLE t (a int);");
        project.write("db/V2__u.sql", "CREATE TABLE u (a int);");
        project.write(format!("db/{file}"), sql);
        let report = project.check("CREATE VIEW x AS SELECT c FROM t;");
        assert_eq!((effects(&report).as_str(), report["passes"] == true), (hurt, hurt == "x unknown"), "{sql}");
    }
}

#[test]
fn a_dump_beside_its_migration_adds_nothing_to_the_change_or_the_plan() {
    let project =
        Project::with_schema("postgres", "-- Name: t; Type: TABLE; Schema: public\nCREATE TABLE public.t (a int);");
    project.write("db/1_make.sql", "CREATE TABLE t (a int);");
    project.commit();
    project.write("db/2_rename.sql", "SET lock_timeout = '5s';\nALTER TABLE t RENAME a TO b;");
    project.replace("db/schema.sql", "(a int)", "(b int)");
    assert_eq!(listed(&project.json("check --base main", "")["changes"], "kind column"), "rename_column a");
    let files = listed(&project.json("plan --base main --strategy direct", "")["files"], "content");
    assert!(files.contains("RENAME COLUMN") && !files.contains("CREATE TABLE"), "{files}");
}

#[test]
fn an_overload_is_missed_only_by_its_own_callers_and_only_once_it_stays_away() {
    let function =
        |name: &str, body: &str| format!("CREATE FUNCTION {name} RETURNS int LANGUAGE sql AS 'SELECT {body}';\n");
    let routines = [("f(a int)", "1"), ("f(a int, b int)", "2"), ("one()", "f(1)"), ("two()", "f(1, 2)")];
    let project = Project::with_schema("postgres", "");
    let made: String = routines.iter().map(|(name, body)| function(name, body)).collect();
    project.write("db/R__f.sql", format!("DROP FUNCTION IF EXISTS f(int);\n{made}"));
    project.commit();
    assert_eq!(effects(&project.check("DROP FUNCTION f(int)")), "one broken");
    project.replace("db/R__f.sql", "f(1, 2)", "f(2, 3)");
    assert_eq!(effects(&project.json("check --base main", "")), "");
}

#[test]
fn an_array_of_arrays_fits_an_array_on_postgresql() {
    let procedure =
        |value| format!("CREATE OR REPLACE PROCEDURE p() LANGUAGE sql AS 'INSERT INTO t SELECT {value} FROM t';");
    let project = Project::with_schema("postgres", &format!("CREATE TABLE t (a bigint[]); {}", procedure("a")));
    assert_eq!(effects(&project.check(&procedure("array_agg(a)"))), "");
}

#[test]
fn a_plan_moves_the_fields_of_records_and_trigger_rows_to_the_new_name() {
    let schema = "CREATE TABLE t (a int);
        CREATE FUNCTION f() RETURNS int LANGUAGE plpgsql AS $$ DECLARE r t%ROWTYPE; BEGIN SELECT * INTO r FROM t; RETURN r.a; END $$;
        CREATE FUNCTION g() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.a := 1; RETURN NEW; END $$;
        CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION g();";
    let project = Project::with_schema("postgres", "");
    project.write("db/V1__make.sql", schema);
    let files = listed(&project.json("plan -", "ALTER TABLE t RENAME a TO b")["files"], "content");
    assert!(files.contains("RETURN r.b;") && files.contains("NEW.b := 1;"), "{files}");
}

#[test]
fn snowflakes_tasks_pipes_streams_and_dynamic_tables_are_consumers() {
    for (consumer, hurt) in [
        ("CREATE TASK k SCHEDULE = '1 minute' AS DELETE FROM t WHERE a = 1", "K (task) broken"),
        ("CREATE PIPE p AS COPY INTO t (a) FROM (SELECT $1 FROM @s)", "P (pipe) broken"),
        ("CREATE DYNAMIC TABLE d TARGET_LAG = DOWNSTREAM AS SELECT a FROM t", "D broken"),
        ("CREATE STREAM s ON TABLE t; CREATE VIEW v AS SELECT a FROM s", "V broken"),
    ] {
        let project = Project::with_schema("snowflake", &format!("CREATE TABLE t (a int, b int); {consumer};"));
        let found = effects(&project.check("ALTER TABLE t DROP COLUMN a"));
        assert!(found.contains(hurt), "{consumer}: {found}");
        assert_eq!(project.check("ALTER TABLE t DROP COLUMN b")["passes"], true, "{consumer}");
    }
}

#[test]
fn sql_servers_calls_and_synonyms_are_followed() {
    let schema = "CREATE TABLE t (a int, b int); CREATE SYNONYM s FOR t;
        GO
        CREATE PROCEDURE p @x int AS SELECT a FROM s
        GO
        CREATE FUNCTION f(@x int) RETURNS int AS BEGIN RETURN 1 END
        GO
        CREATE PROCEDURE q AS BEGIN DECLARE @r int = dbo.f(1); EXEC @r = p @x = 1 END";
    let project = Project::with_schema("mssql", schema);
    for (sql, hurt) in [
        ("ALTER PROCEDURE p @y int AS SELECT 1", "q broken"),
        ("ALTER PROCEDURE p @x int, @y int AS SELECT 1", "q broken"),
        ("ALTER PROCEDURE p (@x int, @y int = 0, @z list READONLY) AS SELECT 1", ""),
        ("ALTER FUNCTION f(@x int, @y int = 0) RETURNS int AS BEGIN RETURN 1 END", "q broken"),
        ("DROP PROCEDURE p", "q broken"),
    ] {
        assert_eq!(effects(&project.check(sql)), hurt, "{sql}");
    }
    assert!(effects(&project.check("ALTER TABLE t DROP COLUMN a")).contains("p broken"));
}

#[test]
fn a_hint_breaks_with_the_name_of_its_index() {
    let (force, with) = ("x FORCE INDEX (i)", "WITH (NOLOCK, INDEX(i))");
    for (dialect, hint, sql, hurt) in [
        ("mysql", force, "DROP INDEX i ON t", "v broken"),
        ("mysql", force, "ALTER TABLE t RENAME INDEX i TO k", "v broken"),
        ("mysql", force, "ALTER TABLE t DROP INDEX i, ADD INDEX i (a, b)", ""),
        ("mysql", force, "DROP INDEX j ON t", ""),
        ("mssql", with, "EXEC sp_rename 'dbo.t.i', 'k', 'INDEX'", "v broken"),
        ("mssql", with, "DROP INDEX j ON t", ""),
    ] {
        let table = "CREATE TABLE t (a int, b int); CREATE INDEX i ON t (a); CREATE INDEX j ON t (b);";
        let project = Project::with_schema(dialect, &format!("{table} CREATE VIEW v AS SELECT a FROM t {hint};"));
        assert_eq!(effects(&project.check(sql)), hurt, "{sql}");
    }
}

#[test]
fn a_function_that_is_read_as_a_table_has_columns_to_lose() {
    let inline = |items: &str| format!("FUNCTION f(@x int) RETURNS TABLE AS RETURN SELECT {items} FROM t\nGO\n");
    let declared = |columns: &str, items: &str| {
        format!("CREATE OR REPLACE FUNCTION f(x int) RETURNS {columns} AS $$ SELECT {items} FROM t $$ LANGUAGE sql;")
    };
    let (two, one) = (declared("TABLE(a int, b int)", "a, b"), declared("TABLE(a int)", "a"));
    let renamed = declared("TABLE(a int, c int)", "a, b");
    for (dialect, function, query, change, expected) in [
        (
            "mssql",
            format!("CREATE {}", inline("a, b")),
            "b FROM dbo.f(1)",
            format!("ALTER {}", inline("a")),
            "v broken",
        ),
        ("mssql", format!("CREATE {}", inline("a, b")), "a FROM dbo.f(1)", format!("ALTER {}", inline("a")), ""),
        (
            "mssql",
            format!("CREATE {}", inline("a, b")),
            "* FROM dbo.f(1)",
            format!("ALTER {}", inline("a")),
            "v unknown",
        ),
        (
            "mssql",
            format!("CREATE {}", inline("*")),
            "b FROM dbo.f(1)",
            "EXEC sp_rename 't.b', 'c', 'COLUMN'".into(),
            "v broken",
        ),
        ("snowflake", two.clone(), "b FROM TABLE(f(1))", one.clone(), "v broken"),
        ("snowflake", two.clone(), "b FROM TABLE(f(1))", renamed, "v broken"),
        ("snowflake", two.clone(), "t.b FROM t, TABLE(f(1))", one, "v unknown"),
        ("snowflake", two, "b FROM TABLE(f(1))", declared("TABLE(a int, b int)", "a, a"), ""),
        ("postgres", declared("SETOF t", "*"), "b FROM f(1)", "ALTER TABLE t DROP b".into(), "v broken, f altered"),
    ] {
        let divider = if dialect == "mssql" { "\nGO\n" } else { ";" };
        let schema = format!("CREATE TABLE t (a int, b int){divider}{function}CREATE VIEW v AS SELECT {query}");
        assert_eq!(
            effects(&Project::with_schema(dialect, &schema).check(&change)).to_lowercase(),
            expected,
            "{change}: {query}"
        );
    }
}
