"""A change's record in DataHub, from its opening to its close."""

import collections

import pytest
from support import ROOT
from support.datahub import dataset
from support.product import tick_all

CUSTOMERS = dataset("shop.public.customers")
RENAME = [{"kind": "rename_column", "entity": "customers", "column": "email", "to": "email_address"}]
STATE = """query($urn: String!) { dataset(urn: $urn) { tags { tags { tag { urn } } } editableProperties { description }
    editableSchemaMetadata { editableSchemaFieldInfo { fieldPath description tags { tags { tag { urn } } } } }
    incidents(state: ACTIVE) { incidents { urn description assignees { ... on CorpUser { urn } } } } } }"""
EVERY_WRITE = ["raiseIncident", *["createTag", "batchAddTags"] * 2, "updateDescription", "updateDescription", "createDocument"]


def set_columns(hub, *names):
    tagged = {"globalTags": {"tags": [{"tag": "urn:li:tag:PII"}]}}
    hub.ingest("urn:li:tag:PII", tagProperties={"name": "PII"})
    hub.ingest(
        CUSTOMERS, schemaMetadata={"fields": [{"fieldPath": name} | (tagged if name == "email" else {}) for name in names]}
    )


@pytest.fixture(autouse=True)
def described(hub):
    set_columns(hub, "id", "email", "country")
    hub.ingest(CUSTOMERS, datasetProperties={"name": "customers", "description": "One row a customer."})


def state(hub):
    found = hub.query(STATE, urn=CUSTOMERS)["dataset"]
    return {
        "tags": {tag["tag"]["urn"].split("shearpin-")[1] for tag in (found["tags"] or {"tags": []})["tags"]},
        "description": (found["editableProperties"] or {}).get("description"),
        "columns": {
            info["fieldPath"]: info for info in (found["editableSchemaMetadata"] or {}).get("editableSchemaFieldInfo", [])
        },
        "incidents": found["incidents"]["incidents"],
    }


def record(session, **arguments):
    plan = session.call("generate_migration", **arguments)
    assert session.call("write_back_incident", plan_id=plan["plan_id"])["status"] == "done"
    return plan


def test_what_is_written_is_what_was_previewed(shop, hub):
    with shop.session(answer=tick_all) as session:
        plan = record(session, changes=RENAME)
    previews = {
        write["id"]: write["preview"]
        for write in shop.json("plan", "-", stdin="ALTER TABLE customers RENAME email TO email_address")["writes"]
    }
    assert [write["id"] for write in plan["writes"]] == list(previews)
    now = state(hub)
    assert hub.writes() == EVERY_WRITE and now["tags"] == {"pending-change", "blocked"}
    assert now["description"] == "One row a customer.\n\n" + previews["description"].split("\n", 1)[1].rstrip()
    assert now["columns"]["email"]["description"] in previews["deprecation"]
    assert now["incidents"][0]["description"].split("### Findings")[0] in previews["incident"]
    assert "Asked for through MCP, from tests." in str(hub.control("writes")[-1]["arguments"])


@pytest.mark.parametrize("action", ["status", "apply-then-503", "close"])
@pytest.mark.parametrize("place", range(len(EVERY_WRITE)))
def test_a_retry_after_a_failure_makes_each_write_once(shop, hub, place, action):
    shop.configure("[approvals]\nsettle_seconds = 0")
    shop.commit()
    field = EVERY_WRITE[place]
    with shop.session(answer=tick_all) as session:
        plan_id = session.call("generate_migration", changes=RENAME)["plan_id"]
        hub.control("faults", [{"action": action, "field": field, "skip": EVERY_WRITE[:place].count(field)}])
        statuses = [session.call("write_back_incident", plan_id=plan_id)["status"] for _ in range(2)]
    assert statuses[1] == "done" and (statuses[0] == "partial" or (field, action) == ("createTag", "apply-then-503"))
    assert collections.Counter(hub.writes()) == collections.Counter(EVERY_WRITE)


def test_judging_again_updates_the_one_incident_and_resolves_a_duplicate(shop, hub):
    with shop.session(answer=tick_all) as session:
        record(session, changes=RENAME)
        [first] = state(hub)["incidents"]
        duplicate = {"type": "DATA_SCHEMA", "resourceUrn": CUSTOMERS, "description": first["description"]}
        hub.query("mutation($input: RaiseIncidentInput!) { raiseIncident(input: $input) }", input=duplicate)
        assign = 'mutation($urn: String!) { updateIncident(urn: $urn, input: {assigneeUrns: ["urn:li:corpuser:lead"]}) }'
        for incident in state(hub)["incidents"]:
            hub.query(assign, urn=incident["urn"])
        shop.write({"db/reports/addresses.sql": "SELECT email FROM customers;"})
        record(session, changes=RENAME)
        history = session.call("score_change", changes=RENAME)["history"][0]
    [only] = state(hub)["incidents"]
    assert only["assignees"] == [{"urn": "urn:li:corpuser:lead"}]
    assert "addresses.sql" in only["description"] and hub.writes().count("raiseIncident") == 2
    assert state(hub)["description"].count("<!-- shearpin") == 1 and history["incidents"] and len(history["decisions"]) == 1


def test_the_record_closes_and_leaves_what_others_need(shop, hub):
    with shop.session(answer=tick_all) as session:
        rename = record(session, changes=RENAME)["plan_id"]
        other = record(session, changes=[{"kind": "drop_column", "entity": "customers", "column": "country"}])["plan_id"]
        edit = {"resourceUrn": CUSTOMERS, "description": state(hub)["description"] + "\nAsk the checkout team."}
        hub.query("mutation($input: DescriptionUpdateInput!) { updateDescription(input: $input) }", input=edit)
        flights = {flight["plan_id"]: flight for flight in shop.json("status")}
        assert [impact["name"] for impact in flights[rename]["to_move"]] == ["receipt_address", "stg_customers"]
        assert "must move first" in shop.run("plan", "--close", rename).stderr

        shop.write({"db/migrations/V4__rename.sql": "ALTER TABLE customers RENAME email TO email_address;"})
        set_columns(hub, "id", "email_address", "country")
        assert {flight["plan_id"]: flight["stage"] for flight in shop.json("status")} == {rename: "landed", other: "waiting"}
        record(session, close=rename)
        now = state(hub)
        assert len(now["incidents"]) == 1 and now["tags"] == {"pending-change", "blocked"}
        assert now["columns"]["email_address"]["tags"]["tags"] == [{"tag": {"urn": "urn:li:tag:PII"}}]

        record(session, close=other, withdrawn=True)
    now = state(hub)
    assert (now["incidents"], now["tags"], now["description"]) == ([], set(), "One row a customer.\nAsk the checkout team.")
    assert shop.json("status") == []


def test_a_change_whose_file_is_gone_is_withdrawn_and_can_open_again(shop, hub):
    migration = {"db/migrations/V4__drop.sql": "ALTER TABLE customers DROP email;"}
    with shop.session(answer=tick_all) as session:
        for _ in range(2):
            shop.write(migration)
            plan_id = record(session, base="HEAD")["plan_id"]
            assert len(state(hub)["incidents"]) == 1
            shop.write(dict.fromkeys(migration))
            assert shop.json("status")[0]["stage"] == "withdrawn"
            record(session, close=plan_id)
            assert (state(hub)["incidents"], state(hub)["description"]) == ([], "")


def test_closing_leaves_a_column_its_own_description(shop, hub):
    hub.ingest(CUSTOMERS, schemaMetadata={"fields": [{"fieldPath": "email", "description": "Where receipts go."}]})
    with shop.session(answer=tick_all) as session:
        record(session, close=record(session, changes=RENAME)["plan_id"], withdrawn=True)
    assert state(hub)["columns"]["email"]["description"] == "Where receipts go."


def test_an_old_datahub_is_offered_no_document(shop, stand_in):
    with (
        stand_in(ROOT / "examples/shop/catalog.json", "--schema", "v1.0.0") as old,
        shop.session("--datahub", old.url, answer=tick_all) as session,
    ):
        assert "document" not in [write["kind"] for write in record(session, changes=RENAME)["writes"]]
        assert "from version 1.4" in session.call("score_change", changes=RENAME)["history"][0]["unread"][0]
