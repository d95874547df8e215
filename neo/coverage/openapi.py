"""Reads the operations of an OpenAPI 3 or Swagger 2 file. Each operation counts as a test."""

import json
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import yaml

from neo.delta import UseCase
from neo.errors import NeoError
from neo.files import MEGABYTE, read_text
from neo.routes import RoutePattern

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_MAX_REF_DEPTH = 20


class Operation(NamedTuple):
    route: RoutePattern
    statuses: frozenset[str]
    query_keys: frozenset[str]

    def covers(self, use_case: UseCase) -> bool:
        """A `default` response names no status, so it covers none."""
        return (
            self.route.matches(use_case.route)
            and not self.statuses.isdisjoint((use_case.status, f"{use_case.status[:1]}XX"))
            and all(key in self.query_keys or key.partition("[")[0] in self.query_keys for key in use_case.query_keys)
        )


def read_operations(path: Path) -> list[Operation]:
    document = _parse(path)
    if not (isinstance(document, dict) and isinstance(document.get("paths"), dict)):
        raise NeoError(f"{path} is neither a HAR file nor an OpenAPI file with `paths`")
    operations = []
    for template, item in document["paths"].items():
        try:
            operations += _path_operations(document, template, item) if str(template).startswith("/") else []
        except ValueError as error:
            raise NeoError(f"{path}, path {template}: {error}") from None
        except (AttributeError, LookupError, TypeError):
            raise NeoError(
                f"{path}, path {template}: this is not laid out as the OpenAPI specification requires"
            ) from None
    return operations


def _parse(path: Path) -> Any:
    text = read_text(path, 64 * MEGABYTE)
    try:
        # libyaml is faster, but deep nesting crashes it. The base loader keeps `200` and `on` as text.
        return json.loads(text) if text.lstrip().startswith("{") else yaml.load(text, yaml.BaseLoader)
    except RecursionError:
        raise NeoError(f"{path} is nested too deeply to be an OpenAPI file") from None
    except (ValueError, yaml.YAMLError) as error:
        raise NeoError(f"{path} is not valid JSON or YAML: {' '.join(str(error).split())}") from None


def _path_operations(document: dict[str, Any], template: str, item: Any) -> list[Operation]:
    item = _resolve_ref(document, item)
    found = []
    for method, operation in item.items():
        if method.lower() not in _METHODS:
            continue
        listed = [*(item.get("parameters") or ()), *(operation.get("parameters") or ())]
        parameters = [_resolve_ref(document, parameter) for parameter in listed]
        keys = frozenset(parameter["name"] for parameter in parameters if parameter.get("in") == "query")
        statuses = frozenset(str(status).upper() for status in operation.get("responses") or ())
        servers = operation.get("servers") or item.get("servers") or document.get("servers")
        # A gateway may take the server's prefix off before the application sees the path.
        for prefix in {"", *map(_server_prefix, servers or [{"url": document.get("basePath", "")}])}:
            # Rename `{id}`: in a route pattern it matches no plain word, but in OpenAPI it does.
            route = RoutePattern.parse(f"{method} {prefix}{template}".replace("{id}", "{value}"))
            found.append(Operation(route, statuses, keys))
    return found


def _server_prefix(server: dict[str, Any]) -> str:
    url: str = server["url"]
    for name, variable in (server.get("variables") or {}).items():
        url = url.replace(f"{{{name}}}", str(variable["default"]))
    path = urlsplit(url).path.strip("/")
    return f"/{path}" if path else ""


def _resolve_ref(document: dict[str, Any], node: Any) -> Any:
    for _ in range(_MAX_REF_DEPTH):
        if (reference := node.get("$ref")) is None:
            return node
        if not reference.startswith("#/"):
            raise ValueError(f"{reference} is in another file: bundle the description into one")
        node = document
        for step in unquote(reference).split("/")[1:]:
            node = node[int(step) if isinstance(node, list) else step.replace("~1", "/").replace("~0", "~")]
    raise ValueError("its $ref references form a circle: remove one of them")
