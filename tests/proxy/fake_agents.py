"""Agents that follow docs/envelope.md and have no application. A test says what they capture and reply."""

import hmac
import http.server
import json
import threading
import time

from neo.sandbox.envelope import MEDIA_TYPE, EnvelopeError, EnvelopeKey
from tests.proxy.running import SECRET, get


class _Handler(http.server.BaseHTTPRequestHandler):
    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(self)
        self.server.answer(self)

    do_GET = do_POST = serve

    def reply(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in (*headers, ("Content-Length", len(body))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class NoAgent(http.server.ThreadingHTTPServer):
    def __init__(self, secret=SECRET):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.secret, self.key = secret.encode(), EnvelopeKey(secret.encode())
        self.seen = []
        self.page, self.calls, self.more = b"ok", [], {}
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, request):
        request.reply(404, self.page, [("Content-Type", "text/html")])

    def tell(self, request, agent):
        request.reply(200, json.dumps({"agent": agent, "key": self.key.name, "fence": "none"}).encode())


class Recording(NoAgent):
    def answer(self, request):
        order = self.order_in(request)
        if request.path.startswith("/.neo/sandbox/"):
            request.reply(409, headers=[("RequestMirrorAgent", "record")])
        elif order and request.path == "/.neo/agent":
            self.tell(request, "record")
        else:
            request.reply(200, self.page, [("Content-Type", "text/html")])
            if order:
                self.post(*order, {"calls": self.calls, **self.more})

    def order_in(self, request):
        order, _, mac = request.headers.get("RequestMirrorCapture", "").rpartition(" ")
        key = hmac.digest(self.secret, b"capture", "sha256")
        if mac != hmac.digest(key, f"{order} {request.command}".encode(), "sha256").hex():
            return None
        mirror_id, expires, listener = order.split()
        return (mirror_id, int(listener.rpartition(":")[2])) if int(expires) > time.time() else None

    def post(self, mirror_id, port, capture, key=None):
        sealed = (key or self.key).seal("capture", mirror_id, capture, time.time())
        assert get(port, f"/.neo/capture/{mirror_id}", method="POST", body=sealed).status == 204


class Sandbox(NoAgent):
    def __init__(self, secret=SECRET):
        super().__init__(secret)
        self.opened = []

    def answer(self, request):
        if request.path == "/.neo/agent":
            self.tell(request, "sandbox")
            return
        mirror_id, end = request.path.removeprefix("/.neo/sandbox/"), 4 + int.from_bytes(request.body[:4])
        try:
            parts = {"request": request.body[4:end], "capture": request.body[end:]}
            self.opened.append({kind: self.key.open(kind, mirror_id, parts[kind], dict, time.time()) for kind in parts})
        except EnvelopeError as error:
            request.reply(400, headers=[("RequestMirrorAgent", f"sandbox; error={error.flaw}")])
            return
        reply = {"status": 200, "headers": [["Content-Type", "text/html"]], "body": self.page, "calls": self.calls}
        sealed = self.key.seal("reply", mirror_id, reply | self.more, time.time())
        request.reply(200, sealed, [("Content-Type", MEDIA_TYPE), ("Cache-Control", "no-store")])
