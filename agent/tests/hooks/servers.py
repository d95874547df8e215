"""The services that the hooks' tests call. Each keeps what it was sent."""

import base64
import gzip
import socketserver
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Api(BaseHTTPRequestHandler):
    """An API with one path for each kind of response. Under /bucket it is enough of S3."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(OSError):
            super().handle()

    def handle_expect_100(self):
        if "forbidden" not in self.path:
            return super().handle_expect_100()
        self.reply(403, b"<Error><Code>AccessDenied</Code></Error>", Connection="close")
        return False

    def read_body(self):
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return body

    def reply(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            if value is not None:
                self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_GET(self):
        body = self.read_body()
        if self.path == "/silent":  # Its client may be long gone, so it must not count among a later test's calls.
            return
        self.server.seen.append((self.command, self.path, body))
        match self.path:
            case "/login":
                self.reply(302, b"", Location="/me", Set_Cookie="user=7")
            case "/me":
                self.reply(200, gzip.compress(self.headers["Cookie"].encode()), Content_Encoding="gzip")
            case "/chunks":
                chunks = b"4\r\none\n\r\n4;x=y\r\ntwo\n\r\n0\r\n\r\n"
                self.reply(200, chunks, Content_Length=None, Transfer_Encoding="chunked")
            case "/until-closed":
                self.reply(200, b"all of it", Content_Length=None, Connection="close")
            case "/cut":
                self.reply(200, b"half", Content_Length=8, Connection="close")
            case "/cut-chunks":
                self.reply(200, b"2\r\nab\r\n", Content_Length=None, Transfer_Encoding="chunked", Connection="close")
            case "/stalled":
                self.reply(200, b"half", Content_Length=8)
            case "/flaky":
                self.reply(503 if len(self.server.seen) == 1 else 200, b"try")
            case "/large":
                self.reply(200, b"x" * 9_000_000)
            case "/bucket/missing":
                self.reply(404, b"<Error><Code>NoSuchKey</Code></Error>")
            case "/bucket/a" if self.command == "PUT":
                self.reply(200, b"")
            case _:
                self.reply(200, b"call %d" % len(self.server.seen))

    do_POST = do_PUT = do_HEAD = do_GET


class Smtp(socketserver.BaseRequestHandler):
    def handle(self):
        connection = self.secured(self.request) if self.server.is_tls else self.request
        connection.sendall(b"220 test\r\n")
        lines = connection.makefile("rb")
        while line := lines.readline():
            reply = {b"EHLO": b"250-test\r\n250-STARTTLS\r\n250 AUTH PLAIN", b"QUIT": b"221 Bye"}.get(line[:4].upper())
            if line.startswith(b"STARTTLS"):
                connection.sendall(b"220 Go\r\n")
                lines = (connection := self.secured(connection)).makefile("rb")
                continue
            if line.startswith(b"AUTH"):
                reply = b"235 OK" if base64.b64decode(line.split()[2]).endswith(b"right") else b"535 No"
            elif b"nobody@" in line:
                reply = b"550 Unknown"
            elif line.upper().startswith(b"DATA"):
                connection.sendall(b"354 Go\r\n")
                self.server.mails.append(b"".join(iter(lines.readline, b".\r\n")))
            connection.sendall((reply or b"250 OK") + b"\r\n")

    def secured(self, connection):
        return self.server.context.wrap_socket(connection, server_side=True)


@contextmanager
def _running(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


def api_server(context=None):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Api)
    server.seen = []
    if context:
        server.socket = context.wrap_socket(server.socket, server_side=True)
    return _running(server)


def smtp_server(context):
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Smtp)
    vars(server).update(context=context, is_tls=False, mails=[], daemon_threads=True)
    return _running(server)
