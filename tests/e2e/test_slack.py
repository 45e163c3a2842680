"""The Slack bot, against a fake workspace."""

import itertools
import json
import re

import pytest
import yaml
from support import ROOT
from support.browser import crowd
from support.datahub import dataset, records, upstreams
from support.doors import until
from support.product import Project
from support.server import Replica, key, rows
from support.slack import BOT, Slack, buttons, words

# As Slack sends it: the mention, and a link that it has made of a dotted name.
RENAME = (
    f"<@{BOT}> what about\n```ALTER TABLE <http://public.customers|public.customers> RENAME COLUMN email TO email_address;```"
)
SETTINGS = '[slack]\nchannel = "CASK"\nowners = {growth-team = "UOWNER"}\napprovers = {ULEAD = "lead", UDEV = "dev"}'


@pytest.fixture
def slack(shop, github):
    slack = Slack()
    shop.configure(SETTINGS)
    shop.commit()
    shop.git("push", str(github.folder), "main")
    shop.env = {"SHEARPIN_STATE": str(shop.home / "state")} | shop.env | slack.env
    yield slack
    slack.server.shutdown()
    assert slack.faults == []


@pytest.fixture
def server(shop, slack):
    with Replica(shop) as server:
        slack.port = server.port
        yield server


def settle(server):
    until(lambda: not rows(server.project.env["SHEARPIN_STATE"], "SELECT 1 FROM chats WHERE body <> ''"))


def answers(server, slack, *bodies):
    """The messages that these requests lead to."""
    before = len(slack.messages)
    assert {slack.send(body)[0] for body in bodies} == {200}
    settle(server)
    return slack.messages[before:]


def test_a_conversation_in_a_thread(either_store, server, slack, github):
    assert slack.send(json.dumps({"type": "url_verification", "challenge": "abc"})) == (200, "abc")
    thread = slack.timestamp()
    [first] = answers(server, slack, slack.event(RENAME, ts=thread), slack.event(RENAME, "message", ts=thread))
    assert first["thread_ts"] == thread and "critical (blocked): rename customers.email to email_address" in words(first)
    assert f"{server.url}/changes/report-" in json.dumps(first)
    expected = {"report": "stg_customers broken", "Severity?": "churn", "downstream": "Customers dashboard stalled"}
    for asked, said in (expected | {"patch": "ADD COLUMN"}).items():
        [reply] = answers(server, slack, slack.event(asked, "message", thread_ts=thread))
        assert reply["thread_ts"] == thread and said in words(reply), asked

    posted = {own["channel"]: own for own in answers(server, slack, slack.event(f"<@{BOT}> fix it please", thread_ts=thread))}
    assert posted.keys() == {"C1", "CASK", "UOWNER"} and "DataHub is not connected" in words(posted["C1"])
    request = posted["CASK"]
    assert list(buttons(request)) == ["Approve pull_request", "Reject the plan"]
    for user, why in [("UOTHER", "is no approver"), ("UDEV", "someone else must approve")]:
        assert answers(server, slack, slack.click(request, "Approve pull_request", user)) == []
        assert why in words(slack.whispers[-1]) and github.writes() == []
    click = slack.click(request, "Approve pull_request", "ULEAD")
    [outcome] = answers(server, slack, click, click)
    assert words(outcome) == "lead: Approved. 1 of 1 write made." and len(github.pulls) == 1
    assert "/pull/1" in words(request) and list(buttons(request)) == ["Approve merge", "Reject the plan"]
    times = [at for channel, at in slack.calls if channel == "C1"]
    assert len(times) == 6 and times[-1] - times[0] >= 4.5


def test_an_agents_request_is_announced_once_and_a_rejection_reaches_it(shop, server, slack, github):
    agent = key(shop, "dev")
    plan_id = server.call(agent, "generate_migration", sql="ALTER TABLE customers DROP COLUMN email")["plan_id"]
    for _ in range(2):
        assert server.call(agent, "open_fix_pr", plan_id=plan_id)["status"] == "approval_required"
        settle(server)
    request, _ = slack.messages
    assert answers(server, slack, slack.click(request, "Reject the plan", "ULEAD")) == []
    assert "needs a reason" in words(slack.whispers[-1])
    answers(server, slack, slack.click(request, "Reject the plan", "ULEAD", "Not <!channel> now"))
    assert "Rejected: lead: Not <!channel> now" in words(request) and not buttons(request)
    assert "Not <!channel> now" in server.call(agent, "open_fix_pr", plan_id=plan_id)["next_step"] and github.writes() == []
    assert "Slack" in shop.run("doctor").stdout and "channel: Slack" in shop.run("audit", plan_id).stdout


def test_unsigned_stale_and_foreign_requests_change_nothing(shop, server, slack, github):
    request = answers(server, slack, slack.command("fix ALTER TABLE customers DROP COLUMN email"))[0]
    state = shop.env["SHEARPIN_STATE"]
    before = [rows(state, f"SELECT * FROM {table}") for table in ("chats", "audit", "approvals")], len(slack.calls)
    bodies = [slack.click(request, "Approve pull_request", "ULEAD"), slack.event(RENAME), slack.command("help")]
    for body, how in itertools.product(bodies, [{"secret": ""}, {"secret": "another"}, {"age": 310}, {"age": -310}]):
        assert slack.send(body, **how)[0] == 401
    ignored = [slack.event(RENAME, bot_id="B1"), slack.event("DROP TABLE customers", "message"), "{}", "ssl_check=1"]
    ignored.append(slack.event(RENAME, envelope={"is_ext_shared_channel": True}, user_team="TOTHER"))
    assert answers(server, slack, *ignored) == []
    assert ([rows(state, f"SELECT * FROM {table}") for table in ("chats", "audit", "approvals")], len(slack.calls)) == before
    assert answers(server, slack, slack.event("report", "message", thread_ts="1.1")) == [] and github.writes() == []
    assert server.tool(None, "resolve_entity", query="orders").status == 401


def test_a_slash_command_for_several_tables(server, slack):
    sql = "ALTER TABLE “customers” DROP COLUMN fax; ALTER TABLE orders ADD COLUMN n int CHECK (n &gt; 0)"
    [first] = answers(server, slack, slack.command(sql))
    assert "thread_ts" not in first and "and 1 more" in words(first) and "gap" not in words(first)
    [reply] = answers(server, slack, slack.event("report", "message", thread_ts=first["ts"]))
    assert "customers.fax" in words(reply) and "orders.n" in words(reply)
    assert answers(server, slack, slack.command(""), slack.command(sql, "CPRIVATE")) == []
    whispered = "".join(map(words, slack.whispers))
    assert all(part in whispered for part in ("Give me a migration", "and 1 more", "invite the bot"))


def test_whoever_asks_for_the_patch_cannot_approve_it(shop, server, slack):
    [patch] = answers(server, slack, slack.event(RENAME.replace("what about", "patch")))
    plan_id = re.search(r"changes/(plan-\w+)", json.dumps(patch))[1]
    assert server.decide(key(shop, "dev", "approver"), plan_id, {"approve": ["pull_request"]}) == 403


def test_another_project_on_the_same_store_answers_nothing_of_ours(shop, server, slack, tmp_path):
    theirs, neighbour = Slack(), Project(tmp_path / "neighbour")
    neighbour.env = shop.env | theirs.env | {"GITHUB_REPOSITORY": "acme/other"}
    with Replica(neighbour):
        assert len(answers(server, slack, *(slack.event(RENAME) for _ in range(7)))) == 7 and theirs.calls == []
    theirs.server.shutdown()


def test_retries_rate_limits_and_a_restart(shop, slack):
    event, slack.limited = slack.event(RENAME), 1
    for retry in range(2):
        with Replica(shop) as server:
            slack.port = server.port
            assert [slack.send(event, retry=retry + n)[0] for n in range(2)] == [200, 200]
            settle(server)
    (_, refused), (_, repeated) = slack.calls
    assert len(slack.messages) == 1 and repeated - refused >= 2


def test_a_crowd_and_names_with_markup_keep_within_the_limits(shop, slack):
    name, customers = "<!channel> *a* <https://x.example|b> &amp; " + "é" * 900, dataset("shop.public.customers")
    tagged = {"globalTags": {"tags": [{"tag": "urn:li:tag:critical"}]}, "upstreamLineage": upstreams(customers)}
    more = json.loads(crowd(customers, 2000)) + records(dataset("odd"), datasetProperties={"name": name}, **tagged)
    shop.write({"catalog.json": json.dumps(json.loads(shop.read("catalog.json")) + more)})
    sql = 'ALTER TABLE customers RENAME COLUMN email TO "&lt;!here&gt;"'
    with Replica(shop) as server:
        slack.port = server.port
        topics = ["", "report", "severity", "downstream", "patch", "fix"]
        replies = answers(server, slack, *(slack.event(f"{topic} {sql}", channel=f"C{topic}") for topic in topics))
    by_channel = {reply["channel"]: reply for reply in replies}
    assert len(replies) == 8 and "&lt;!here&gt;" in by_channel["C"]["text"]
    assert name[:60] in words(by_channel["Cdownstream"]) and " more" in words(by_channel["Cdownstream"])


def test_the_manifest_sends_everything_to_one_route():
    manifest = yaml.safe_load((ROOT / "examples/slack-manifest.yml").read_text())
    events, scopes = manifest["settings"]["event_subscriptions"], manifest["oauth_config"]["scopes"]["bot"]
    urls = {events["request_url"], manifest["settings"]["interactivity"]["request_url"]}
    assert urls | {manifest["features"]["slash_commands"][0]["url"]} == {"https://shearpin.example.com/slack/events"}
    needs = {"app_mention": "app_mentions:read"} | {f"message.{kind}": f"{kind}:history" for kind in ("im", "channels", "groups")}
    assert {needs[event] for event in events["bot_events"]} | {"chat:write", "commands"} == set(scopes)
