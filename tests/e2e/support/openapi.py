"""Holds the traffic with the fake GitHub to GitHub's own OpenAPI description."""

import functools
import json
import re
from typing import Any

from jsonschema import Draft4Validator

from . import ROOT, Json
from .github import Request

# The parameters that may hold a slash.
PATHS = re.compile(r"\{(path|ref|basehead)\}")


@functools.cache
def description() -> Json:
    return dict(json.loads((ROOT / "target/api.github.com.json").read_text()))


def resolved(node: Any) -> Any:
    while isinstance(node, dict) and "$ref" in node:
        node = functools.reduce(lambda parent, key: parent[key], node["$ref"].split("/")[1:], description())
    return node


def strict(node: Any, value: Any, is_whole: bool) -> Any:
    """The schema as JSON Schema, as deep as the value goes, with no unknown member allowed. A reply may leave members out."""
    node = dict(resolved(node))
    if value is None and node.get("nullable"):
        return {}
    for key in {"oneOf", "anyOf"} & node.keys():
        node["anyOf"] = [strict(choice, value, is_whole) for choice in node.pop(key)]
    # Each part of an `allOf` knows only its own members, so the first, which is the base, stands for all.
    if "allOf" in node:
        return strict(node["allOf"][0], value, is_whole)
    if not is_whole:
        node.pop("required", None)
    if "properties" in node:
        members = value.keys() & node["properties"].keys() if isinstance(value, dict) else ()
        node["properties"] = {name: strict(node["properties"][name], value[name], is_whole) for name in members}
        node["additionalProperties"] = False
    if "items" in node:
        node["items"] = [strict(node["items"], item, is_whole) for item in value[:5]] if isinstance(value, list) else {}
    return node


@functools.cache
def operations(method: str) -> list[tuple["re.Pattern[str]", Json]]:
    """The most literal paths first."""
    paths = sorted(description()["paths"].items(), key=lambda item: -len(re.sub(r"\{\w+\}", "", item[0])))
    return [
        (re.compile(re.sub(r"\{\w+\}", "[^/]+", PATHS.sub(".+", path))), item[method]) for path, item in paths if method in item
    ]


def check(request: Request) -> None:
    path = (f"/repos/{request.repository}" if request.repository else "") + request.path
    operation = next((operation for pattern, operation in operations(request.method.lower()) if pattern.fullmatch(path)), None)
    assert operation, f"GitHub has no {request.method} {path}"
    assert request.query.keys() <= {resolved(own)["name"] for own in operation.get("parameters", [])}, request
    if request.body:
        schema = resolved(operation["requestBody"])["content"]["application/json"]["schema"]
        Draft4Validator(strict(schema, request.body, True)).validate(request.body)
    if request.status in (200, 201) and not isinstance(request.answer, bytes):
        schema = resolved(operation["responses"][str(request.status)])["content"]["application/json"]["schema"]
        Draft4Validator(strict(schema, request.answer, False)).validate(request.answer)
