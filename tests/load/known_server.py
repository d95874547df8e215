"""A test server with known delays and errors. It records the requests that it gets."""

import asyncio
import contextlib
import gzip
import threading
import time
from collections import Counter
from typing import NamedTuple

from aiohttp import web

from tests.support.processes import free_port


class SeenRequest(NamedTuple):
    at: float
    method: str
    target: str
    headers: dict
    body: bytes


class KnownServer:
    def __init__(self, delay=0.0):
        self.delay = delay
        self.seen = []
        self.hits = Counter()
        self.url = ""

    def requests_to(self, prefix):
        return [seen for seen in self.seen if seen.target.startswith(prefix)]

    async def answer(self, request):
        path, query = request.path, request.query
        self.seen.append(
            SeenRequest(time.monotonic(), request.method, request.path_qs, dict(request.headers), await request.read())
        )
        self.hits[path] += 1
        hit = self.hits[path]
        await asyncio.sleep(self.delay + int(query.get("ms", 0)) / 1000)
        if path == "/ws":
            return await self._serve_websocket(request)
        if path == "/login":
            user = await request.json()
            answer = web.json_response({"token": f"token-of-{user['username']}-{hit}"})
            answer.set_cookie("session", f"cookie-of-{user['username']}")
            return answer
        if path == "/drop" and hit % 2:
            request.transport.close()
        if path == "/trickle":
            answer = web.StreamResponse()
            await answer.prepare(request)
            for _ in range(600):
                await answer.write(b".")
                await asyncio.sleep(0.05)
        if path == "/cut":
            await web.StreamResponse(headers={"Content-Length": "100"}).prepare(request)
            request.transport.close()
        if path == "/zipped":
            return web.Response(body=gzip.compress(b"inside"), headers={"Content-Encoding": "gzip"})
        if "to" in query:
            return web.Response(status=302, headers={"Location": query["to"]})
        status = 500 if path == "/flaky" and hit % 10 == 0 else int(query.get("status", 200))
        return web.json_response([{"id": 7}], status=status)

    async def _serve_websocket(self, request):
        socket = web.WebSocketResponse()
        socket.set_cookie("line", "of-one-client", domain="127.0.0.1")
        await socket.prepare(request)
        async for message in socket:
            if message.data == "drop":
                request.transport.close()
            elif message.data == "bye":
                await socket.close()
            elif message.data != "hush":
                await (socket.send_str if isinstance(message.data, str) else socket.send_bytes)(message.data)
        return socket


@contextlib.contextmanager
def known_server(delay=0.0, tls=None):
    server, loop, port = KnownServer(delay), asyncio.new_event_loop(), free_port()
    server.url = f"{'https' if tls else 'http'}://127.0.0.1:{port}"

    async def start():
        runner = web.ServerRunner(web.Server(server.answer, handler_cancellation=True), shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port, ssl_context=tls, backlog=1024).start()
        return runner

    runner = loop.run_until_complete(start())
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield server
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result(60)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
