"""A store of each format, as the version of its day wrote it, opens whole.

`KEEP_STORE=1 pytest tests/e2e/test_old_stores.py` writes the one of today's format. One that is released is never rewritten.
"""

import contextlib
import json
import os
import re
import sqlite3
import subprocess
from pathlib import Path

import pytest
from support import ROOT
from support.browser import Visitor
from support.product import PASSPHRASE
from support.server import Replica, key, rows

STORES = ROOT / "tests/stores"
FORMATS = sorted(int(path.name[:3]) for path in ROOT.glob("src/store/*_tables.sql"))
TABLES = ["reports", "plans", "approvers", "approvals", "journal", "requests", "api_keys", "audit"]
# Stands in a dump for the project's folder.
FOLDER = "/the/project"


def dump_of(state, format):
    return STORES / f"{format}.{'postgres' if state.startswith('postgres') else 'sqlite'}.sql"


def test_todays_format_is_kept(shop, github, either_store):
    with shop.session() as agent:
        agent.call("score_change", sql="ALTER TABLE orders ADD COLUMN note text")
        shipped = agent.call("generate_migration", sql="ALTER TABLE customers RENAME COLUMN email TO email_address")["plan_id"]
        assert agent.call("open_fix_pr", plan_id=shipped, approval_token=shop.approve(shipped, "pull_request"))["url"]
        rejected = agent.call("generate_migration", sql="ALTER TABLE customers DROP COLUMN fax")["plan_id"]
    assert shop.run("reject", rejected, "--reason", "Sales still faxes.", stdin=PASSPHRASE).returncode == 0
    key(shop, "lead", "approver", "acme/*")
    [(format,)] = rows(either_store, "SELECT max(version) FROM migrations")
    if os.environ.get("KEEP_STORE"):
        if either_store.startswith("postgres"):
            text = subprocess.check_output(["pg_dump", "--no-owner", "--inserts", either_store], text=True)
            text = re.sub(r"(?m)^\\(un)?restrict .*\n", "", text)
        else:
            with contextlib.closing(sqlite3.connect(Path(either_store, "shearpin.db"))) as file:
                text = "\n".join(file.iterdump()) + "\n"
        dump_of(either_store, format).write_text(text.replace(str(shop.root), FOLDER))
    assert dump_of(either_store, format).exists()


@pytest.mark.parametrize("format", FORMATS)
def test_it_opens_whole(shop, either_store, format):
    dump = dump_of(either_store, format).read_text().replace(FOLDER, str(shop.root))
    if either_store.startswith("postgres"):
        subprocess.run(["psql", "-q", "-v", "ON_ERROR_STOP=1", either_store], input=dump, text=True, check=True)
    else:
        Path(either_store).mkdir()
        with contextlib.closing(sqlite3.connect(Path(either_store, "shearpin.db"))) as file:
            file.executescript(dump)
    before = {table: rows(either_store, f"SELECT * FROM {table} ORDER BY 1") for table in TABLES}
    shipped, rejected = (id for (id,) in rows(either_store, "SELECT id FROM plans ORDER BY stored_at"))

    with Replica(shop) as server:
        visitor = Visitor(server.url)
        assert visitor.send("/sign-in", {"secret": PASSPHRASE}).status == 303
        assert shipped in visitor.send("/?state=written&verdict=critical").text
        assert rejected in visitor.send("/?state=rejected&verdict=risky").text
        assert all(part in visitor.send(f"/changes/{shipped}").text for part in ("/pull/1", "stg_customers", "ADD COLUMN"))
        assert "Sales still faxes." in visitor.send(f"/changes/{rejected}").text
        assert json.loads(visitor.send(f"/changes/{shipped}/report.json").text)["counts"]["broken"] == 2
    assert len(shop.json("audit")) == len(before["audit"]) and "lead  acme/*" in shop.run("key", "list").stdout
    assert [flight["plan_id"] for flight in shop.json("status")] == [shipped]
    # A report that no plan rests on is dropped after a week.
    for table in TABLES[1:]:
        assert rows(either_store, f"SELECT * FROM {table} ORDER BY 1") == before[table]
