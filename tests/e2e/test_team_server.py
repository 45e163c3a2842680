"""Sign-in, roles, decisions and limits on a server that a team shares, on each kind of store."""

import json
import re
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import jwt
import psycopg
import pytest
from support import ROOT
from support.doors import until
from support.server import Issuer, Replica, key, mcp_request, rows

RENAME = [{"kind": "rename_column", "entity": "customers", "column": "email", "to": "email_address"}]
URL, PULL = "https://shearpin.example", {"approve": ["pull_request"]}


def agree(shop, github, toml):
    shop.configure(toml)
    shop.commit()
    shop.git("push", str(github.folder), "main")


@pytest.fixture
def issuer(shop, github):
    issuer = Issuer()
    members = """{who = "*@acme", role = "requester", repositories = ["acme/*"]},
        {who = "group:leads", role = "approver", repositories = ["acme/shop"]}"""
    agree(shop, github, f'[server]\nurl = "{URL}"\n[server.oauth]\nissuer = "{issuer.url}"\nmembers = [{members}]')
    yield issuer
    issuer.server.shutdown()


def test_every_route_with_every_role(shop, github, issuer, either_store):
    revoked = key(shop, "former", "admin")
    assert shop.run("key", "revoke", shop.run("key", "list").stdout.split()[0]).returncode == 0
    lead = {"name": "lead@acme", "groups": ["leads"]}
    callers = {
        # The statuses at /mcp, a plan, a decision, a plan's record, the whole record, and /metrics.
        None: [401] * 6,
        "spk_guessed": [401] * 6,
        revoked: [401] * 6,
        key(shop, "dev"): [200, 200, 403, 403, 403, 200],
        key(shop, "lead", "approver"): [403, 200, 200, 200, 403, 200],
        key(shop, "root", "admin"): [403, 200, 200, 200, 200, 200],
        key(shop, "shop-admin", "admin", "acme/shop"): [403, 200, 200, 200, 403, 200],
        key(shop, "stranger", "requester", "other/*"): [403, 404, 404, 404, 403, 200],
        key(shop, "stranger", "admin", "other/*"): [403, 404, 404, 404, 403, 200],
        issuer.token("dev@acme", f"{URL}/mcp"): [200, 200, 403, 403, 403, 200],
        issuer.token("dev@acme", f"{URL}/api"): [403, 200, 403, 403, 403, 200],
        issuer.token(audience=f"{URL}/api", **lead): [403, 200, 200, 200, 403, 200],
        issuer.token(audience=f"{URL}/mcp", **lead): [200, 200, 403, 403, 403, 200],
        issuer.token(audience=[f"{URL}/api", f"{URL}/mcp"], **lead): [200, 200, 403, 403, 403, 200],
        issuer.token("nobody@elsewhere", f"{URL}/mcp"): [403] * 6,
        issuer.token(audience="https://another.example/api", **lead): [401] * 6,
        issuer.token(audience=None, **lead): [401] * 6,
        issuer.token(audience=f"{URL}/api", iss="https://another.example", **lead): [401] * 6,
        issuer.token(audience=f"{URL}/api", exp=time.time() - 60, **lead): [401] * 6,
        issuer.token(audience=f"{URL}/api", exp=None, **lead): [401] * 6,
        issuer.token(audience=f"{URL}/api", nbf=time.time() + 300, **lead): [401] * 6,
        issuer.token(audience=f"{URL}/api", kid="unknown", **lead): [401] * 6,
    }
    claims = {"iss": issuer.url, "sub": "lead@acme", "aud": f"{URL}/mcp", "exp": time.time() + 600}
    callers |= {jwt.encode(claims, "s" * 32, "HS256", {"kid": "first"}): [401] * 6, jwt.encode(claims, None, "none"): [401] * 6}
    # The review page has a test of its own routes.
    files = set(ROOT.glob("src/web/*.rs")) - {ROOT / "src/web/page.rs"}
    routes = {route for path in files for route in re.findall(r'\.route\("([^"]+)"', path.read_text())}
    with Replica(shop) as server:
        plan = server.call(key(shop, "asker"), "generate_migration", changes=RENAME)["plan_id"]
        guarded = [("GET", f"/api/plans/{plan}", None), ("POST", f"/api/plans/{plan}/decision", PULL)]
        guarded += [("GET", path, None) for path in (f"/api/audit?plan={plan}", "/api/audit", "/metrics")]
        public = {"/healthz": 200, "/readyz": 200, "/webhooks/github": 401, "/slack/events": 401}
        assert routes == {path.replace(plan, "{id}").split("?")[0] for _, path, _ in guarded} | public.keys()
        for token, expected in callers.items():
            found = [server.send(method, path, token, body).status for method, path, body in guarded]
            assert [server.tool(token, "resolve_entity", query="orders").status, *found] == expected, token
            assert {path: server.send("GET" if path.endswith("z") else "POST", path, token).status for path in public} == public
        assert [server.send(method, "/mcp").status for method in ("GET", "DELETE")] == [401, 401]

        challenge = server.tool(None, "resolve_entity").headers["WWW-Authenticate"]
        metadata = json.loads(server.send("GET", re.search(f'resource_metadata="{URL}(.*)"', challenge)[1]).text)
        assert (metadata["resource"], metadata["authorization_servers"]) == (f"{URL}/mcp", [issuer.url])
        metrics = server.send("GET", "/metrics", key(shop, "prometheus")).text
        assert 'shearpin_http_requests_total{route="/metrics",status="401"}' in metrics
        assert 'shearpin_tool_call_seconds_count{tool="generate_migration",outcome="ok"} 1' in metrics
    stored = str([rows(either_store, f"SELECT * FROM {table}") for table in ("api_keys", "audit", "shared")])
    assert not [token for token in callers if token and token in stored + server.log.read_text() + str(github.requests)]


def test_a_key_that_the_issuer_adds_is_found(shop, issuer):
    with Replica(shop) as server:
        assert server.send("GET", "/metrics", issuer.token("dev@acme", f"{URL}/mcp")).status == 200
        issuer.keys = {"second": Issuer().keys["first"]}
        until(lambda: server.send("GET", "/metrics", issuer.token("dev@acme", f"{URL}/mcp", "second")).status == 200)
    assert issuer.asked == 6


def test_it_listens_beyond_loopback_only_with_a_way_to_sign_in(shop):
    for args in (["0.0.0.0:0"], ["0", "--config", shop.home / "public.toml"]):
        (shop.home / "public.toml").write_text(f'[server]\nurl = "{URL}"')
        done = shop.run("serve", "--http", *args)
        assert done.returncode == 2 and "shearpin key add" in done.stderr
    shop.env |= {"GITHUB_WEBHOOK_SECRET": "secret", "GITHUB_TOKEN": "token"}
    with Replica(shop) as server:
        assert server.tool(None, "resolve_entity", query="orders").status == 401
    del shop.env["GITHUB_WEBHOOK_SECRET"]
    with Replica(shop) as server:
        assert server.tool(None, "resolve_entity", query="orders").status == 200 and server.decide("", "plan", PULL) == 401
        token = key(shop, "dev")
        assert [server.tool(own, "resolve_entity", query="orders").status for own in (None, token)] == [401, 200]
        shop.run("key", "revoke", shop.run("key", "list").stdout.split()[0])
        assert [server.tool(own, "resolve_entity", query="orders").status for own in (None, token)] == [401, 401]


def test_several_approvals_an_owner_a_revocation_and_a_rejection(shop, github, either_store):
    agree(shop, github, '[approvals]\nrequired = 2\nby_owners = true\nowners = {growth-team = ["owner"]}')
    agent, admin = key(shop, "dev"), key(shop, "root", "admin")
    dev, first, second, owner = (key(shop, name, "approver") for name in ("Dev", "first", "second", "owner"))
    with Replica(shop) as server:
        plan = server.call(agent, "generate_migration", changes=RENAME)["plan_id"]

        def stopped(status, words):
            reply = server.call(agent, "open_fix_pr", plan_id=plan)
            assert reply["status"] == status and words in reply["next_step"] and github.writes() == [], reply

        def at_terminal(token, *args):
            done = shop.run(*args, "--server", server.url, "--state", shop.home / "laptop", stdin=token)
            assert done.returncode == 0, done.stderr

        assert [server.decide(dev, plan, PULL), server.decide(first, plan, {"approve": ["everything"]})] == [403, 400]
        assert [server.decide(first, plan, PULL), server.decide(first, plan, PULL)] == [200, 200]
        stopped("approval_required", "1 more approval")
        at_terminal(second, "approve", plan, "--items", "pull_request")
        stopped("approval_required", "an owner of churn: growth-team")
        at_terminal(second, "reject", plan, "--reason", "Not before the audit.")
        assert [server.decide(owner, plan, PULL), server.decide(owner, plan, {"reject": " "})] == [200, 400]
        stopped("refused", "second rejected this plan: Not before the audit.")
        at_terminal(first, "revoke", plan)
        at_terminal(second, "revoke", plan)
        stopped("approval_required", "1 more approval")
        assert [server.decide(admin, plan, "revoke"), server.decide(first, plan, PULL)] == [200, 200]
        stopped("approval_required", "1 more approval")
        # An approver who then has their own agent ship it has approved their own request.
        assert server.decide(owner, plan, PULL) == 200
        assert server.call(key(shop, "first"), "open_fix_pr", plan_id=plan)["status"] == "approval_required"
        assert server.decide(second, plan, PULL) == 200
        assert server.call(agent, "open_fix_pr", plan_id=plan)["status"] == "done" and len(github.pulls) == 1
    record = shop.json("audit", plan)
    assert {"self_approval", "rejected", "revoked"} < {own["event"] for own in record} and "signed in as dev" in str(record[0])
    assert record[-1]["detail"]["basis"] == "approved by owner, second"
    assert shop.json("audit", "--after", record[-2]["sequence"]) == record[-1:]


@pytest.mark.parametrize("counts", [False, True])
def test_a_remote_prompt_counts_only_where_the_policy_says_so(shop, github, counts, either_store):
    agree(shop, github, f"[approvals]\nremote_prompt = {str(counts).lower()}")
    agent, forms = key(shop, "dev"), {"elicitation": {}}
    with Replica(shop) as one, Replica(shop) as other:
        plan = one.call(agent, "generate_migration", changes=RENAME)["plan_id"]
        asked = one.tool(agent, "open_fix_pr", forms, plan_id=plan).message()["result"]
        answer = {"requestState": asked.get("requestState", "made up")}
        answer["inputResponses"] = {"approval": {"action": "accept", "content": {"pull_request": True}}}
        params = {"name": "open_fix_pr", "arguments": {"plan_id": plan}} | answer
        reply = other.send("POST", "/mcp", agent, *mcp_request("tools/call", "open_fix_pr", params, forms)).message()["result"]
    assert (reply["structuredContent"]["status"], len(github.pulls)) == (("done", 1) if counts else ("approval_required", 0))


def test_an_older_clients_session_goes_on_at_another_replica(shop, either_store):
    accept = {"Accept": "application/json, text/event-stream"}
    shop.configure("[server]\nconcurrent_calls = 2")
    shop.commit()
    agent, hello = (
        key(shop, "dev"),
        {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "old", "version": "1"}},
    )
    call = {
        "jsonrpc": "2.0",
        "id": 2,
        "method": "tools/call",
        "params": {"name": "resolve_entity", "arguments": {"query": "orders"}},
    }
    with Replica(shop) as one, Replica(shop) as other:
        for _ in range(4):
            opened = one.send("POST", "/mcp", agent, {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}, accept)
            session = accept | {"Mcp-Session-Id": opened.headers["Mcp-Session-Id"]}
            one.send("POST", "/mcp", agent, {"jsonrpc": "2.0", "method": "notifications/initialized"}, session)
            assert "resolved" in other.send("POST", "/mcp", agent, call, session).text
        assert other.send("POST", "/mcp", None, call, session).status == 401


def test_a_caller_reads_nothing_outside_the_project(shop, github, either_store):
    secret = shop.home / "secret.sql"
    secret.write_text("SELECT 'what lies outside'")
    shop.env["GITHUB_REPOSITORY"] = "other/private"
    with shop.session() as session:
        theirs = session.call("generate_migration", changes=RENAME)["plan_id"]
    shop.env |= github.env
    agent = key(shop, "dev", "requester", "acme/shop")
    with Replica(shop) as server:
        attempts = [{"base": ref} for ref in (f"--output={shop.home}/out", "HEAD:../home/secret.sql", str(secret), "../home")]
        attempts += [{"sql": f"\\i {secret}"}, {"changes": [{"kind": "drop_table", "entity": str(secret)}]}]
        assert not [own for own in attempts if "what lies outside" in server.tool(agent, "score_change", **own).text]
        assert "no plan" in server.call(agent, "open_fix_pr", plan_id=theirs)["error"]
        assert "no plan" in server.call(agent, "generate_migration", close=theirs, withdrawn=True)["error"]
        [[report]] = rows(either_store, "SELECT report_id FROM plans")
        for uri in (f"shearpin://plans/{theirs}", f"shearpin://reports/{report}"):
            assert "error" in server.send("POST", "/mcp", agent, *mcp_request("resources/read", uri, {"uri": uri})).message()
        listed = server.send("POST", "/mcp", agent, *mcp_request("resources/list", "", {})).text
    assert (
        "shearpin://reports/report-" in listed
        and theirs not in listed
        and report not in listed
        and not (shop.home / "out").exists()
    )


def test_limits_logs_and_a_graceful_stop(shop, github):
    agree(shop, github, '[server]\nrequests_per_minute = 10\nconcurrent_calls = 2\n[policy]\npre_approved = ["pull_request"]')
    greedy, agent = key(shop, "greedy"), key(shop, "dev")
    with Replica(shop) as server, ThreadPoolExecutor() as pool:
        replies = [server.send("GET", "/metrics", greedy, headers={"X-Request-Id": "mine-1"}) for _ in range(11)]
        assert [own.status for own in replies] == [200] * 10 + [429] and 0 < int(replies[-1].headers["Retry-After"]) <= 7
        assert server.send("POST", "/api/plans/x/decision", agent, {"reject": "x" * 70_000}).status == 413
        plan = server.call(agent, "generate_migration", changes=RENAME)["plan_id"]
        with github.lock:
            calls = [pool.submit(server.tool, agent, "open_fix_pr", plan_id=plan) for _ in range(3)]
            until(lambda: any(own.done() for own in calls))
            server.process.terminate()
            until(lambda: "stopping" in server.log.read_text())
        assert sorted((own.result().status, '"done"' in own.result().text) for own in calls) == [(200, True)] * 2 + [(429, False)]
        assert server.process.wait(30) == 0 and len(github.pulls) == 1
    lines = [json.loads(line) for line in server.log.read_text().splitlines()]
    assert [(own.get("caller"), own["status"]) for own in lines if own.get("request_id") == "mine-1"][:1] == [("greedy", 200)]
    assert all(own["request_id"] for own in lines if own["message"] in ("request", "tool call"))


def test_retention_drops_reports_and_never_the_record(shop, either_store):
    with shop.session() as session:
        session.call("trace_impact", entity="orders")
        session.call("generate_migration", changes=RENAME)
    rows(either_store, "UPDATE reports SET stored_at = 0")
    record = shop.json("audit")
    with Replica(shop):
        until(lambda: rows(either_store, "SELECT id FROM reports") == rows(either_store, "SELECT report_id FROM plans"))
    for edit in ("DELETE FROM audit", "UPDATE audit SET event = ''", "UPDATE plans SET body = ''"):
        with pytest.raises((sqlite3.Error, psycopg.Error), match=r"append-only|immutable"):
            rows(either_store, edit)
    assert shop.json("audit") == record != []


def test_a_new_store_is_made_once_and_a_newer_one_is_left_alone(shop, either_store):
    with ThreadPoolExecutor(8) as pool:
        enrolled = list(
            pool.map(lambda name: shop.run("approver", "add", name, stdin=f"{name} has a passphrase\n" * 2), "abcdefgh")
        )
    assert sum(own.returncode == 0 for own in enrolled) == 1 and not [own for own in enrolled if "cannot be used" in own.stderr]
    rows(either_store, "INSERT INTO migrations VALUES (99)")
    assert "a newer Shearpin" in shop.run("audit").stderr
    assert "hunter2" not in shop.run("audit", "--state", "postgres://user:hunter2@127.0.0.1:port/db").stderr


def test_the_compose_file_is_well_formed():
    command = [ROOT / "target/conda/bin/docker-compose", "config", "--format", "json"]
    services = json.loads(subprocess.check_output(command, cwd=ROOT, env={"POSTGRES_PASSWORD": "x"}))["services"]
    assert services["shearpin"]["environment"]["SHEARPIN_STATE"] == "postgres://shearpin:x@postgres/shearpin"
