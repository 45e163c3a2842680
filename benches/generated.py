#!/usr/bin/env python3
"""Times Shearpin on generated dbt projects, and gives ratios from this one run.

PYTHONPATH=tests/e2e target/venv/bin/python benches/generated.py [--dbt]

--dbt also has real dbt compile the 1,000-model project, and times checking one edit beside that.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from support import artifacts, dbt
from support.product import Project

COLUMNS = [f"c{number}" for number in range(24)]


def models(count: int, table: Callable[[str], str]) -> dict[str, str]:
    """Teams of 100 models in five layers, each a join of two from the layer above."""
    chance, made = random.Random(1), {}
    for number in range(count):
        team, layer = number // 100, number % 100 // 20
        above = [f"m{team * 100 + (layer - 1) * 20 + place}" if layer else "raw" for place in (number % 20, chance.randrange(20))]
        values = [f"coalesce(a.{name}, b.{chance.choice(COLUMNS)}) as {name}" for name in COLUMNS]
        made[f"m{number}"] = (
            f"with a as (select * from {table(above[0])} where {chance.choice(COLUMNS)} > 0),\n"
            f"b as (select * from {table(above[1])})\n"
            "select\n    " + ",\n    ".join(values) + "\nfrom a left join b on a.c0 = b.c0\n"
        )
    return made


def milliseconds(work: Callable[[], object], runs: int) -> float:
    samples = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        samples.append((time.perf_counter() - start) * 1000)
    return statistics.median(samples)


def peak_mib(project: Project, *args: str) -> float:
    process = subprocess.Popen(project.command(*args), env=project.env, stdout=subprocess.DEVNULL)
    while process.poll() is None and (status := Path(f"/proc/{process.pid}/status").read_text()).count("VmHWM"):
        peak = int(status.split("VmHWM:")[1].split()[0]) / 1024
    process.wait()
    return peak


def measure(project: Project, count: int) -> dict[str, float]:
    artifacts.write(project.root, "postgres", {"raw": dict.fromkeys(COLUMNS, "integer")}, models(count, "s.{}".format))
    assert project.json("doctor", "--dbt", ".")["bound"] == count
    figures = {"doctor ms": milliseconds(lambda: project.run("doctor", "--dbt", "."), 5)}
    figures["doctor MiB"] = peak_mib(project, "doctor", "--dbt", ".")
    return figures


def one_edit(project: Project) -> None:
    project.write({name: dbt.FILES[name] for name in (".gitignore", "dbt_project.yml", "profiles.yml")})
    project.write({f"models/{name}.sql": sql for name, sql in models(1000, "{{{{ ref('{}') }}}}".format).items()})
    project.write({"models/raw.sql": "select " + ", ".join(f"1 as {name}" for name in COLUMNS)})
    project.commit()
    dbt.dbt(project, "compile").check_returncode()
    project.replace("models/m3.sql", " as c5,", " as renamed,")
    assert project.json("check", "--base", "HEAD")["verdict"] == "breaking"
    ours = milliseconds(lambda: project.run("check", "--base", "HEAD"), 5)
    with project.session() as session:
        warm = milliseconds(lambda: session.call("score_change", base="HEAD"), 5)
    theirs = milliseconds(lambda: dbt.dbt(project, "compile"), 1)
    os.rename(project.root / "target", project.home / "target")
    bare = milliseconds(lambda: project.run("check", "--base", "HEAD"), 5)
    print(f"one edit: dbt compile {theirs:.0f} ms; check {ours:.0f} ms ({theirs / ours:.0f}x); warm {warm:.0f} ms")
    print(f"with no target folder: check {bare:.0f} ms ({theirs / bare:.0f}x)")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        small, large = (measure(Project(Path(folder, str(count))), count) for count in (1_000, 10_000))
        print(f"{'models':16}{1_000:>9}{10_000:>9}    ratio")
        for name in small:
            print(f"{name:16}{small[name]:9.1f}{large[name]:9.1f}{large[name] / small[name]:9.1f}")
        if "--dbt" in sys.argv:
            one_edit(Project(Path(folder, "edit")))


if __name__ == "__main__":
    main()
