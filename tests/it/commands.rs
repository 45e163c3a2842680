//! The command line, on the shop.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn check_reads_like_a_compiler() {
    let ran = Project::shop().run("check changes/rename_email.sql", "");
    assert_eq!((ran.status, ran.err.as_str()), (1, ""));
    assert_current("examples/shop/changes/rename_email.txt", &ran.out);
}

#[test]
fn each_example_change_has_its_verdict() {
    let shop = Project::shop();
    for (change, verdict, status) in
        [("add_gift_note", "safe", 0), ("drop_fax", "risky", 0), ("retype_coupon", "breaking", 1)]
    {
        let command = format!("check changes/{change}.sql");
        assert_eq!(
            (shop.json(&command, "")["verdict"].as_str(), shop.run(&command, "").status),
            (Some(verdict), status)
        );
    }
}

#[test]
fn every_format_points_at_the_line() {
    let (shop, place) = (Project::shop(), "analytics/models/staging/stg_customers.sql");
    assert!(shop.run("check changes/rename_email.sql --format markdown", "").out.contains(&format!("`{place}:3`")));
    let sarif: Value =
        serde_json::from_str(&shop.run("check changes/rename_email.sql --format sarif", "").out).unwrap();
    let location = json!([{"physicalLocation": {"artifactLocation": {"uri": place}, "region": {"startLine": 3}}}]);
    assert!(sarif["runs"][0]["results"].as_array().unwrap().iter().any(|result| result["locations"] == location));
    assert!(shop.run("trace customers email --format mermaid", "").out.contains("[\"churn<br>stalled, critical\"]"));
}

#[test]
fn plan_writes_only_when_told_to() {
    let shop = Project::shop();
    let path = shop.json("plan changes/drop_fax.sql", "")["files"][0]["path"].as_str().unwrap().to_owned();
    assert!(!shop.root.join(&path).exists());
    assert_eq!(shop.run("plan changes/drop_fax.sql --write", "").status, 0);
    assert!(shop.read(&path).contains("fax"));
}

#[test]
fn only_an_approver_enrols_another_or_approves() {
    let (shop, first, second) = (Project::shop(), "the first passphrase\n", "the second passphrase\n");
    let approve = format!(
        "approve {} --items incident",
        shop.json("plan changes/rename_email.sql", "")["plan_id"].as_str().unwrap()
    );
    assert!(shop.run(&approve, first).err.contains("no approver is enrolled"));
    assert_eq!(shop.run("approver add first", &first.repeat(2)).status, 0);
    assert_eq!(shop.run("approver add second", &second.repeat(3)).status, 2);
    assert_eq!(shop.run(&approve, second).out, "");
    assert_eq!(shop.run("approver add second", &[first, second, second].concat()).status, 0);
    assert!(shop.run(&approve, second).out.starts_with("spt_"));
    assert!(shop.run("audit", "").out.contains("wrong_passphrase"));
}

#[test]
fn hooks_tell_an_agent_what_its_edit_breaks() {
    let (shop, model) = (Project::shop(), "analytics/models/staging/stg_customers.sql");
    shop.commit();
    let answer = |event: Value| serde_json::from_str::<Value>(&shop.run("hook", &event.to_string()).out).unwrap();
    let edit = |path: &str| json!({"hook_event_name": "PostToolUse", "tool_input": {"file_path": path}});
    let stop = |count: u32| json!({"hook_event_name": "stop", "status": "completed", "loop_count": count});
    assert_eq!((answer(edit(model)), answer(stop(0))), (json!({}), json!({})));
    shop.replace(model, "as email", "as address");
    assert_eq!(answer(edit(model))["decision"], "block");
    assert!(answer(stop(0))["followup_message"].as_str().unwrap().contains("customer_value (model) broken"));
    assert_eq!((answer(edit("notes.md")), answer(stop(1))), (json!({}), json!({})));
}

#[test]
fn each_shell_gets_its_completions() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(Project::new().run(&format!("completions {shell}"), "").out.contains("backtest"));
    }
}

#[test]
fn a_backtest_judges_each_commit_against_its_own_past() {
    let (shop, model) = (Project::shop(), "analytics/models/staging/stg_customers.sql");
    shop.write(".gitignore", "target");
    let edits: [&dyn Fn(); 6] = [
        &|| (),
        &|| shop.write("db/migrations/V4__note.sql", "ALTER TABLE orders ADD COLUMN note text;"),
        &|| shop.write("notes.md", "No data."),
        &|| shop.write("db/migrations/V5__note.sql", "ALTER TABLE orders RENAME COLUMN note TO remark;"),
        &|| shop.write("db/migrations/V6__email.sql", "ALTER TABLE customers DROP COLUMN email;"),
        &|| shop.replace(model, "    country,\n", ""),
    ];
    for edit in edits {
        edit();
        shop.commit();
    }
    let result = shop.json("backtest", "");
    assert_eq!(
        listed(&result["judged"], "verdict title"),
        "critical drop stg_customers.country, critical drop customers.email, safe rename orders.note to remark, safe add orders.note text"
    );
    let ran = shop.run("backtest HEAD~1 --commits 3", "");
    assert!(
        ran.status == 0
            && ran.out.contains("Of 3 commits, 2 changed data")
            && ran.out.contains("1 would have been blocked"),
        "{}",
        ran.out
    );
    assert!(shop.run("backtest nope", "").err.contains("`nope` is no branch"));
}

#[test]
fn init_tells_a_dialect_by_its_habits() {
    for (dialect, sql) in [
        ("postgres", "-- `id` is made by the app\nCREATE TABLE t (id uuid, body jsonb); SELECT backfill();"),
        ("postgres", "CREATE TABLE t (id int); FROB t;"),
        ("mysql", "CREATE TABLE `t` (id int AUTO_INCREMENT, uuid char(36)) ENGINE=InnoDB;"),
        ("mssql", "CREATE TABLE [dbo].[t] (id UNIQUEIDENTIFIER)\r\nGO\r\n"),
        ("snowflake", "CREATE TABLE t (id NUMBER(38, 0), at TIMESTAMP_NTZ);"),
    ] {
        let project = Project::new();
        project.write("db/migrations/V1__start.sql", sql);
        assert_eq!(project.run("init", "").status, 0);
        assert!(project.read("shearpin.toml").contains(&format!("dialect = \"{dialect}\"")), "{sql}");
    }
}

#[test]
fn a_pipe_that_gave_nothing_does_not_pass_and_a_setting_takes_any_case() {
    let project = Project::with_schema("POSTGRES", "CREATE TABLE t (a int); CREATE VIEW v AS SELECT a FROM t;");
    assert_eq!(project.run("check -", " \n").status, 2);
    assert_eq!(effects(&project.check("ALTER TABLE t DROP a")), "v broken");
}
