"""Applications of no framework, which answer with the request as they saw it."""

import json
import socket

ENVIRON = ("REQUEST_METHOD", "SCRIPT_NAME", "PATH_INFO", "QUERY_STRING", "RAW_URI", "wsgi.url_scheme")
SCOPE = ("method", "path", "raw_path", "root_path", "query_string", "headers", "client", "server", "scheme", "state")


def connect(query):
    """Tries the port that the query names, and carries on if that fails."""
    if query.startswith("connect="):
        with socket.socket() as client:
            client.connect_ex(("127.0.0.1", int(query.removeprefix("connect="))))


def wsgi(environ, start_response):
    connect(environ["QUERY_STRING"])
    if environ["PATH_INFO"] == "/raise":
        raise ZeroDivisionError
    prefixes = ("HTTP_", "CONTENT_", "REMOTE_", "SERVER_", *ENVIRON)
    seen = {name: value for name, value in environ.items() if name.startswith(prefixes)}
    seen["body"] = repr(environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0)))
    start_response("201 Created", [("Set-Cookie", "a=1"), ("Set-Cookie", "b=2")])
    yield b""
    yield json.dumps(seen, sort_keys=True).encode()


async def asgi(scope, receive, send):
    if scope["type"] == "lifespan":
        await receive()
        scope["state"]["started"] = True
        await send({"type": "lifespan.startup.complete"})
        await receive()
        return await send({"type": "lifespan.shutdown.complete"})
    connect(scope["query_string"].decode())
    if scope["path"].endswith("/raise"):
        raise ZeroDivisionError
    seen = {name: scope.get(name) for name in SCOPE} | {"body": b""}
    while (message := await receive()).get("more_body"):
        seen["body"] += message["body"]
    seen["body"] += message["body"]
    cookies = [(b"set-cookie", b"a=1"), (b"set-cookie", b"b=2")]
    await send({"type": "http.response.start", "status": 201, "headers": cookies})
    return await send({"type": "http.response.body", "body": json.dumps(seen, default=repr).encode()})
