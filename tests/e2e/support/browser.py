"""The review page in Chromium, and as plain requests for what a browser would never send."""

import contextlib
import http.client
import json
import re
import shutil
import subprocess
import urllib.parse
from collections.abc import Iterator

from playwright.sync_api import Browser, Page, sync_playwright

from . import Json
from .datahub import dataset, records, upstreams
from .product import PASSPHRASE, Project
from .server import Reply


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as driver:
        path = shutil.which("chromium")
        assert path, "install chromium"
        yield driver.chromium.launch(executable_path=path, args=["--disable-quic"])


@contextlib.contextmanager
def tab(browser: Browser) -> Iterator[Page]:
    """Fails on any error in the console, any dialog, and any request that leaves this machine."""
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    problems: list[str] = []
    page.on("console", lambda message: problems.append(message.text) if message.type in ("error", "warning") else None)
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("dialog", lambda dialog: problems.append(dialog.message))
    page.on("request", lambda request: None if "//127.0.0.1:" in request.url else problems.append(request.url))
    try:
        yield page
    finally:
        page.close()
    # A test ends its server before its tab, which may be asking for something just then.
    assert not [problem for problem in problems if "net::ERR_CONNECTION_" not in problem], problems


@contextlib.contextmanager
def review(project: Project) -> Iterator[str]:
    """Runs `shearpin review` with an enrolled approver, and gives its address."""
    env = project.env | {"SHEARPIN_APPROVER": "reviewer", "SHEARPIN_PASSPHRASE": PASSPHRASE}
    with subprocess.Popen(project.command("review"), env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().strip().rstrip("/")
        finally:
            process.kill()


def sign_in(page: Page, url: str) -> None:
    page.goto(url)
    page.get_by_label("Approver passphrase").fill(PASSPHRASE)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Sign out").wait_for()


def paste(page: Page, sql: str) -> None:
    page.get_by_role("link", name="Check SQL").click()
    page.get_by_role("textbox").fill(sql)
    page.get_by_role("button", name="Check").click()
    page.wait_for_url("**/changes/*")


def crowd(root: str, count: int) -> str:
    """An export in which `count` consumers hang below `root`, with teams, regions and a few critical ones."""
    subjects = ["orders", "revenue", "retention", "billing", "campaigns", "support", "shipping"]
    urns = [dataset(f"dwh.marts.{subjects[n % 7]}_{['daily', 'by_region', 'rollup'][n % 3]}_{n}") for n in range(count)]
    export: list[Json] = []
    for n, urn in enumerate(urns):
        parent = root if n < 12 else urns[n // 12 - 1]
        edge = {"upstreams": [f"urn:li:schemaField:({parent},email)"], "downstreams": [f"urn:li:schemaField:({urn},email)"]}
        export += records(
            urn,
            datasetProperties={"name": urn.split(",")[1].split(".")[-1]},
            upstreamLineage=upstreams(parent) | ({} if n in (3, 9) else {"fineGrainedLineages": [edge]}),
            ownership={"owners": [{"owner": f"urn:li:corpGroup:{subjects[n % 7]}-team", "type": "TECHNICAL_OWNER"}]},
            domains={"domains": [f"urn:li:domain:{['finance', 'growth', 'operations'][n % 3]}"]},
            globalTags={"tags": [{"tag": "urn:li:tag:tier1"}] if n % 700 == 150 else []},
        )
    return json.dumps(export)


class Visitor:
    """Keeps cookies, and follows no redirect."""

    def __init__(self, url: str):
        self.url = url
        self.cookies: dict[str, str] = {}

    def send(self, path: str, form: Json | None = None, **headers: str | None) -> Reply:
        given = {"Cookie": "; ".join(f"{name}={value}" for name, value in self.cookies.items())}
        given |= {} if form is None else {"Origin": self.url, "Content-Type": "application/x-www-form-urlencoded"}
        sent = {name: value for name, value in (given | headers).items() if value}
        with contextlib.closing(http.client.HTTPConnection(urllib.parse.urlsplit(self.url).netloc, timeout=60)) as connection:
            connection.request("GET" if form is None else "POST", path, urllib.parse.urlencode(form or {}, True), sent)
            response = connection.getresponse()
            for line in response.headers.get_all("Set-Cookie", []):
                name, _, value = line.split(";")[0].partition("=")
                self.cookies[name] = value
            return Reply(response.status, response.headers, response.read().decode())

    def token(self) -> str:
        return str(re.findall(r'name="token" value="(\w+)"', self.send("/").text)[0])

    def decide(self, plan_id: str, decision: str, *items: str, reason: str = "") -> Reply:
        """Gives the page that follows, or else the refusal."""
        reply = self.send(f"/changes/{plan_id}", {"token": self.token(), "decision": decision, "item": items, "reason": reason})
        return self.send(reply.headers["Location"]) if reply.status == 303 else reply
