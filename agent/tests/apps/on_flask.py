"""Flask inside Flask, on a server that the agent does not hook. Its routes play hooks that go wrong."""

import os
import uuid
from concurrent.futures import ThreadPoolExecutor

from flask import Flask, request, session
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.serving import run_simple

from neo_agent.session import Call, current

outer, inner = Flask("outer"), Flask("inner")
outer.secret_key, inner.secret_key = "outer", os.environ["KEY"]
outer.wsgi_app = DispatcherMiddleware(outer.wsgi_app, {"/inner": inner})
pool = ThreadPoolExecutor(1)


@inner.get("/sign-in")
def sign_in():
    session["id"] = uuid.uuid4().hex
    return {"id": session["id"], "root": request.script_root, "headers": sorted(request.headers.keys())}


@outer.get("/captured")
def captured():
    return [current() is not None, pool.submit(lambda: current() is not None).result()]


@outer.get("/fault/<name>")
def fault(name):
    recording = current()
    if name == "hook":
        with recording.guard:
            raise KeyError("ada@example.com")
    elif name == "declared-size":
        recording.add(Call("mail", {}), size=9 << 20)
    else:
        values = {"size": bytes(9 << 20), "later": lambda: 1 / 0, "type": object()}
        recording.add(Call("mail", {"value": values[name]}))
    return "served"


@outer.get("/large")
def large():
    return bytes(9 << 20)


run_simple("127.0.0.1", 0, outer, threaded=True)
