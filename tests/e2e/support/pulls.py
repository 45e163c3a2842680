"""The fake GitHub with what a pull request needs: people, comments, reviews, statuses, and an App's sign-in."""

import base64
import datetime
import hashlib
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from . import Json
from .github import REPOSITORY, TOKEN, GitHub, Refusal, Request, invalid
from .product import git

BOT, APP_ID, INSTALLATION_TOKEN = "github-actions[bot]", 7, "ghs_of_the_installation"
CLIENT = ("Iv1.client", "the client's secret")
PERMISSIONS = {"author": "write", "approver": "write", "colleague": "write", "visitor": "read", "analytics-lead": "admin"}


def user(login: str) -> Json:
    return {"login": login, "id": int.from_bytes(login.encode()) % 1_000_003, "type": "Bot" if "[bot]" in login else "User"}


def page(request: Request, items: list[Json]) -> list[Json]:
    size, number = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
    return items[(number - 1) * size : number * size]


class Forge(GitHub):
    def __init__(self, folder: Path, name: str = REPOSITORY):
        super().__init__(folder, name)
        self.comments: list[Json] = []
        self.reviews: dict[int, list[Json]] = {}
        self.statuses: dict[str, list[Json]] = {}
        self.ticks = itertools.count(1)
        # Whose the token is, and the App's public key where it is an App's.
        self.login, self.public_key = BOT, ""
        self.is_read_only = self.needs_linear_history = self.cuts_trees_off = False
        # Who is signed in to GitHub in the browser, the repositories that each can reach, and the codes given out.
        self.browsing = ""
        self.reach: dict[str, list[str]] = {}
        self.codes: dict[str, Json] = {}

    def become_app(self) -> dict[str, str]:
        """Gives the variables that sign in as the App."""
        key, pem = rsa.generate_private_key(65537, 2048), serialization.Encoding.PEM
        self.public_key = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo).decode()
        private = key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
        return {"GITHUB_APP_ID": str(APP_ID), "GITHUB_APP_PRIVATE_KEY": private.decode()}

    def authorize(self, request: Request) -> None:
        query, code = request.query, f"code{next(self.ticks)}"
        assert (query["client_id"], query["code_challenge_method"]) == (CLIENT[0], "S256")
        self.codes[code] = query | {"login": self.browsing}
        raise Refusal(302, "Found", headers={"Location": f"{query['redirect_uri']}?code={code}&state={query['state']}"})

    def exchange(self, request: Request) -> Json:
        body, given = request.body, self.codes.pop(request.body["code"], {})
        challenge = base64.urlsafe_b64encode(hashlib.sha256(body["code_verifier"].encode()).digest()).decode().rstrip("=")
        assert (body["client_id"], body["client_secret"]) == CLIENT and request.accept == "application/json"
        is_right = (given.get("code_challenge"), given.get("redirect_uri")) == (challenge, body["redirect_uri"])
        return {"access_token": f"ghu_{given['login']}"} if is_right else {"error": "bad_verification_code"}

    def serve_person(self, request: Request, login: str) -> Json:
        repositories = page(request, [{"full_name": name} for name in self.reach[login]])
        answers = {"/user": user(login), "/user/installations": {"installations": [{"id": 11}]}}
        return (answers | {"/user/installations/11/repositories": {"repositories": repositories}})[request.path]

    def merge_on_request(self, request: Request, number: str) -> Json:
        if self.pull(number)["state"] != "open" or (self.needs_linear_history and request.body["merge_method"] == "merge"):
            raise Refusal(405, "Pull Request is not mergeable")
        if self.pull(number)["head"]["sha"] != request.body["sha"]:
            raise Refusal(409, "Head branch was modified. Review and try the merge again.")
        self.merge(int(number))
        return {"merged": True}

    def now(self) -> str:
        return f"{datetime.datetime(2027, 1, 1, tzinfo=datetime.UTC) + datetime.timedelta(seconds=next(self.ticks)):%FT%TZ}"

    def admits(self, request: Request) -> bool:
        if request.path.startswith("/login/") or request.token.removeprefix("ghu_") in self.reach:
            return True
        if not self.public_key:
            return request.token == TOKEN
        if not request.path.startswith(("/app", "/installation")):
            return request.token == INSTALLATION_TOKEN
        return str(jwt.decode(request.token, self.public_key, ["RS256"], options={"verify_iss": False})["iss"]) == str(APP_ID)

    def serve(self, request: Request) -> Any:
        if request.token.startswith("ghu_"):
            return self.serve_person(request, request.token.removeprefix("ghu_"))
        if (self.is_read_only and request.method != "GET") or (request.path == "/user" and "[bot]" in self.login):
            raise Refusal(403, "Resource not accessible by integration")
        return super().serve(request)

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        slug = self.login.removesuffix("[bot]")
        token = {"token": INSTALLATION_TOKEN, "expires_at": "2099-01-01T00:00:00Z", "permissions": {}}
        return [
            *super().routes(),
            ("GET", "/user", lambda _: user(self.login)),
            ("GET", "/app", lambda _: {"slug": slug, "html_url": f"https://github.example/apps/{slug}"}),
            ("GET", "/login/oauth/authorize", self.authorize),
            ("POST", "/login/oauth/access_token", self.exchange),
            ("PUT", r"/pulls/(\d+)/merge", self.merge_on_request),
            ("GET", "/installation", lambda _: {"id": 11}),
            ("POST", "/app/installations/11/access_tokens", lambda _: token),
            ("GET", "/git/trees/(.+)", self.tree),
            ("GET", "/git/blobs/(.+)", lambda _, sha: git(self.folder, "cat-file", "blob", sha)),
            ("DELETE", "/git/refs/heads/(.+)", lambda _, branch: self.git("branch", "-D", branch)),
            ("GET", r"/compare/(\w+)\.\.\.(\w+)", lambda _, *ends: {"merge_base_commit": {"sha": self.git("merge-base", *ends)}}),
            ("GET", r"/pulls/(\d+)", self.get_pull),
            ("GET", r"/pulls/(\d+)/files", lambda request, number: page(request, self.files(self.pull(number))[:3000])),
            ("GET", r"/pulls/(\d+)/reviews", lambda request, number: page(request, self.reviews.get(int(number), []))),
            ("POST", r"/pulls/(\d+)/requested_reviewers", self.request_reviewers),
            ("GET", "/collaborators/(.+)/permission", lambda _, login: {"permission": PERMISSIONS.get(login, "none")}),
            (
                "GET",
                "/issues/comments",
                lambda request: page(request, sorted(self.comments, key=lambda own: own["updated_at"])[::-1]),
            ),
            ("GET", r"/issues/(\d+)/comments", lambda request, number: page(request, self.said(int(number)))),
            ("POST", r"/issues/(\d+)/comments", lambda request, number: self.say(int(number), self.login, request.body["body"])),
            ("PATCH", r"/issues/comments/(\d+)", lambda request, id: self.edit(int(id), request.body["body"])),
            ("DELETE", r"/issues/comments/(\d+)", lambda _, id: self.comments.remove(self.comment(int(id)))),
            ("GET", r"/commits/(\w+)/status", lambda _, sha: {"statuses": list(self.latest_statuses(sha).values())}),
            ("POST", r"/statuses/(\w+)", self.set_status),
        ]

    def tree(self, request: Request, sha: str) -> Json:
        assert "recursive" in request.query
        lines = [line.split("\t", 1) for line in self.git("ls-tree", "-rtz", sha).split("\0") if line]
        entries = [dict(zip(("mode", "type", "sha"), head.split(), strict=True), path=path) for head, path in lines]
        return {"sha": sha, "tree": entries, "truncated": self.cuts_trees_off}

    def pull(self, number: int | str) -> Json:
        if not 0 < int(number) <= len(self.pulls):
            raise Refusal(404, "Not Found")
        self.shown(self.pulls[int(number) - 1])
        return self.pulls[int(number) - 1]

    def get_pull(self, _: Request, number: str) -> Json:
        pull = self.shown(self.pull(number))
        return pull | {"merged": bool(pull["merged_at"]), "changed_files": len(self.files(pull))}

    def files(self, pull: Json) -> list[Json]:
        lines = self.git("diff", "--name-status", "-M", f"{pull['base']['sha']}...{pull['head']['sha']}").splitlines()
        return [dict(zip(("filename", "previous_filename"), line.split("\t")[:0:-1], strict=False)) for line in lines]

    def open_pull(self, title: str, head: str, base: str, body: str = "", by: str = "", is_fork: bool = False) -> Json:
        pull = self.pull(super().open_pull(title, head, base, body)["number"])
        pull["base"]["repo"] = {"id": 1, "full_name": self.name, "default_branch": "main"}
        pull["head"]["repo"] = {"id": 2, "full_name": "fork/shop"} if is_fork else pull["base"]["repo"]
        pull |= {"user": user(by or self.login), "merged_at": None, "requested_reviewers": [], "requested_teams": []}
        return self.shown(pull)

    def request_reviewers(self, request: Request, number: str) -> Json:
        pull, logins = self.pull(number), request.body.get("reviewers", [])
        if any(login not in PERMISSIONS or login == pull["user"]["login"] for login in logins):
            raise Refusal(422, "Reviews may only be requested from collaborators.")
        pull["requested_reviewers"] += map(user, logins)
        pull["requested_teams"] += [{"slug": slug} for slug in request.body.get("team_reviewers", [])]
        return self.shown(pull)

    def set_status(self, request: Request, sha: str) -> Json:
        if len(request.body["description"]) > 140:
            raise invalid("description is too long (maximum is 140 characters)")
        self.statuses.setdefault(sha, []).append(request.body)
        return dict(request.body)

    def comment(self, id: int) -> Json:
        return next(comment for comment in self.comments if comment["id"] == id)

    def said(self, number: int, by: str | None = None) -> list[Json]:
        return [own for own in self.comments if own["issue_url"].endswith(f"/{number}") and by in (None, own["user"]["login"])]

    def say(self, number: int, login: str, body: str) -> Json:
        url = f"{self.url}/repos/{self.name}/issues/{number}"
        self.comments.append({"id": next(self.ticks), "user": user(login), "issue_url": url})
        comment = self.edit(self.comments[-1]["id"], body)
        comment["created_at"] = comment["updated_at"]
        return comment

    def edit(self, id: int, body: str) -> Json:
        if len(body) > 65_536:
            raise invalid("body is too long (maximum is 65536 characters)")
        comment = self.comment(id)
        comment |= {"body": body, "updated_at": self.now()}
        return comment

    def review(self, number: int, login: str, state: str = "APPROVED") -> None:
        review = {"user": user(login), "state": state, "commit_id": self.pull(number)["head"]["sha"], "submitted_at": self.now()}
        self.reviews.setdefault(number, []).append(review)

    def merge(self, number: int) -> None:
        pull = self.pull(number)
        base, head = pull["base"]["sha"], pull["head"]["sha"]
        commit = self.git(
            "commit-tree", self.git("merge-tree", "--write-tree", base, head), "-p", base, "-p", head, "-m", "Merge"
        )
        self.git("update-ref", f"refs/heads/{pull['base']['ref']}", commit)
        pull |= {"state": "closed", "merged_at": self.now()}

    def latest_statuses(self, sha: str) -> dict[str, Json]:
        return {own["context"]: own for own in self.statuses.get(sha, [])}

    def status(self, number: int, context: str = "shearpin") -> Any:
        """The state of the latest status on a pull request's head."""
        return self.latest_statuses(self.pull(number)["head"]["sha"]).get(context, {}).get("state")

    def report(self, number: int) -> str:
        """The one comment that Shearpin has made."""
        [comment] = self.said(number, self.login)
        return str(comment["body"])
