"""The review page, in Chromium and by plain requests."""

import json
import re
import urllib.parse

import pytest
from playwright.sync_api import expect
from support import ROOT
from support.browser import Visitor, chromium, crowd, paste, review, sign_in, tab
from support.datahub import dataset, records, upstreams
from support.doors import SECRET, Webhooks, deliver
from support.product import PASSPHRASE, Project
from support.pulls import CLIENT, Forge
from support.server import Replica, key, rows

RENAME = "ALTER TABLE customers RENAME COLUMN email TO email_address;"
CUSTOMERS = dataset("shop.public.customers")
MARKUP = "<img src=x onerror=alert(1)></title></textarea><b>&amp;\"'"


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    with tab(browser) as page:
        yield page


def signed_in(url, secret=PASSPHRASE):
    visitor = Visitor(url)
    assert visitor.send("/sign-in", {"secret": secret}).status == 303
    return visitor


def planned(project, sql=RENAME):
    return project.json("plan", "-", stdin=sql)["plan_id"]


def test_two_of_four_items_are_approved_and_only_those_are_written(shop, stand_in, page):
    # Before documents came to DataHub, a retype has four writes there.
    with stand_in(ROOT / "examples/shop/catalog.json", "--schema", "v1.0.0") as hub:
        shop.replace("shearpin.toml", 'metadata = ["catalog.json"]\n', "")
        shop.env["DATAHUB_GMS_URL"] = hub.url
        with review(shop) as url:
            sign_in(page, url)
            paste(page, "ALTER TABLE customers ALTER COLUMN email TYPE integer USING email::integer;")
            expect(page.get_by_role("heading", level=1)).to_contain_text("retype customers.email")
            boxes = page.locator("[name=item]:enabled")
            assert [box.input_value() for box in boxes.all()] == ["incident", "tag", "verdict_tag", "description"]
            expect(page.get_by_role("button", name="Tick what you approve")).to_be_disabled()
            boxes.nth(0).check()
            boxes.nth(3).focus()
            page.keyboard.press("Space")
            assert hub.writes() == []
            with page.expect_request(lambda request: request.method == "POST") as sent:
                page.get_by_role("button", name="Approve 2 writes").press("Enter")
            expect(page.get_by_role("status")).to_have_text("Approved. 2 of 2 writes made.")
            form = urllib.parse.parse_qs(sent.value.post_data)
            assert form.keys() == {"token", "decision", "item"} and form["item"] == ["incident", "description"]
            assert hub.writes() == ["raiseIncident", "updateDescription"]
            assert [box.input_value() for box in boxes.all()] == ["tag", "verdict_tag"]
            expect(page.locator("#record")).to_contain_text("approver: reviewer; channel: review page")


def test_markup_in_names_stays_text(shop, page):
    reader = dataset(MARKUP.replace("(", "%28").replace(")", "%29"))
    owners = {"owners": [{"owner": f"urn:li:corpGroup:{MARKUP}"}]}
    more = records(reader, datasetProperties={"name": MARKUP}, upstreamLineage=upstreams(CUSTOMERS), ownership=owners)
    shop.write({"catalog.json": json.dumps(json.loads(shop.read("catalog.json")) + more)})
    name = MARKUP.replace('"', "")
    with review(shop) as url:
        sign_in(page, url)
        paste(page, f'ALTER TABLE customers RENAME COLUMN email TO "{name}";')
        expect(page.get_by_role("heading", level=1)).to_contain_text(name)
        expect(page.locator("#consumers")).to_contain_text(MARKUP)
        expect(page.locator("#files")).to_contain_text(name)
        assert page.locator("main img, main b").count() == 0
        page.get_by_text("Reject the plan").click()
        page.get_by_label("The reason").fill(MARKUP)
        page.get_by_role("button", name="Reject").click()
        expect(page.locator("#decision")).to_contain_text(f"Rejected by reviewer: {MARKUP}")
        page.goto(url)
        expect(page.locator("#listings")).to_contain_text(name)
        assert page.locator("main img, main b").count() == 0


def test_the_queue_updates_itself_and_filters(shop, page, either_store):
    with review(shop) as url, shop.session() as agent:
        sign_in(page, url)
        expect(page.locator("#listings")).to_contain_text("Nothing to review")
        agent.call("score_change", sql="ALTER TABLE orders ADD COLUMN note text")
        agent.call("trace_impact", entity="orders")
        agent.call("generate_migration", sql=RENAME, strategy="direct")
        agent.call("generate_migration", sql=RENAME)
        expect(page.locator("#listings .phase")).to_have_text(["planned", "replaced", "analysis"], timeout=15_000)
        for label, value, count in [("Repository", "project", 3), ("Verdict", "critical", 2), ("State", "replaced", 1)]:
            page.get_by_label(label).select_option(value)
            page.get_by_role("button", name="Filter").click()
            expect(page.locator("#listings tbody tr")).to_have_count(count)
        page.goto(f"{url}/?state=analysis")
        page.get_by_role("link", name="add orders.note").click()
        expect(page.locator("#decision")).to_contain_text("nothing to approve")


def test_a_change_shows_its_evidence_and_with_no_datahub_nothing_can_be_written(shop, page):
    with review(shop) as url:
        sign_in(page, url)
        paste(page, RENAME)
        expect(page.locator("#consumers mark").first).to_have_text("email")
        expect(page.locator("#lineage .node.broken")).to_have_count(2)
        expect(page.locator("#owners")).to_contain_text("growth-team")
        expect(page.locator("#rollout")).to_contain_text("undoes everything")
        expect(page.locator("#files tr.removed").first).to_contain_text("email")
        assert page.locator("[name=item]:enabled").count() == 0
        incident = page.locator("#decision li", has_text="an incident on")
        incident.get_by_text("Preview", exact=True).click()
        expect(incident).to_contain_text("Not written: DataHub is not connected")
        expect(incident.locator("pre")).to_contain_text("Schema change: rename customers.email")
        with page.expect_download() as report:
            page.get_by_role("link", name="JSON").click()
        assert json.loads(report.value.path().read_text())["counts"]["broken"] == 2
        with page.expect_download() as patch:
            page.get_by_role("link", name="patch", exact=True).click()
        shop.git("apply", str(patch.value.path()))
        assert "email_address" in shop.read("analytics/models/staging/stg_customers.sql")


def test_two_thousand_consumers_fold_into_a_small_graph(shop, page):
    shop.write({"catalog.json": json.dumps(json.loads(shop.read("catalog.json")) + json.loads(crowd(CUSTOMERS, 2000)))})
    with review(shop) as url:
        sign_in(page, url)
        paste(page, RENAME)
        names = page.locator("#lineage .node:not(.change) .name").all_text_contents()
        folded = [int(name.split()[0]) for name in names if name.endswith(" more")]
        assert len(names) < 40 and len(names) - len(folded) + sum(folded) == 2007
        boxes = [node.bounding_box() for node in page.locator("#lineage rect").all()]
        assert not [1 for a in boxes for b in boxes if a != b and a["x"] == b["x"] and abs(a["y"] - b["y"]) < a["height"]]
        assert page.locator("#lineage circle.alarm").count() == 4
        page.locator("#lineage .node", has_text="stg_customers").first.click()
        expect(page.locator("#consumers .entries > li")).to_have_count(6)
        page.get_by_role("link", name="Show the whole").click()
        page.get_by_label("Name or owner").fill("_1999")
        page.get_by_role("button", name="Find").click()
        expect(page.locator("#consumers .entries > li")).to_have_count(1)


def test_from_a_clients_settings_to_a_merged_fix_with_no_terminal(shop, github, page):
    shop.env["SHEARPIN_PASSPHRASE"] = PASSPHRASE
    with shop.session() as agent:
        plan_id = agent.call("generate_migration", sql=RENAME)["plan_id"]
        reply = agent.call("open_fix_pr", plan_id=plan_id)
        assert reply["status"] == "approval_required" and reply["review_url"] in reply["next_step"]
        sign_in(page, reply["review_url"])
        expect(page.locator(".summary .phase")).to_have_text("needs approval")
        page.get_by_role("checkbox", name="pull request").first.check()
        page.get_by_role("button", name="Approve 1 write").click()
        expect(page.get_by_role("link", name="/pull/1")).to_be_visible()
        assert agent.call("open_fix_pr", plan_id=plan_id)["url"].endswith("/pull/1") and len(github.pulls) == 1
        asked = agent.request(
            "tools/call", {"name": "write_back_incident", "arguments": {"plan_id": plan_id, "items": ["merge"]}}
        )
        assert asked["isError"]
        github.needs_linear_history = True
        github.fault = lambda request: "lose" if request.method == "PUT" and request.body["merge_method"] == "squash" else None
        page.get_by_role("button", name="Merge the pull request").click()
        expect(page.locator("#decision")).to_contain_text("The pull request is merged")
    assert github.pulls[0]["merged_at"] and github.writes().count("PUT /pulls/1/merge") == 2


def test_a_fix_that_someone_has_added_to_is_not_merged(shop, github):
    plan_id = planned(shop)
    with review(shop) as url:
        visitor = signed_in(url)
        assert "there is no pull request" in visitor.decide(plan_id, "approve", "merge").text
        visitor.decide(plan_id, "approve", "pull_request")
        branch = github.pulls[0]["head"]["ref"]
        # With trailers that say that it is ours.
        message = f"More\n\nShearpin-Plan: {plan_id}\nShearpin-Tree: {github.git('rev-parse', 'main^{tree}')}"
        github.git("update-ref", f"refs/heads/{branch}", github.git("commit-tree", "main^{tree}", "-p", branch, "-m", message))
        assert "no longer what this plan opened" in visitor.decide(plan_id, "approve", "merge").text
    assert not github.pulls[0]["merged_at"]


def test_a_rejection_reaches_the_agent_and_another_projects_plan_waits_for_its_own(shop, github, tmp_path):
    elsewhere = Project(tmp_path / "elsewhere")
    elsewhere.env = shop.env
    with review(elsewhere) as url, shop.session() as agent:
        visitor, plan_id = signed_in(url), planned(shop)
        assert "needs a reason" in visitor.decide(plan_id, "reject").text
        visitor.decide(plan_id, "reject", reason="Not before the audit.")
        assert "Not before the audit." in agent.call("open_fix_pr", plan_id=plan_id)["next_step"]
        visitor.decide(plan_id, "revoke")
        assert "when its agent calls again" in visitor.decide(plan_id, "approve", "pull_request").text and not github.pulls
        assert agent.call("open_fix_pr", plan_id=plan_id)["status"] == "done"


def test_a_replaced_plan_cannot_overwrite_the_later_fix(shop, github):
    with review(shop) as url, shop.session() as agent:
        old, new = (
            agent.call("generate_migration", sql=RENAME, strategy=own)["plan_id"] for own in ("direct", "expand_contract")
        )
        visitor = signed_in(url)
        visitor.decide(new, "approve", "pull_request")
        writes = github.writes()
        assert "out of date" in visitor.decide(old, "approve", "pull_request").text and github.writes() == writes
        assert agent.call("open_fix_pr", plan_id=old)["status"] == "approval_required"
        assert "1 of 1 write made" in visitor.decide(old, "approve", "pull_request").text


def test_the_same_change_in_two_repositories_is_two_changes(shop, github, hub, tmp_path):
    other, twin = Forge(tmp_path / "other", "acme/other"), Project(tmp_path / "twin")
    github.others[other.name], twin.env = other, shop.env | {"GITHUB_REPOSITORY": other.name}
    twin.copy_shop()
    twin.write({"shearpin.toml": shop.read("shearpin.toml")})
    twin.commit()
    twin.git("push", str(other.folder), "main")
    ours, theirs = planned(shop), planned(twin)
    with review(twin) as url:
        signed_in(url).decide(theirs, "approve", "pull_request")
    with review(shop) as url:
        assert "0 of 1 write made" in signed_in(url).decide(ours, "approve", "link").text and hub.writes() == []
    other.close()


def test_a_pull_requests_plan_across_the_page_and_its_comments(shop, github, hub):
    shop.configure('[github]\napprovers = ["approver", "author"]')
    shop.commit()
    shop.git("checkout", "-b", "rename")
    shop.write({"db/migrations/V4__rename.sql": RENAME})
    shop.commit()
    shop.git("checkout", "main")
    shop.git("push", str(github.folder), "main", "rename")
    github.open_pull("Rename", "rename", "main", by="author")
    github.login, state = "shearpin-account", shop.home / "state"
    shop.env |= {"GITHUB_WEBHOOK_SECRET": SECRET, "SHEARPIN_STATE": str(state)}
    with Replica(shop) as server:
        author, approver = (signed_in(server.url, key(shop, name, "approver")) for name in ("author", "approver"))
        events = Webhooks(server.url, state, github)
        events(1, "opened")
        plan_id = re.search(r"plan-\w+", github.report(1))[0]
        assert author.decide(plan_id, "approve", "pull_request").status == 403
        approver.decide(plan_id, "approve", "pull_request")
        events.settle()
        assert "/pull/2" in github.report(1) and hub.writes() == [] and plan_id in approver.send("/?state=waiting").text
        github.say(1, "approver", f"/shearpin approve {plan_id}")
        events(1, "created")
        assert "batchAddTags" in hub.writes() and "comment must be deleted" in approver.decide(plan_id, "revoke").text

        github.pulls[0]["state"] = "closed"
        events(1, "closed")
        assert plan_id not in approver.send("/?state=waiting").text


def test_an_app_with_datahub_serves_only_the_repositories_that_are_named(shop, github):
    shop.env |= github.become_app() | {"GITHUB_WEBHOOK_SECRET": SECRET, "DATAHUB_GMS_URL": "http://127.0.0.1:1"}
    event = {"action": "opened", "repository": {"full_name": "stranger/shop"}, "pull_request": {"number": 1}}
    with Replica(shop) as server:
        assert deliver(server.url, "pull_request", event) == 403
    del shop.env["GITHUB_REPOSITORY"]
    assert "`repositories`" in shop.run("serve", "--http", "0").stderr


def test_nothing_passes_without_a_session_its_token_and_our_own_origin(shop, github):
    plan_id = planned(shop)
    path, approval = f"/changes/{plan_id}", {"decision": "approve", "item": "pull_request"}
    routes = set(re.findall(r'\.route\("([^"]+)"', (ROOT / "src/web/page.rs").read_text()))
    public = {"/sign-in", "/auth/github", "/auth/github/callback", "/page.css", "/page.js", "/icon.svg"}
    with review(shop) as url:
        stranger, visitor = Visitor(url), signed_in(url)
        for route in routes - public:
            form = {"token": ""} if route == "/sign-out" else None
            reply = stranger.send(route.format(id=plan_id, download="report.json"), form)
            assert reply.status == 303 and reply.headers["Location"].startswith("/sign-in"), route
        token = {"token": visitor.token()}
        assert stranger.send(path, approval | token).headers["Location"].startswith("/sign-in")
        assert [visitor.send(path, approval | own).status for own in ({}, {"token": signed_in(url).token()})] == [403, 403]
        for origin in (None, "null", "http://127.0.0.1:1", "https://other.example"):
            assert visitor.send(path, approval | token, Origin=origin).status == 403
            assert stranger.send("/sign-in", {"secret": PASSPHRASE}, Origin=origin).status == 403
        assert visitor.send("/", Host="other.example").status == 403
        assert "default-src 'none'" in visitor.send("/").headers["Content-Security-Policy"]
        for target in ("//other.example", "/\\other.example", "https://other.example"):
            assert Visitor(url).send("/sign-in", {"secret": PASSPHRASE, "next": target}).headers["Location"] == "/"
        cookies = dict(visitor.cookies)
        assert cookies["shearpin"] not in str(rows(str(shop.home / ".local/state/shearpin"), "SELECT * FROM shared"))
        visitor.send("/sign-out", token)
        visitor.cookies = cookies
        assert visitor.send(path).status == 303
        guesses = [stranger.send("/sign-in", {"secret": f"guess {n}"}).status for n in range(14)]
        assert guesses[0] == 403 and 429 in guesses and not stranger.cookies
    assert github.writes() == []


def test_the_settings_enrol_only_the_first_approver(shop):
    assert shop.run("approver", "add", "first", stdin="another long passphrase\n" * 2).returncode == 0
    with review(shop) as url:
        assert Visitor(url).send("/sign-in", {"secret": PASSPHRASE}).status == 403
    assert shop.run("approver", "list").stdout == "first\n"


def test_on_a_team_server_keys_sign_in_and_passphrases_do_not(shop, github, either_store):
    assert shop.run("approver", "add", "local", stdin=f"{PASSPHRASE}\n" * 2).returncode == 0
    agent, lead, peer = key(shop, "dev"), key(shop, "lead", "approver"), key(shop, "peer", "approver")
    outsider = key(shop, "outsider", "approver", "other/*")
    shop.env["SHEARPIN_URL"] = "https://shearpin.example"
    with Replica(shop) as server:
        assert [Visitor(server.url).send("/sign-in", {"secret": own}).status for own in (PASSPHRASE, agent)] == [403, 403]
        cookie = Visitor(server.url).send("/sign-in", {"secret": lead}).headers["Set-Cookie"]
        assert cookie.startswith("__Host-") and all(part in cookie for part in ("HttpOnly", "Secure", "SameSite=Lax"))
        lead, peer, outsider = (signed_in(server.url, own) for own in (lead, peer, outsider))
        plan_id = lead.send("/check", {"token": lead.token(), "sql": RENAME}).headers["Location"].split("/")[-1]
        assert outsider.send("/check", {"token": outsider.token(), "sql": RENAME}).status == 403
        assert plan_id not in outsider.send("/").text and plan_id in peer.send("/?state=waiting").text
        assert [own.decide(plan_id, "approve", "pull_request").status for own in (outsider, lead)] == [404, 403]
        assert not github.pulls and peer.decide(plan_id, "approve", "pull_request").status == 200 and github.pulls
        shop.run("key", "revoke", re.search(r"(\w+) +approver +peer", shop.run("key", "list").stdout)[1])
        assert peer.send("/").status == 303


def test_sign_in_with_github_shows_each_their_own_repositories(shop, github, tmp_path, page):
    other = github.others["acme/other"] = Forge(tmp_path / "other", "acme/other")
    shop.configure('[github]\napprovers = ["approver", "author", "visitor"]')
    shop.commit()
    shop.git("checkout", "-b", "rename")
    shop.write({"db/migrations/V4__rename.sql": RENAME})
    shop.commit()
    shop.git("checkout", "main")
    for forge in (github, other):
        shop.git("push", str(forge.folder), "main", "rename")
        forge.open_pull("Rename", "rename", "main", by="author")
    github.login = other.login = "shearpin[bot]"
    server, state = Replica(shop), shop.home / "state"
    shop.env |= github.become_app() | {"GITHUB_WEBHOOK_SECRET": SECRET, "SHEARPIN_URL": server.url, "SHEARPIN_STATE": str(state)}
    shop.env |= {"GITHUB_CLIENT_ID": CLIENT[0], "GITHUB_CLIENT_SECRET": CLIENT[1]}

    def arrive(login, *repositories):
        github.browsing, github.reach[login], visitor = login, list(repositories), Visitor(server.url)
        leaving = visitor.send("/auth/github").headers["Location"].removeprefix(github.url)
        return visitor, Visitor(github.url).send(leaving).headers["Location"].removeprefix(server.url)

    def enter(login, *repositories):
        visitor, callback = arrive(login, *repositories)
        assert visitor.send(callback).status == 303
        return visitor

    with server:
        for forge in (github, other):
            Webhooks(server.url, state, forge)(1, "opened")
        own_plan, other_plan = (re.search(r"plan-\w+", forge.report(1))[0] for forge in (github, other))

        visitor, callback = arrive("colleague", "acme/shop")
        stateless = re.sub(r"state=\w+", "", callback)
        assert [Visitor(server.url).send(path).status for path in (callback, stateless, f"{stateless}&state=")] == [403] * 3
        assert [visitor.send(path).status for path in (stateless, arrive("author")[1], callback, callback)] == [
            403,
            403,
            303,
            403,
        ]
        queue = visitor.send("/").text
        assert own_plan in queue and "acme/other" not in queue
        assert [visitor.send(f"/changes/{other_plan}{tail}").status for tail in ("", "/report.md")] == [404, 404]
        assert visitor.send("/connect").headers["Location"] == "https://github.example/apps/shearpin/installations/new"
        for login in ("colleague", "author", "visitor"):
            assert enter(login, "acme/other").decide(other_plan, "approve", "pull_request").status == 403
        assert len(other.pulls) == 1

        github.browsing, github.reach["approver"] = "approver", [*(f"acme/r{n}" for n in range(150)), "acme/other"]
        page.goto(f"{server.url}/changes/{other_plan}")
        page.get_by_role("link", name="Sign in with GitHub").click()
        page.get_by_role("checkbox", name="pull request").check()
        page.get_by_role("button", name="Approve 1 write").click()
        expect(page.get_by_role("status")).to_have_text("Approved. 1 of 1 write made.")
        assert (len(other.pulls), len(github.pulls)) == (2, 1)
    assert not re.search(f"ghu_|{CLIENT[1]}", server.log.read_text() + str(rows(str(state), "SELECT * FROM shared")))
    other.close()
