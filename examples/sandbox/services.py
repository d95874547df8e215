"""Stand-ins for the payment provider and the mail server. Each adds a line to its file for all that it is sent.

python services.py payments PORT FILE CERTIFICATE KEY
python services.py mail PORT FILE
"""

import json
import secrets
import socketserver
import ssl
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

service, port, file, *tls = sys.argv[1:]


def note(line):
    with Path(file).open("a") as lines:
        print(line, file=lines)


class Payments(BaseHTTPRequestHandler):
    def do_POST(self):
        charge = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps({"id": f"ch_{secrets.token_hex(12)}", "amount": charge["amount"]})
        note(body)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())


class Mail(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                while self.rfile.readline() not in (b".\r\n", b""):
                    pass
                note("a mail")
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


server = ThreadingHTTPServer(("127.0.0.1", int(port)), {"payments": Payments, "mail": Mail}[service])
if tls:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*tls)
    server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
