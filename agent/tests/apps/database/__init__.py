"""POST /MODULE/FUNCTION runs a function of this package with the JSON arguments in the body, and shows its result."""

import asyncio
import importlib
import inspect
import json
import os

URL = os.environ["DATABASE_URL"]
ODD_TYPES = "SELECT * FROM oddities"


async def run(name, arguments=()):
    module, function = name.strip("/").split("/")
    function = getattr(await asyncio.to_thread(importlib.import_module, f"database.{module}"), function)
    if inspect.iscoroutinefunction(function):
        return await function(*arguments)
    return await asyncio.to_thread(function, *arguments)


async def application(scope, receive, send):
    if scope["type"] == "lifespan":
        await receive()
        for name in os.environ.get("AT_START_UP", "").split():
            print(name, "gave", await run(name), flush=True)
        await send({"type": "lifespan.startup.complete"})
        return
    body = b""
    while (message := await receive()).get("more_body"):
        body += message["body"]
    try:
        status, shown = 200, repr(await run(scope["path"], json.loads(body + message["body"])))
    except Exception as error:
        status, shown = 500, f"{type(error).__name__}: {error}"
    await send({"type": "http.response.start", "status": status, "headers": []})
    await send({"type": "http.response.body", "body": shown.encode()})


def with_percent_signs(sql):
    for number in range(9, 0, -1):
        sql = sql.replace(f"${number}", "%s")
    return sql
