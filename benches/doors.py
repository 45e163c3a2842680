#!/usr/bin/env python3
"""Times every tool and command through each door, on a usual project and on one ten times its size.

PYTHONPATH=tests/e2e target/venv/bin/python benches/doors.py

The usual one has 500 dbt models, 200 migrations and 1,000 assets in a DataHub export. A ratio well above 10 is a fault.
"""

import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from generated import COLUMNS, milliseconds, models
from support import Json, artifacts
from support.browser import Visitor, crowd
from support.datahub import dataset
from support.product import PASSPHRASE, Project
from support.server import Replica

DROP = "ALTER TABLE t7 DROP COLUMN c5;"
CHANGES = [{"kind": "rename_column", "entity": "m3", "column": "c5", "to": "renamed"}]
TOOLS: dict[str, Json] = {
    "resolve_entity": {"query": "m3"},
    "trace_impact": {"entity": "m3", "column": "c5"},
    "score_change": {"changes": CHANGES},
    "score_change, SQL": {"sql": DROP},
    "score_change, base": {"base": "HEAD"},
    "generate_migration": {"changes": CHANGES},
}
COMMANDS = ["check -", "check --base HEAD", "plan -", "trace m3 c5", "doctor", "status", "audit", "init", "backtest --commits 1"]


def build(project: Project, scale: int) -> None:
    artifacts.write(project.root, "postgres", {"raw": dict.fromkeys(COLUMNS, "integer")}, models(500 * scale, "s.{}".format))
    columns = ", ".join(f"{name} integer" for name in COLUMNS)
    for n in range(200 * scale):
        sql = f"CREATE TABLE t{n} ({columns});\nCREATE VIEW v{n} AS SELECT c1, c5 FROM t{n};\n"
        project.write({f"db/V{n + 1}__t{n}.sql": sql})
    project.write({"export.json": crowd(dataset("dwh.raw.people"), 1000 * scale)})
    project.configure('[sources]\ndbt = ["."]\nsql = ["db"]\nmetadata = ["export.json"]\ndialect = "postgres"')
    project.commit()
    project.write({"db/V90000__add.sql": "ALTER TABLE t7 ADD COLUMN note text;"})
    project.commit()
    project.write({"db/V90001__drop.sql": "ALTER TABLE t8 DROP COLUMN c5;"})


def measure(project: Project, scale: int) -> dict[str, float]:
    build(project, scale)
    project.env |= {"SHEARPIN_PASSPHRASE": PASSPHRASE, "GITHUB_TOKEN": "unused", "GITHUB_REPOSITORY": "acme/shop"}
    project.env["GITHUB_API_URL"] = "http://127.0.0.1:1"
    figures = {}
    with project.session() as session, Replica(project) as server:
        doors: dict[str, Callable[..., Json]] = {"stdio": session.call, "HTTP": partial(server.call, "")}
        plan_id = session.call("generate_migration", changes=CHANGES)["plan_id"]
        for door, call in doors.items():
            for name, arguments in (TOOLS | {"open_fix_pr, unapproved": {"plan_id": plan_id}}).items():
                assert "error" not in call(name.split(",")[0], **arguments)
                figures[f"{door} {name}"] = milliseconds(partial(call, name.split(",")[0], **arguments), 21)
        visitor = Visitor(server.url)
        visitor.send("/sign-in", {"secret": PASSPHRASE})
        for name, path in {"queue": "/", "change": f"/changes/{plan_id}"}.items():
            assert visitor.send(path).status == 200
            figures[f"page {name}"] = milliseconds(partial(visitor.send, path), 21)
    del project.env["GITHUB_TOKEN"]
    for command in [*COMMANDS, "hook"]:
        run = partial(project.run, *command.split(), stdin=json.dumps({}) if command == "hook" else DROP)
        assert run().returncode < 2, command
        figures[f"CLI {command}"] = milliseconds(run, 3)
    return figures


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        usual, large = (measure(Project(Path(folder, str(scale))), scale) for scale in (1, 10))
    print(f"{'median ms':34}{'usual':>9}{'tenfold':>9}{'ratio':>9}")
    for name in usual:
        print(f"{name:34}{usual[name]:9.1f}{large[name]:9.1f}{large[name] / usual[name]:9.1f}")


if __name__ == "__main__":
    main()
