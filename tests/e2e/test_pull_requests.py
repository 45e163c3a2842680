"""The gate on a pull request: through webhooks, and as the Action runs it with an empty store at each event."""

import re
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.doors import SECRET, Runner, Webhooks, deliver, event, until
from support.github import Refusal
from support.product import effects
from support.pulls import Forge

MIGRATION = "db/migrations/V4__rename_email.sql"
RENAME = {MIGRATION: "ALTER TABLE customers RENAME COLUMN email TO email_address;\n"}
FIX = "shearpin/pr-1"
PEOPLE = '[github]\napprovers = ["approver", "author", "visitor"]\nreviewers = {analytics-team = "analytics-lead", growth-team = "acme/growth"}\n'
UNATTENDED = '[policy]\npre_approved = ["pull_request", "tag", "incident"]\n'


class Team:
    def __init__(self, shop, github):
        self.shop, self.github = shop, github

    def push(self, branch, files, start=None):
        """Commits to a branch as it stands on GitHub, or else to `start`, and leaves the clone on it."""
        self.shop.git("fetch", str(self.github.folder), start or (branch if branch in self.github.branches() else "main"))
        self.shop.git("checkout", "-B", "work", "FETCH_HEAD")
        self.shop.write(files)
        # Two branches with the same edit in the same second would otherwise be one commit.
        self.shop.commit(f"Edit {branch}")
        self.shop.git("push", "--force", str(self.github.folder), f"work:{branch}")

    def agree(self, toml):
        self.shop.git("push", "--force", str(self.github.folder), "HEAD:main")
        self.push("main", {"shearpin.toml": self.shop.read("shearpin.toml") + "\n" + toml})

    def propose(self, files=RENAME, branch="feature", **how):
        self.push(branch, files)
        return self.github.open_pull("A change", branch, "main", by="author", **how)["number"]


@pytest.fixture
def team(shop, github):
    return Team(shop, github)


@pytest.fixture
def action(shop, github):
    return Runner(shop, github)


@pytest.fixture(params=["action", "webhooks"])
def door(request, shop, github, action):
    if request.param == "action":
        yield action
        return
    if "hub" in request.fixturenames:
        request.getfixturevalue("hub")
    github.login = "shearpin-account"
    shop.env["GITHUB_WEBHOOK_SECRET"] = SECRET
    with shop.http("--state", shop.home / "state") as url:
        yield Webhooks(url, shop.home / "state", github)


def plan_id(github):
    return re.search(r"/shearpin approve (plan-\w+)", github.report(1))[1]


def test_blocked_then_fixed_then_passing(team, github, door):
    team.agree(PEOPLE + UNATTENDED)
    door(team.propose(), "opened")
    fix, report = github.pull(2), github.report(1)
    assert github.status(1) == "failure" and (fix["base"]["ref"], fix["head"]["ref"]) == ("feature", FIX)
    assert fix["html_url"] in report and "#1" in fix["body"] and "```mermaid" in report
    assert (
        report.index("| `churn`") < report.index("analytics/models/staging/stg_customers.sql:3") < report.rindex("analytics-team")
    )
    assert [own["login"] for own in fix["requested_reviewers"]] == ["analytics-lead"] and fix["requested_teams"] == [
        {"slug": "growth"}
    ]

    written = github.writes()
    door(2, "opened")
    door(1, "reopened")
    assert github.writes() == written

    team.push("feature", {"README.md": "More work."})
    door(1)
    assert github.git("rev-parse", f"{FIX}^") == github.pull(1)["head"]["sha"] and len(github.pulls) == 2

    github.merge(2)
    door(2, "closed")
    door(1)
    assert github.status(1) == "success" and "(passes)" in github.report(1) and github.branches() == ["feature", "main"]


def tags(hub, urn):
    found = hub.query("query($urn: String!) { dataset(urn: $urn) { tags { tags { tag { urn } } } } }", urn=urn)["dataset"]["tags"]
    return {own["tag"]["urn"].split(":")[-1] for own in (found or {"tags": []})["tags"] if "shearpin" in own["tag"]["urn"]}


def customers(shop):
    return next(own for own in shop.json("trace", "customers", "email")["impacts"] if own["name"] == "stg_customers")["via"]


def test_datahub_follows_an_accepted_break_to_its_merge(hub, team, github, door):
    team.agree(PEOPLE + UNATTENDED)
    table = customers(team.shop)
    door(team.propose(), "opened")
    assert tags(hub, table) == {"shearpin-blocked"} and "raiseIncident" not in hub.writes()
    accept = github.say(1, "approver", "/shearpin accept The consumers are retired.")
    door(1, "created")
    assert github.status(1) == "success" and tags(hub, table) == {"shearpin-approved"}
    github.comments.remove(accept)
    door(1, "submitted")
    assert github.status(1) == "failure" and tags(hub, table) == {"shearpin-blocked"}
    github.merge(1)
    door(1, "closed")
    door(1, "closed")
    assert hub.writes().count("raiseIncident") == 1 and tags(hub, table) == set()
    assert github.pull(2)["state"] == "closed" and FIX not in github.branches()


def test_closing_cleans_up_what_no_other_pull_request_needs(hub, team, github, door):
    team.agree(UNATTENDED)
    table = customers(team.shop)
    door(team.propose(), "opened")
    other = team.propose(branch="other")
    door(other, "opened")
    for number, left in ((1, {"shearpin-blocked"}), (other, set())):
        github.pull(number)["state"] = "closed"
        door(number, "closed")
        assert tags(hub, table) == left
    assert {pull["state"] for pull in github.pulls} == {"closed"} and "raiseIncident" not in hub.writes()
    github.pull(1)["state"] = "open"
    door(1, "reopened")
    assert github.pulls[-1]["state"] == "open" and tags(hub, table) == {"shearpin-blocked"}


def test_an_acceptance_survives_a_push_until_there_is_a_new_victim(team, github, door):
    team.agree(PEOPLE)
    door(team.propose({MIGRATION: "DROP FUNCTION receipt_address; ALTER TABLE customers DROP COLUMN email;"}), "opened")
    for login, words, why in [
        ("author", "accept Mine.", "its author"),
        ("colleague", "accept Fine.", "not an approver"),
        ("visitor", "accept Fine.", "cannot write"),
        ("approver", "accept", "no reason"),
    ]:
        github.say(1, login, f"/shearpin {words}")
        door(1, "created")
        assert github.status(1) == "failure" and why in github.report(1)
    github.edit(github.say(1, "approver", "Hm.")["id"], "/shearpin accept Put in their mouth.")
    door(1, "created")
    assert github.status(1) == "failure" and "was edited" in github.report(1)

    github.say(1, "approver", "/shearpin accept Agreed with @everyone <b>today</b>.")
    door(1, "created")
    assert github.status(1) == "success" and "@everyone" not in github.report(1) and "<b>" not in github.report(1)
    assert team.shop.json("check", "--pr", 1, "--state", team.shop.home / "other")["passes"]
    state = door.state if isinstance(door, Webhooks) else door.folder / "state"
    assert [own["detail"]["by"] for own in team.shop.json("audit", "--state", state) if own["event"] == "accepted"] == [
        "approver"
    ]
    team.push("feature", {"db/migrations/V5__notes.sql": "CREATE TABLE notes (id int);"})
    door(1)
    assert github.status(1) == "success"
    team.push("feature", {"db/migrations/V6__status.sql": "ALTER TABLE orders DROP COLUMN status;"})
    door(1)
    assert github.status(1) == "failure" and "lapsed" in github.report(1)


def test_an_acceptance_is_for_what_the_approver_was_shown(team, github, action):
    team.agree(PEOPLE)
    action(team.propose(), "opened")
    github.say(1, "approver", "/shearpin accept Just this.")
    team.push("feature", {"db/migrations/V6__status.sql": "ALTER TABLE orders DROP COLUMN status;"})
    for _ in range(2):
        action(1)
        assert github.status(1) == "failure"


@pytest.mark.parametrize("trouble", ["down", "overlong"])
def test_a_break_ships_even_when_nothing_can_be_judged(team, github, action, trouble):
    team.agree(PEOPLE + ("time_limit_seconds = 1" if trouble == "overlong" else "[datahub]\nbudget_seconds = 1"))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        team.shop.env["DATAHUB_GMS_URL"] = f"http://127.0.0.1:{silent.getsockname()[1]}"
        action(team.propose(), "opened")
        assert github.status(1) == "failure" and "source_failed" in github.report(1)
        github.say(1, "approver", "/shearpin accept It cannot wait.")
        action(1, "created")
        assert github.status(1) == "success"
        team.push("feature", {"db/migrations/V6__fax.sql": "ALTER TABLE customers DROP COLUMN fax;"})
        action(1)
        assert github.status(1) == "failure"


@pytest.mark.parametrize("how", ["review", "comment"])
def test_the_fix_waits_for_an_approver_at_the_head(team, github, door, how):
    def approve(login):
        github.review(1, login) if how == "review" else github.say(1, login, f"/shearpin approve {plan_id(github)}")

    team.agree(PEOPLE)
    door(team.propose(), "opened")
    for login in ("author", "colleague", "visitor"):
        approve(login)
    github.say(1, "approver", f"> /shearpin approve {plan_id(github)}\n\nShould I?")
    door(1, "submitted")
    approve("approver")
    team.push("feature", {"README.md": "The approval is stale now."})
    door(1)
    door(1, "submitted")
    github.review(1, "approver")
    github.review(1, "approver", "CHANGES_REQUESTED")
    door(1, "submitted")
    assert len(github.pulls) == 1 and FIX not in github.branches()
    approve("approver")
    door(1, "submitted")
    assert github.pull(2)["html_url"] in github.report(1) and github.status(1) == "failure"


def test_policy_and_artifacts_come_from_the_base_branch(team, github, action):
    lax = (
        team.shop.read("shearpin.toml").replace('dbt = ["analytics"]', "")
        + '[policy]\nfail_on = "critical"\npre_approved = ["pull_request"]\n'
    )
    action(team.propose(RENAME | {"shearpin.toml": lax, "analytics/target/manifest.json": "{}", "catalog.json": "[]"}), "opened")
    assert github.status(1) == "failure" and "churn" in github.report(1) and len(github.pulls) == 1
    assert "::error file=analytics/models/staging/stg_customers.sql,line=3," in action.log
    assert (action.folder / "STEP_SUMMARY").read_text().strip() in github.report(1)
    assert (action.folder / "OUTPUT").read_text() == "verdict=critical\nblocked=true\nposted=true\n"


def test_a_project_in_a_folder_with_no_artifacts_and_no_clone(team, github, action):
    shop = team.shop
    shutil.rmtree(shop.root / "analytics/target")
    (shop.root / "data").mkdir()
    shop.git("add", "-A")
    shop.git("mv", "analytics", "db", "catalog.json", "shearpin.toml", "data")
    shop.commit()
    shop.git("push", str(github.folder), "main")
    model = "data/analytics/models/staging/stg_customers.sql"
    team.propose({model: None, model.replace("stg_", "staged_"): shop.read(model)})
    team.push("main", {"data/analytics/models/later.sql": "select * from {{ ref('stg_customers') }}"})
    shop.root = shop.home
    with shop.session() as session:
        found = effects(session.call("score_change", pull_request=1))
    assert found["customer_value"] == found["later"] == "broken"


def test_a_pull_request_with_no_data_change_passes_at_once(team, github, action):
    action(team.propose({"README.md": "Words.", "src/app.ts": "let a = 1"}), "opened")
    assert github.status(1) == "success" and github.comments == [] and not any("/git/" in own.path for own in github.requests)
    team.push("feature", RENAME)
    action(1)
    team.push("feature", {MIGRATION: None})
    action(1)
    assert github.status(1) == "success" and "changes no data" in github.report(1)


def test_more_files_than_github_lists_and_one_over_a_megabyte(team, github, action):
    padded = {MIGRATION: "-- padding\n" * 120_000 + RENAME[MIGRATION]}
    action(team.propose({f"a/{number}.txt": str(number) for number in range(3001)} | padded), "opened")
    assert github.status(1) == "failure" and "stg_customers" in github.report(1)
    github.cuts_trees_off = True
    team.push("feature", {MIGRATION: None})
    action(1)
    assert github.status(1) == "failure" and "cuts off" in github.report(1)


def test_a_huge_and_hostile_report_fits_one_harmless_comment(team, github, action):
    names = [f"@all <img src=x> [a](http://b) --> {'long' * 6}{number}" for number in range(700)]
    team.push("main", {"db/views.sql": "\n".join(f'CREATE VIEW "{name}" AS SELECT fax FROM customers;' for name in names)})
    action(team.propose({MIGRATION: "ALTER TABLE customers DROP COLUMN fax;"}), "opened")
    shown = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", github.report(1).split("\n", 1)[1])
    assert github.status(1) == "failure" and not re.search(r"@all|(?<!\\)<img|(?<!\\)\]\(http://", shown)


def test_a_fork_gets_its_fix_as_a_patch(team, github, action):
    team.agree(UNATTENDED)
    action(team.propose(is_fork=True), "opened")
    patch = re.search(r"(?s)```diff\n(.*\n)```", github.report(1))[1]
    subprocess.run(["git", "apply"], cwd=team.shop.root, input=patch, text=True, check=True)
    assert len(github.pulls) == 1 and team.shop.json("check", "--base", "main")["passes"]
    team.shop.git("stash", "-u")
    team.push("feature", {"README.md": "More."})
    github.is_read_only = True
    assert action.attempt(1) == 1 and "posted=false" in (action.folder / "OUTPUT").read_text()


def test_a_persons_work_on_the_fix_is_left_alone(team, github, action):
    team.agree(UNATTENDED)
    action(team.propose(), "opened")
    github.pull(2)["state"] = "closed"
    action(1, "submitted")
    assert len(github.pulls) == 2 and "a person closed" in github.report(1)
    github.pulls[1]["state"] = "open"
    team.push(FIX, {"mine.txt": "Mine."})
    team.push("feature", {"README.md": "More."})
    action(1)
    github.pull(1)["state"] = "closed"
    action(1, "closed")
    assert github.pull(2)["state"] == "closed" and github.git("show", f"{FIX}:mine.txt") == "Mine."


@pytest.mark.parametrize("path", ["/files", "/git/trees/", "/git/ref/heads/shearpin"])
def test_a_force_push_during_the_analysis(team, github, action, path):
    team.agree(UNATTENDED)
    team.push("harmless", {"README.md": "Words."})
    team.propose()

    def force_push(request):
        if path in request.path:
            github.git("branch", "-f", "feature", "harmless")

    github.fault = force_push
    action(1, "opened")
    action(1)
    assert github.status(1) == "success" and len(github.pulls) == 1 and FIX not in github.branches()


def test_an_agent_plans_a_pull_request_and_is_refused_once_it_moves(team, github):
    team.propose()
    with team.shop.session() as session:
        stale = session.call("generate_migration", pull_request=1)["plan_id"]
        team.push("feature", {"README.md": "More."})
        for plan, status in ((stale, "refused"), (session.call("generate_migration", pull_request=1)["plan_id"], "done")):
            token = team.shop.approve(plan, "pull_request")
            assert session.call("open_fix_pr", plan_id=plan, approval_token=token)["status"] == status
    assert github.pull(2)["base"]["ref"] == "feature"


@pytest.mark.parametrize("fate", ["fail", "lose", "limit", "kill"])
def test_trouble_at_each_call_in_turn_ends_with_one_of_everything(team, github, action, fate):
    team.agree(PEOPLE + UNATTENDED)
    action(team.propose(), "opened")
    for turn in range(len(github.requests)):
        github.git("branch", "-D", FIX)
        github.pulls[1:], github.comments[:], github.statuses = [], [], {}
        target = len(github.requests) + turn + 1

        def fault(_, target=target):
            if len(github.requests) == target and fate == "kill":
                action.process.kill()
            return fate if len(github.requests) == target else None

        github.fault = fault
        action.attempt(1, "opened")
        assert github.status(1) in (None, "error", "failure") and (
            "77 seconds" in action.errors or fate != "limit" or github.comments
        )
        action(1, "opened")
        states = [own["state"] for own in github.statuses[github.pull(1)["head"]["sha"]]]
        assert states in (["failure"], ["error", "failure"]) and github.branches() == ["feature", "main", FIX], turn
        assert len(github.pulls) == 2 and github.pulls[1]["html_url"] in github.report(1), turn
        assert len(github.pulls[1]["requested_reviewers"]) == len(github.pulls[1]["requested_teams"]) == 1, turn


def test_a_hundred_deliveries_at_once_and_a_restart(team, github, either_store):
    team.agree(UNATTENDED)
    numbers = [team.propose(branch=f"feature-{number}") for number in range(5)]
    shop, state = team.shop, either_store
    shop.env["GITHUB_WEBHOOK_SECRET"] = SECRET
    # GitHub answers nothing until the server has been killed.
    with github.lock, shop.http("--state", state) as url, ThreadPoolExecutor(100) as pool:
        assert deliver(url, *event(github, 1, "opened"), secret="a guess") == 401
        events = [event(github, numbers[turn % 5], ("opened", "synchronize")[turn % 2]) for turn in range(100)]
        assert list(pool.map(lambda own: deliver(url, *own[1], id=str(own[0])), enumerate(events))) == [202] * 100
    with shop.http("--state", state) as url:
        door = Webhooks(url, state, github)
        door.settle()
        assert door.count("claim = 'done'") == 100 and len(github.pulls) == 10 and len(github.comments) == 5
        assert [len(own) for own in github.statuses.values()] == [1] * len(github.statuses) and all(map(github.status, numbers))
        # A late delivery for a head that has been judged costs one look.
        before = len(github.requests)
        door(1, "opened")
        assert len(github.requests) == before + 1


def test_the_server_waits_out_a_rate_limit(team, github):
    team.propose()
    team.shop.env["GITHUB_WEBHOOK_SECRET"] = SECRET
    reset = int(time.time()) + 4

    def limited(_):
        if time.time() < reset:
            raise Refusal(403, "API rate limit exceeded", headers={"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(reset)})

    github.fault = limited
    with team.shop.http() as url:
        deliver(url, *event(github, 1, "opened"))
        until(lambda: github.comments)
    assert github.status(1) == "failure" and sum(own.status == 403 for own in github.requests) <= 2


def test_an_app_on_an_enterprise_server_serves_each_repository_by_its_own_settings(team, github, tmp_path):
    other, shop = Forge(tmp_path / "other", "acme/other"), team.shop
    github.others[other.name] = other
    github.login = other.login = "shearpin[bot]"
    # The other repository names an address of its own for DataHub, which must not be sent the server's token.
    neighbours = Team(shop, other)
    neighbours.agree(f'[datahub]\nurl = "{other.url}"\n{UNATTENDED}')
    neighbours.propose()
    team.propose()
    del shop.env["GITHUB_TOKEN"], shop.env["GITHUB_REPOSITORY"]
    shop.env |= github.become_app() | {"GITHUB_WEBHOOK_SECRET": SECRET}
    shop.env |= {"GITHUB_API_URL": f"{github.url}/api/v3", "DATAHUB_GMS_TOKEN": "the server's"}
    shop.root = shop.home
    with shop.http("--state", shop.home / "state") as address:
        for forge in (github, other):
            Webhooks(address, shop.home / "state", forge)(1, "opened")
    other.close()
    assert (github.status(1), len(github.pulls), other.status(1), len(other.pulls), other.requests) == (
        "failure",
        1,
        "failure",
        2,
        [],
    )


def test_a_pass_against_another_base_or_for_another_project_clears_nothing(team, github, action):
    team.agree(UNATTENDED)
    team.push("main", {"other/shearpin.toml": ""})
    team.propose()
    github.say(1, "other[bot]", "<!-- shearpin unsigned {} -->")
    action(1, "opened")
    github.git("branch", "lax", "feature")
    team.push("feature", {"README.md": "More."})
    action(1)
    github.pulls.append(github.shown(github.pull(1)) | {"number": 3, "base": github.pull(1)["base"] | {"ref": "lax"}})
    action(3, "opened")
    team.shop.root /= "other"
    action(1)
    assert [github.status(1, own) for own in ("shearpin", "shearpin/lax", "shearpin (other)")] == [
        "failure",
        "success",
        "success",
    ]
    assert github.pull(2)["state"] == "open" and "critical" in github.report(1)
    assert github.said(1, "other[bot]")[0]["body"].endswith("{} -->")


def test_a_blind_acceptance_does_not_follow_a_pull_request_to_another_base(team, github, action):
    team.agree(PEOPLE)
    team.propose()
    team.push("scratch", {"catalog.json": None})
    github.pull(1)["base"]["ref"] = "scratch"
    action(1, "opened")
    github.say(1, "approver", "/shearpin accept Only a scratch branch.")
    action(1, "created")
    assert github.status(1, "shearpin/scratch") == "success"
    github.pull(1)["base"]["ref"] = "main"
    action(1, "edited")
    assert github.status(1) == "failure"
