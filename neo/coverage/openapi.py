"""Reads the operations of an OpenAPI 3 or Swagger 2 file. Each operation counts as a test."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import yaml

from neo.delta import UseCase
from neo.errors import NeoError
from neo.files import MEGABYTE, read_text
from neo.routes import RoutePattern
from neo.sources.file_kinds import KNOWN_KINDS

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_MAX_REF_DEPTH = 20
_ANY_KEY = "*"
_COMPOSITIONS = ("allOf", "anyOf", "oneOf")
_FALSE = (False, "false", "False", "FALSE")
_OTHER_KINDS = f"Neo also reads stores, {KNOWN_KINDS}"


class _Loader(yaml.BaseLoader):
    """Keeps `200` and `on` as text, as the base loader does, and adds YAML's merge key `<<`."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        own = super().construct_mapping(node, deep)
        merged = own.pop("<<", [])
        for mapping in merged if isinstance(merged, list) else [merged]:
            if not isinstance(mapping, dict):
                raise ValueError(f"the merge in line {node.start_mark.line + 1} is not of a mapping")
            own = mapping | own
        return own


class Operation(NamedTuple):
    route: RoutePattern
    statuses: frozenset[str]
    query_keys: frozenset[str]

    def covers(self, use_case: UseCase) -> bool:
        """A `default` response names no status, so it covers none."""
        return (
            self.route.matches(use_case.route)
            and not self.statuses.isdisjoint((use_case.status, f"{use_case.status[:1]}XX"))
            and all(
                not self.query_keys.isdisjoint((key, key.partition("[")[0], _ANY_KEY)) for key in use_case.query_keys
            )
        )


def read_operations(path: Path) -> list[Operation]:
    document = _parse(path)
    if not (isinstance(document, dict) and isinstance(document.get("paths"), dict)):
        raise NeoError(f"{path} is not an OpenAPI file with `paths`. {_OTHER_KINDS}")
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
        # libyaml is faster, but deep nesting crashes it.
        return json.loads(text) if text.lstrip().startswith("{") else yaml.load(text, _Loader)
    except RecursionError:
        raise NeoError(f"{path} is nested too deeply to be an OpenAPI file") from None
    except (ValueError, yaml.YAMLError) as error:
        raise NeoError(f"{path} is not valid JSON or YAML: {_describe(error)}. {_OTHER_KINDS}") from None


def _describe(error: Exception) -> str:
    """PyYAML's own message quotes the line, and a file of another kind may hold secrets."""
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return f"{error.problem} in line {error.problem_mark.line + 1}"
    return " ".join(str(error).split())


def _path_operations(document: dict[str, Any], template: str, item: Any) -> list[Operation]:
    item = _resolve_ref(document, item)
    found = []
    for method, operation in item.items():
        if method.lower() not in _METHODS:
            continue
        listed = [*(item.get("parameters") or ()), *(operation.get("parameters") or ())]
        parameters = [_resolve_ref(document, parameter) for parameter in listed]
        keys = frozenset(key for parameter in parameters for key in _query_keys(document, parameter))
        keys |= _api_keys(document, operation)
        statuses = frozenset(str(status).upper() for status in operation.get("responses") or ())
        servers = operation.get("servers") or item.get("servers") or document.get("servers")
        # A gateway may take the server's prefix off before the application sees the path.
        for prefix in {"", *map(_server_prefix, servers or [{"url": document.get("basePath", "")}])}:
            # Rename `{id}`: in a route pattern it matches no plain word, but in OpenAPI it does.
            route = RoutePattern.parse(f"{method} {prefix}{template}".replace("{id}", "{value}"))
            found.append(Operation(route, statuses, keys))
    return found


def _query_keys(document: dict[str, Any], parameter: dict[str, Any]) -> Iterator[str]:
    if parameter.get("in") != "query":
        return
    yield parameter["name"]
    # By default an object is exploded: each of its properties is a key of its own.
    if parameter.get("style", "form") == "form" and parameter.get("explode", True) not in _FALSE:
        yield from _property_names(document, parameter.get("schema"))


def _property_names(document: dict[str, Any], schema: Any) -> Iterator[str]:
    """A schema in another file declares nothing here, and is no reason to refuse the description."""
    pending, seen = [schema], set()
    while pending:
        schema = pending.pop()
        if not isinstance(schema, dict) or id(schema) in seen:
            continue
        seen.add(id(schema))
        if schema.get("$ref", "").startswith("#/"):
            pending.append(_resolve_ref(document, schema))
        pending += [member for keyword in _COMPOSITIONS for member in schema.get(keyword) or ()]
        yield from schema.get("properties") or ()
        is_free_form = schema.get("type") == "object" and schema.keys().isdisjoint(("properties", *_COMPOSITIONS))
        if schema.get("additionalProperties", is_free_form) not in _FALSE:
            yield _ANY_KEY


def _api_keys(document: dict[str, Any], operation: dict[str, Any]) -> set[str]:
    """Return the query keys that carry the operation's credentials."""
    defined = document.get("securityDefinitions") or (document.get("components") or {}).get("securitySchemes") or {}
    required = operation.get("security", document.get("security")) or ()
    schemes = [defined[name] for choice in required for name in choice if name in defined]
    local = [_resolve_ref(document, scheme) for scheme in schemes if scheme.get("$ref", "#/").startswith("#/")]
    return {scheme["name"] for scheme in local if scheme.get("type") == "apiKey" and scheme.get("in") == "query"}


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
