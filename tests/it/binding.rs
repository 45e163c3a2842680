//! Each dialect's own constructs. PostgreSQL and DuckDB are also compared with real engines, in `tests/e2e`.

use serde_json::json;

use crate::support::*;

/// The adapter, the query, and what dropping `t.b` does to it.
const CASES: &[(&str, &str, &str)] = &[
    ("postgres", "select a from s.t where a in (select b from s.t)", "broken"),
    ("postgres", "select u.a from s.v u where u.a in (select b from s.t)", "altered"),
    ("postgres", "with t as (select 1 as b) select b from t", ""),
    ("postgres", "with recursive r as (select a, b from s.t union all select a, b from r) select a from r", "broken"),
    ("postgres", "select to_json(t) as j from s.t", "altered"),
    ("postgres", "select count(*) as n from s.t", ""),
    ("postgres", "select a from s.t join s.v using (b, a)", "broken"),
    ("postgres", "select * from s.t union all select 1, 2, 'x'", "broken"),
    ("postgres", "select * from s.t order by 3", "broken"),
    ("postgres", "select \"B\" from (select a as \"B\" from s.t) x", ""),
    ("postgres", "select a, rank() over w from s.t window w as (order by b)", "broken"),
    ("snowflake", "select * exclude b from s.t", "broken"),
    ("snowflake", "select * exclude c from s.t", "altered"),
    ("snowflake", "select * rename b as x from s.t", "broken"),
    ("snowflake", "select a + 1 as b, b * 2 as d from s.t", "altered"),
    ("snowflake", "select a from s.t qualify row_number() over (order by b) = 1", "broken"),
    ("snowflake", "select f.value:b::int as x from s.t, lateral flatten(input => parse_json(c)) f", ""),
    ("snowflake", "select * from s.t pivot (sum(b) for c in ('x', 'y'))", "broken"),
    ("snowflake", "select n from s.t unpivot (v for n in (a, b))", "broken"),
    ("snowflake", "select dateadd(day, a, current_date) as d from s.t", ""),
    (
        "snowflake",
        "select x from s.t match_recognize (order by a measures first(b) as x pattern (y) define y as a > 0)",
        "unknown",
    ),
    ("bigquery", "select * except (b) from s.t", "broken"),
    ("bigquery", "select * replace (b + 1 as a) from s.t", "broken"),
    ("bigquery", "select x.b from (select struct(a as b) as x from `s.t`)", ""),
    ("bigquery", "select e from s.t, unnest([a, b]) as e", "broken"),
    ("bigquery", "select b from s.t, unnest([a]) as b", ""),
    ("duckdb", "select * from s.t union all by name select 1 as a", "altered"),
    ("duckdb", "select columns('a|b') from s.t", "unknown"),
    ("databricks", "select e from s.t lateral view explode(array(b)) x as e", "broken"),
    ("redshift", "select \"B\" from s.t", "broken"),
    ("mysql", "select `A` from s.t having `A` > 1", ""),
    ("sqlserver", "select top 1 [a] from s.t order by [B]", "broken"),
    ("sqlserver", "select x.n from s.t cross apply (select t.b as n) x", "broken"),
    (
        "postgres",
        "with n as (insert into s.t (a) select 1 on conflict (b) do nothing returning a) select a from n",
        "broken",
    ),
    (
        "",
        "select parse_json(c)::array as x, connect_by_root b as y from s.t start with a = 1 connect by a = prior b",
        "broken",
    ),
    ("postgres", "select a from s.t !! not sql", "unknown"),
];

#[test]
fn a_dropped_column_reaches_exactly_its_readers() {
    let mut wrong = Vec::new();
    for (adapter, sql, effect) in CASES {
        let tables = if *adapter == "snowflake" {
            "t(A int, B int, C text)"
        } else {
            "t(a int, b int, c text); v(a int, b int)"
        };
        let found = listed(
            &Project::with_models(adapter, tables, &[("m", json!(sql))]).json("trace t b", "")["impacts"],
            "effect",
        );
        wrong.extend((found != *effect).then(|| format!("{adapter}: {sql}: {found:?}")));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_retype_breaks_only_the_uses_that_cannot_take_it() {
    let models =
        [("passes", json!("select c from s.t")), ("matches", json!("select 1 as x from s.passes where c like 'a%'"))];
    let project = Project::with_models("postgres", "t(a int, c varchar(5))", &models);
    assert_eq!(
        effects(&project.check("ALTER TABLE s.t ALTER c TYPE int USING c::int")),
        "matches broken, passes altered"
    );
    assert_eq!(project.check("ALTER TABLE s.t ALTER c TYPE varchar(50)")["verdict"], "safe");
}

#[test]
fn an_added_column_can_make_a_name_ambiguous() {
    let project = Project::with_models(
        "postgres",
        "t(a int); v(a int, b int)",
        &[("m", json!("select b from s.t join s.v using (a)"))],
    );
    assert_eq!(effects(&project.check("ALTER TABLE s.t ADD b int")), "m broken");
    assert_eq!(project.check("ALTER TABLE s.t ADD z int")["verdict"], "safe");
}

#[test]
fn distinct_over_a_star_is_never_safe() {
    let project = Project::with_models(
        "postgres",
        "t(a int, b int)",
        &[("m", json!("select count(*) as n from (select distinct * from s.t) x"))],
    );
    assert!(listed(&project.check("ALTER TABLE s.t DROP b")["findings"], "rule level").contains("merged-rows risky"));
}

#[test]
fn a_model_may_read_its_own_table_inside_a_join() {
    let sql = "select t.b from s.t join s.v using (a) where t.b > (select max(b) from s.m)";
    assert_eq!(
        Project::with_models("postgres", "t(a int, b int); v(a int, b int)", &[("m", json!(sql))]).json("doctor", "")["bound"],
        1
    );
}
