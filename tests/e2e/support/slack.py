"""A Slack workspace, after its documented API. Requests are signed, and blocks checked, by Slack's own SDK."""

import http.client
import itertools
import json
import threading
import time
import urllib.parse
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from slack_sdk.errors import SlackObjectFormationError
from slack_sdk.models.blocks import Block
from slack_sdk.signature import SignatureVerifier

from . import Json

SECRET, TOKEN, BOT, TEAM = "the signing secret", "xoxb-not-a-real-token", "UBOT", "T1"
ARGUMENTS = {
    "/api/chat.postMessage": {"channel", "text", "blocks", "thread_ts", "mrkdwn", "unfurl_links", "unfurl_media"},
    "/api/chat.update": {"channel", "text", "blocks", "ts"},
}


def walk(node: Any) -> Iterator[Json]:
    if isinstance(node, dict):
        yield node
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from walk(child)


def words(message: Json) -> str:
    return "".join(node["text"] for node in walk(message["blocks"]) if isinstance(node.get("text"), str))


def buttons(message: Json) -> dict[str, Json]:
    return {node["text"]["text"]: node for node in walk(message["blocks"]) if node.get("type") == "button"}


def check(message: Json) -> None:
    assert 0 < len(message["blocks"]) <= 50 and len(json.dumps(message["blocks"], separators=(",", ":"))) < 13_000
    assert 0 < len(message["text"]) <= 4000 and not {"<", ">"} & set(message["text"])
    for block in message["blocks"]:
        parsed = Block.parse(block)
        assert parsed and parsed.to_dict()["type"] == block["type"]
    for node in walk(message["blocks"]):
        assert node.get("type") != "mrkdwn" and node.get("text") != "" and node.get("elements") != []


class Slack:
    def __init__(self) -> None:
        self.messages: list[Json] = []
        self.whispers: list[Json] = []
        self.faults: list[str] = []
        # The channels that the bot has not been invited to, and how many calls are still to be told to wait.
        self.closed, self.limited = {"CPRIVATE"}, 0
        self.calls: list[tuple[str, float]] = []
        self.ticks, self.port = itertools.count(1), 0
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), handler(self))
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        self.env = {"SLACK_API_URL": f"{self.url}/api", "SLACK_BOT_TOKEN": TOKEN, "SLACK_SIGNING_SECRET": SECRET}
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def timestamp(self) -> str:
        return f"1800000000.{next(self.ticks):06}"

    def serve(self, path: str, token: str, body: Json) -> Json:
        if path == "/respond":
            assert not token and body["response_type"] == "ephemeral" and not body["replace_original"]
            check(body)
            self.whispers.append(body)
            return {"ok": True}
        if token != f"Bearer {TOKEN}":
            return {"ok": False, "error": "invalid_auth"}
        if path == "/api/auth.test":
            return {"ok": True, "user": "shearpin", "team": "Acme"}
        assert body.keys() <= ARGUMENTS[path]
        check(body)
        if body["channel"] in self.closed:
            return {"ok": False, "error": "channel_not_found"}
        if path == "/api/chat.update":
            next(own for own in self.messages if (own["channel"], own["ts"]) == (body["channel"], body["ts"])).update(body)
            return {"ok": True}
        self.messages.append(body | {"ts": self.timestamp()})
        return {"ok": True, "channel": body["channel"], "ts": self.messages[-1]["ts"]}

    def send(self, body: str, secret: str = SECRET, age: int = 0, retry: int = 0) -> tuple[int, str]:
        sent = str(int(time.time()) - age)
        signature = SignatureVerifier(secret or SECRET).generate_signature(timestamp=sent, body=body)
        headers = {"X-Slack-Request-Timestamp": sent, "X-Slack-Signature": str(signature)} if secret else {}
        headers["Content-Type"] = "application/json" if body.startswith("{") else "application/x-www-form-urlencoded"
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=3)
        connection.request("POST", "/slack/events", body.encode(), headers | ({"X-Slack-Retry-Num": str(retry)} if retry else {}))
        with connection.getresponse() as reply:
            return reply.status, reply.read().decode()

    def event(self, text: str, kind: str = "app_mention", envelope: Json | None = None, **members: Any) -> str:
        """`text` is as Slack sends it, with its three entities and its links."""
        event = {"type": kind, "user": "UDEV", "team": TEAM, "channel": "C1", "text": text, "ts": self.timestamp()} | members
        outer = {"type": "event_callback", "team_id": TEAM, "event_id": f"Ev{next(self.ticks)}", "event": event}
        return json.dumps(outer | {"authorizations": [{"team_id": TEAM, "user_id": BOT, "is_bot": True}]} | (envelope or {}))

    def command(self, text: str, channel: str = "C1") -> str:
        form = {"command": "/shearpin", "text": text, "user_id": "UDEV", "channel_id": channel, "team_id": TEAM}
        return urllib.parse.urlencode(form | {"trigger_id": self.timestamp(), "response_url": f"{self.url}/respond"})

    def click(self, message: Json, label: str, user: str, reason: str | None = None) -> str:
        payload = {
            "type": "block_actions",
            "user": {"id": user, "team_id": TEAM},
            "container": {"type": "message", "message_ts": message["ts"], "channel_id": message["channel"]},
            "message": message,
            "state": {"values": {"reason": {"reason": {"type": "plain_text_input", "value": reason}}}},
            "response_url": f"{self.url}/respond",
            "actions": [buttons(message)[label] | {"action_ts": self.timestamp()}],
        }
        return urllib.parse.urlencode({"payload": json.dumps(payload)})


def handler(slack: Slack) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            slack.calls.append((body.get("channel", ""), time.monotonic()))
            status, answer = 429, {"ok": False, "error": "ratelimited"}
            if slack.limited:
                slack.limited -= 1
            else:
                try:
                    status, answer = 200, slack.serve(self.path, self.headers.get("Authorization", ""), body)
                except (AssertionError, KeyError, StopIteration, SlackObjectFormationError) as error:
                    slack.faults.append(f"{error!r} in {body}")
                    status, answer = 200, {"ok": False, "error": "invalid_blocks"}
            self.send_response(status)
            if status == 429:
                self.send_header("Retry-After", "2")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, format: str, *args: Any) -> None:
            pass

    return Handler
