//! What dbt's artifacts and files say besides their SQL.

use serde_json::json;

use crate::support::*;

#[test]
fn a_setting_that_names_a_column_breaks_with_it() {
    let node =
        |kind: &str, config| json!({"resource_type": kind, "compiled_code": "select * from s.t", "config": config});
    let models = [
        (
            "keyed",
            node(
                "model",
                json!({"materialized": "incremental", "unique_key": ["b"], "on_schema_change": "sync_all_columns"}),
            ),
        ),
        ("plain", node("model", json!({"materialized": "table"}))),
        ("snapped", node("snapshot", json!({"materialized": "snapshot", "unique_key": "a", "check_cols": ["b"]}))),
    ];
    let project = Project::with_models("postgres", "t(a int, b int)", &models);
    assert_eq!(effects(&project.json("trace t b", "")), "keyed broken, snapped broken, plain altered");
}

#[test]
fn a_python_model_is_unknown_and_so_is_all_below_it() {
    let python = json!({"language": "python", "depends_on": {"nodes": ["source.p.s.t"]}});
    let report = Project::with_models("postgres", "t(a int)", &[("py", python), ("m", json!("select x from s.py"))])
        .json("trace t a", "");
    assert_eq!(effects(&report), "py unknown, m unknown");
    assert!(listed(&report["impacts"], "reason").contains("Python"));
}

#[test]
fn a_manifest_with_no_sql_or_older_than_its_files_is_a_gap() {
    let parsed = Project::with_models("postgres", "t(a int)", &[("m", json!({"raw_code": "select 1"}))]);
    let edited = Project::shop();
    edited.replace("analytics/models/staging/stg_customers.sql", "country,", "country, fax,");
    for report in [parsed.check("ALTER TABLE s.t DROP a"), edited.json("check changes/drop_fax.sql", "")] {
        assert_eq!((report["verdict"].as_str(), listed(&report["gaps"], "kind").as_str()), (Some("unknown"), "stale"));
        assert!(listed(&report["gaps"], "message").contains("dbt compile"));
    }
}

#[test]
fn columns_are_inferred_without_a_catalog_or_any_artifact() {
    let shop = Project::shop();
    let whole = effects(&shop.json("check changes/rename_email.sql", ""));
    for artifact in ["catalog.json", "manifest.json"] {
        std::fs::remove_file(shop.root.join("analytics/target").join(artifact)).unwrap();
        let report = shop.json("check changes/rename_email.sql", "");
        assert_eq!((effects(&report), listed(&report["gaps"], "message")), (whole.clone(), String::new()));
    }
}

fn with_files(files: &[(&str, &str)]) -> Project {
    let project = Project::new();
    project.write("dbt_project.yml", "name: p\n");
    project.write("models/base.sql", "select 1 as a, 2 as b");
    files.iter().for_each(|(path, text)| project.write(path, text));
    project
}

#[test]
fn installed_packages_and_yaml_readers_are_read_from_source() {
    let yaml = "
semantic_models:
  - {name: sales, model: ref('base'), measures: [{name: revenue, expr: b}]}
metrics:
  - {name: income, type: simple, type_params: {measure: revenue}}
unit_tests:
  - {name: picks, model: picked, given: [{input: ref('base'), rows: [{b: 1}]}], expect: {rows: []}}
";
    let pick = "{% macro pick(names) %}{% set all = [] %}{% for n in names %}{% do all.append(n) %}{% endfor %}{{ return(all | join(', ')) }}{% endmacro %}";
    let project = with_files(&[
        ("dbt_packages/tools/dbt_project.yml", "name: tools\n"),
        ("dbt_packages/tools/macros/pick.sql", pick),
        ("models/picked.sql", "select {{ tools.pick(['a', 'b']) }}, {{ dbt.hash('a') }} as h from {{ ref('base') }}"),
        ("models/readers.yml", yaml),
    ]);
    assert_eq!(
        effects(&project.json("trace base b --dialect postgres", "")),
        "picked broken, sales broken, picks broken, income stalled"
    );
}

#[test]
fn jinja_that_never_ends_or_asks_for_secrets_gets_nothing() {
    let project = with_files(&[
        ("macros/again.sql", "{% macro again() %}{{ again() }}{% endmacro %}"),
        ("models/recurs.sql", "{{ again() }} {{ ref('base') }}"),
        ("models/swells.sql", "{{ 'x' * 99999999999 }} {{ ref('base') }}"),
        ("models/peeks.sql", "select {{ env_var('HOME') }} from {{ ref('base') }}"),
        ("models/includes.sql", "{% include 'dbt_project.yml' %} {{ ref('base') }}"),
    ]);
    let report = project.json("trace base b", "");
    assert_eq!(effects(&report), "includes unknown, peeks unknown, recurs unknown, swells unknown");
}

#[test]
fn a_ref_to_nothing_blocks_unless_a_package_may_have_it() {
    for (packages, passes) in [("packages: []", false), ("packages: [{package: a/b, version: 1.0.0}]", true)] {
        let project = Project::new();
        project.write("shearpin.toml", "[sources]\ndbt = ['.']\ndialect = 'postgres'\n");
        project.write("dbt_project.yml", "name: p\n");
        project.write("packages.yml", packages);
        project.write("models/old.sql", "select 1 as a");
        project.commit();
        project.write("models/new.sql", "select a from {{ ref('nope') }}");
        assert_eq!(project.json("check --base main", "")["passes"], passes, "{packages}");
    }
    let shop = Project::shop();
    shop.commit();
    shop.write("analytics/models/marts/new.sql", "select a from {{ ref('nope') }}");
    assert_eq!(shop.json("check --base main", "")["passes"], false);
}

#[test]
fn an_edit_that_dbt_refuses_is_blocked() {
    let new = |sql| ("analytics/models/marts/new.sql", sql);
    for ((path, text), passes) in [
        (new("select 1 as a from {{ source('nope', 'orders') }}"), false),
        (new("select {{ nope('a') }} as a"), false),
        (new("select '{{ local_md5('a') }}' as a"), true),
        (new("select 1 as a union all select 1, 2"), false),
        (new("select country from {{ ref('stg_customers') }} a, {{ ref('stg_customers') }} b"), false),
        (new("select a.country from {{ ref('stg_customers') }} a"), true),
        (("analytics/models/marts/stg_orders.sql", "select 1 as a"), false),
        (("analytics/models/new.yml", "exposures: [{name: e, depends_on: [\"ref('nope')\"]}]"), false),
    ] {
        let shop = Project::shop();
        shop.commit();
        shop.write(path, text);
        assert_eq!(shop.json("check --base main", "")["passes"], passes, "{text}");
    }
}

#[test]
fn what_a_build_would_fail_on_is_found_in_the_edit() {
    let incremental = "{{ config(materialized='incremental') }} select a from {{ ref('base') }}";
    let described = "models: [{name: base, description: \"{{ doc('about') }}\"}]";
    let tested = |column| format!("models: [{{name: base, columns: [{{name: {column}, tests: [unique]}}]}}]");
    for (edits, rules) in [
        (vec![("base.sql", "select a, 2 as b from {{ ref('top') }}".to_owned())], "missing-evidence"),
        (vec![("new.sql", "select a, b, count(*) as n from {{ ref('base') }} group by a".into())], "broken-consumer"),
        (vec![("new.sql", "select a, b as c, count(*) as n from {{ ref('base') }} group by 1, c".into())], ""),
        (vec![("new.sql", "select a, 1 + sum(b) as n from {{ ref('base') }}".into())], "broken-consumer"),
        (vec![("new.sql", "select a, sum(b) over w as n from {{ ref('base') }} window w as ()".into())], ""),
        (vec![("new.sql", "select a, (select sum(b) from {{ ref('base') }}) as n from {{ ref('base') }}".into())], ""),
        (vec![("docs.yml", described.into())], "missing-evidence"),
        (vec![("docs.yml", described.into()), ("docs.md", "{% docs about %} A. {% enddocs %}".into())], ""),
        (vec![("tests.yml", tested("nope"))], "broken-consumer"),
        (vec![("tests.yml", tested("b"))], ""),
        (vec![("kept.sql", incremental.replace("select a", "select a, b"))], ""),
        (
            vec![
                ("kept.sql", incremental.replace("select a", "select a, b")),
                ("new.sql", "select b from {{ ref('kept') }}".into()),
            ],
            "dbt-setting",
        ),
    ] {
        let project = with_files(&[
            ("shearpin.toml", "[sources]\ndbt = ['.']\ndialect = 'duckdb'\n"),
            ("models/kept.sql", incremental),
            ("models/top.sql", "select a from {{ ref('kept') }}"),
        ]);
        project.commit();
        edits.iter().for_each(|(path, text)| project.write(format!("models/{path}"), text));
        let mut findings = project.json("check --base main", "")["findings"].take();
        findings.as_array_mut().unwrap().retain(|finding| finding["level"] != "safe" && finding["level"] != "risky");
        assert_eq!(listed(&findings, "rule"), rules, "{edits:?}");
    }
}

#[test]
fn a_snapshot_has_its_own_columns_under_the_names_that_it_gives_them() {
    let config = json!({"materialized": "snapshot", "snapshot_meta_column_names": {"dbt_valid_to": "ended"}});
    let snapshot = json!({"resource_type": "snapshot", "compiled_code": "select * from s.t", "config": config});
    let project =
        Project::with_models("postgres", "t(a int)", &[("snap", snapshot), ("m", json!("select ended from s.snap"))]);
    assert_eq!(project.json("doctor", "")["bound"], 2);
}

#[test]
fn a_source_column_that_is_newer_than_the_catalog_is_taken_from_its_yaml() {
    let project = Project::with_models(
        "postgres",
        "t(a int)",
        &[(
            "m",
            json!({"original_file_path": "models/m.sql", "compiled_code": "select 1 as a", "raw_code": "select 1 as a"}),
        )],
    );
    project.write("dbt_project.yml", "name: p\n");
    project.write("models/m.sql", "select 1 as a");
    project.write("models/sources.yml", "sources: [{name: s, tables: [{name: t}]}]");
    project.commit();
    project.write("models/new.sql", "select b from {{ source('s', 't') }}");
    project.replace("models/sources.yml", "name: t", "name: t, columns: [{name: b}]");
    let report = project.json("check --base main", "");
    assert_eq!((effects(&report).as_str(), report["verdict"].as_str()), ("", Some("risky")));
    assert!(listed(&report["gaps"], "message").contains("Only its YAML"));
}

#[test]
fn common_macros_and_variables_need_no_warehouse() {
    let since = "{{ (modules.datetime.datetime.now() - modules.datetime.timedelta(days=7)).strftime('%F') }}";
    let aliases = "  - {name: base, columns: *shared}\n".repeat(150);
    for adapter in ["postgres", "snowflake", "bigquery"] {
        let project = with_files(&[
            ("dbt_project.yml", &format!("name: p\nvars: {{since: \"{since}\"}}")),
            ("shearpin.toml", &format!("[sources]\ndialect = '{adapter}'")),
            ("dbt_packages/dbt_utils/dbt_project.yml", "name: dbt_utils"),
            (
                "dbt_packages/dbt_utils/macros/m.sql",
                "{% macro star(from, except=[]) %}{{ run_query('') }}{% endmacro %}",
            ),
            ("macros/m.sql", "{% macro generate_full_name(a) %}{{ a }}{% endmacro %}"),
            ("models/m.yml", &format!("x: &shared [{{name: a}}]\ny:\n{aliases}")),
            ("models/base.sql", "select 1 as a, 2 as b, 3 as c, {{ generate_full_name(4) }} as d"),
            (
                "models/mid.sql",
                "select {{ dbt_utils.star(ref('base'), except=['C', 'long_gone']) }} from {{ ref('base') }}",
            ),
            ("models/top.sql", "select b from {{ ref('mid') }} where '2020' < '{{ var('since') }}'"),
        ]);
        let traced = |column: &str| effects(&project.json(&format!("trace base {column}"), ""));
        assert_eq!([traced("b"), traced("c")], ["top broken, mid altered", ""], "{adapter}");
        project.commit();
        project.replace("macros/m.sql", "{{ a }}", "({{ a }})");
        assert_eq!(project.json("check --base main", "")["passes"], true);
    }
}
