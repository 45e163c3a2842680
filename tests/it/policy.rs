//! Rules, and what `shearpin.toml` makes of them.

use crate::support::*;

const SCHEMA: &str =
    "CREATE TABLE t (a int, b varchar(9)); CREATE VIEW v AS SELECT a FROM t; CREATE TABLE lone (a int);";
const BREAK: &str = "ALTER TABLE t DROP a";

fn with_policy(policy: &str) -> Project {
    let project = Project::with_schema("postgres", SCHEMA);
    project.configure(&format!("[policy]\n{policy}"));
    project
}

#[test]
fn each_hazard_has_its_rule() {
    let project = with_policy("");
    for (sql, rules) in [
        ("TRUNCATE t", "destroyed-data"),
        ("ALTER TABLE t ALTER b TYPE varchar(3)", "lossy-cast, table-lock"),
        ("CREATE INDEX ON t (a)", "table-lock"),
        ("CREATE INDEX CONCURRENTLY ON t (a)", ""),
        ("ALTER TABLE t ADD c int NOT NULL", "not-null-without-default"),
        ("ALTER TABLE t DROP b CASCADE", "destroyed-data, cascade"),
        ("DROP INDEX t_a_key", "changed-behaviour"),
        ("ALTER TABLE t DROP CONSTRAINT t_a_key", "changed-behaviour"),
        ("DROP SEQUENCE s", "changed-behaviour"),
        ("ALTER TABLE t ALTER a DROP DEFAULT", "changed-behaviour"),
        ("REVOKE SELECT ON t FROM reader", "changed-behaviour"),
        ("ALTER TABLE t ENABLE ROW LEVEL SECURITY", "changed-behaviour"),
        ("UPDATE t SET a = 1, b = NULL", "changed-behaviour"),
        ("UPDATE t SET b = NULL WHERE a = 1", ""),
        ("CREATE TABLE n (a int); ALTER TABLE n ENABLE ROW LEVEL SECURITY; REVOKE ALL ON n FROM public", ""),
        ("BEGIN; ALTER TABLE t ADD c int;", "missing-commit"),
        ("ALTER TABLE lone RENAME a TO b", "no-reader"),
    ] {
        assert_eq!(listed(&project.check(sql)["findings"], "rule"), rules, "{sql}");
    }
}

#[test]
fn the_policy_moves_the_verdict_and_the_bar() {
    for (policy, sql, verdict, passes) in [
        ("critical_assets = ['v']", BREAK, "critical", false),
        ("fail_on = 'critical'", BREAK, "breaking", true),
        ("fail_on = 'risky'", "TRUNCATE t", "risky", false),
        ("rules = { destroyed-data = 'breaking' }", "TRUNCATE t", "breaking", false),
        ("rules = { broken-consumer = 'safe', destroyed-data = 'safe' }", BREAK, "risky", true),
        ("fully_recorded = ['lone']", "ALTER TABLE lone RENAME a TO b", "safe", true),
    ] {
        let report = with_policy(policy).check(sql);
        assert_eq!((report["verdict"].as_str(), report["passes"].as_bool()), (Some(verdict), Some(passes)), "{policy}");
    }
}

#[test]
fn a_waiver_shows_and_lapses() {
    let waiver = |date| {
        format!(
            "waivers = [{{ rule = 'broken-consumer', asset = 'v', reason = 'Retired', owner = 'data-team', expires = {date} }}]"
        )
    };
    let waived = with_policy(&waiver("2999-01-01")).check(BREAK);
    assert!(waived["passes"] == true && listed(&waived["findings"], "rule waived").contains("broken-consumer Retired"));
    let expired = with_policy(&waiver("2020-01-01")).check(BREAK);
    assert!(expired["passes"] == false && listed(&expired["findings"], "reason").contains("expired on 2020-01-01"));
    assert_eq!(listed(&with_policy(&waiver("2999-01-01")).check("SELECT 1")["findings"], "rule"), "idle-waiver");
}

#[test]
fn an_uncommitted_policy_does_not_count() {
    let project = with_policy("");
    project.commit();
    project.configure("fail_on = 'critical'");
    let ran = project.run("check -", BREAK);
    assert!(ran.status == 1 && ran.err.contains("differs from the one on main"));
}

#[test]
fn an_unreachable_catalog_blocks_unless_the_policy_says_otherwise() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for (policy, verdict) in [("", "unknown"), ("unreachable_catalog = 'structural'", "risky")] {
        assert_eq!(
            with_policy(policy).json(&format!("check - --datahub http://{closed}"), "ALTER TABLE t RENAME b TO c")["verdict"],
            verdict
        );
    }
}

#[test]
fn only_the_base_branch_can_have_a_file_ignored() {
    let (shop, ignoring) = (Project::shop(), "[policy]\nignored_files = ['fixtures/', '*.ch.sql']");
    let verdict = || shop.json("check --base HEAD", "")["verdict"].as_str().unwrap().to_owned();
    let write_fixtures = |sql: &str| ["fixtures/deep/a.sql", "other/b.ch.sql"].map(|path| shop.write(path, sql));
    shop.commit();
    shop.configure(ignoring);
    write_fixtures("FROB customers;");
    assert_eq!(verdict(), "unknown");
    shop.commit();
    write_fixtures("ALTER TABLE customers DROP COLUMN email;");
    assert_eq!(verdict(), "safe");
    shop.write("fixtures2/a.sql", "ALTER TABLE customers DROP COLUMN email;");
    assert_eq!(verdict(), "critical");
}
