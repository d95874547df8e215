"""A build for the hooks' tests. It runs each snippet that it is sent as one request, and reports on it."""

import ast
import asyncio
import inspect
import sys

import neo_agent
from neo_agent import registry
from neo_agent.envelope import pack, unpack
from neo_agent.fence import refusals
from neo_agent.session import Call, Recording, Replaying, using


def evaluate(source, names):
    """The value of the last line, or what was raised. A snippet may use `await`."""
    tree = ast.parse(source)
    last = tree.body.pop()
    tree.body += ast.parse(f"result = {ast.unparse(last)}").body
    try:
        outcome = eval(compile(tree, "<snippet>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
        if inspect.iscoroutine(outcome):
            asyncio.run(outcome)
    except Exception as error:
        return f"{type(error).__module__}.{type(error).__name__}: {error}"
    return repr(names["result"])


def serve():
    registry.watch_imports([hook for hook in registry.HOOKS if hook.installer.startswith("hooks.")])
    refusals.install()
    names = {}
    for line in sys.stdin:
        order = unpack(bytes.fromhex(line))
        if order["calls"] is None:
            report = {"result": evaluate(order["source"], names), "calls": [], "problem": None}
        else:
            recorded = [Call.from_document(call) for call in order["calls"]]
            session = Replaying(recorded) if neo_agent.sandboxed else Recording()
            with using(session), refusals.watching(session):
                result = evaluate(order["source"], names)
            problem = session.uncompared if neo_agent.sandboxed else session.lost
            report = {"result": result, "calls": [call.to_document() for call in session.calls], "problem": problem}
        assert not registry.refused, registry.refused
        print(pack(report).hex(), flush=True)


if __name__ == "__main__":
    serve()
