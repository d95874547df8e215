"""Prints what programs may rely on, one promise a line. `first-release.txt` is this list at commit 2af110f.

It is a program of its own, because importing the load client's WebSocket lets gevent patch the standard library.
"""

import inspect
import re
from unittest.mock import AsyncMock, Mock

import click
import msgspec
from prometheus_client import generate_latest

import neo
import neo.load
from neo.cli import main
from neo.collector.routes import Routes
from neo.grid.metrics import Metrics
from neo.grid.router import Router
from neo.load.client.service import Service
from neo.load.client.websocket import WebSocket
from neo.proxy.metrics_server import MetricsServer
from neo.rules import Rules
from tests.formats.reading import inner_types
from tests.support.source import SOURCE


def python_names():
    for module in (neo, neo.load):
        for name in module.__all__:
            yield from _described(f"{module.__name__}.{name}", getattr(module, name))
    yield from _described("client.service()", Service, is_built_by_users=False)
    yield from _described("client.websocket()", WebSocket, is_built_by_users=False)


def _described(name, thing, is_built_by_users=True):
    yield name
    if inspect.isfunction(thing) or (is_built_by_users and thing not in (neo.NeoError, neo.load.Client)):
        yield from _parameters(name, thing)
    if inspect.isclass(thing):
        if issubclass(thing, tuple):
            yield f"{name} unpacks into {len(thing._fields)} values"
        for member, value in vars(thing).items():
            if not member.startswith("_") and inspect.isfunction(value):
                yield from _described(f"{name}.{member}", value)


def _parameters(name, function):
    parameters = inspect.signature(function).parameters.values()
    for index, one in enumerate(parameters):
        position = f" at {index}" if "POSITIONAL" in one.kind.name else ""
        default = f", by default {one.default!r}" if isinstance(one.default, str | int | float | None) else ""
        yield f"{name} takes {one.name}{position}{default}"
        if one.default is one.empty and "VAR" not in one.kind.name:
            yield f"{name} needs {one.name}"


def flags(command=main, name="neo"):
    yield name
    for index, one in enumerate(one for one in command.params if isinstance(one, click.Argument)):
        yield f"{name} takes argument {index}"
        yield from [f"{name} takes argument {index} many times"] * (one.nargs < 0)
        yield from [f"{name} needs argument {index}"] * one.required
    for option in (one for one in command.params if isinstance(one, click.Option)):
        yield from [f"{name} needs {option.opts[-1]}"] * option.required
        for flag in option.opts + option.secondary_opts:
            yield f"{name} {flag}{'' if option.is_flag else ' VALUE'}"
            yield from (f"{name} {flag} {choice}" for choice in getattr(option.type, "choices", ()))
            yield from [f"{name} {flag} is repeatable"] * option.multiple
            if not option.is_flag and isinstance(option.default, str | int | float):
                yield f"{name} {flag} is by default {option.default}"
    for child in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from flags(command.get_command(None, child), f"{name} {child}")


def variables():
    return set(re.findall(r"\bMIRROR_[A-Z_]*[A-Z]\b", "".join(path.read_text() for path in SOURCE)))


def _fields(kind, name, within=()):
    """Each field below a type, and each word that it may hold."""
    if isinstance(kind, msgspec.inspect.StructType) and kind.cls not in within:
        for field in kind.fields:
            yield f"{name}.{field.encode_name}"
            yield from _fields(field.type, f"{name}.{field.encode_name}", (*within, kind.cls))
    yield from (f"{name} may be {word}" for word in getattr(kind, "values", ()))
    for inner in inner_types(kind):
        yield from _fields(inner, name, within)


def formats():
    for kind, name in ((Rules, "rules"), (neo.Record, "record"), (neo.Delta, "delta")):
        yield from _fields(msgspec.inspect.type_info(kind), name)


def routes():
    for name, server in (("collector", Routes), ("grid", Router)):
        for route in server.application(AsyncMock()).router.routes():
            yield f"{name} {route.method} {route.resource.canonical}"


def grid_metrics():
    return re.findall(r"(?m)^# TYPE (neo_.*)", generate_latest(Metrics()._registry).decode())


def proxy_metrics():
    """Each type, and each series with its labels."""
    runtime = Mock(**{"shared.sum.return_value": 0, "masking.status.waiting_bytes": 0, "capture.policy": None})
    exposition = generate_latest(MetricsServer(runtime)).decode()
    return re.findall(r"(?m)^# TYPE (neo_.*)", exposition) + re.findall(r"(?m)^(neo_\S+) ", exposition)


if __name__ == "__main__":
    parts = [python_names(), flags(), sorted(variables()), formats(), routes(), grid_metrics(), proxy_metrics()]
    print("\n".join(dict.fromkeys(line for part in parts for line in part)))
