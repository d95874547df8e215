"""A relay on loopback that notes what a server sends to its clients."""

import contextlib
import select
import socket
import socketserver
import threading


@contextlib.contextmanager
def tapped(port):
    """Yield the relay's port, and the bytes that have come from `port`."""
    received = bytearray()

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as server:
                others = {server: self.request, self.request: server}
                while data := (sender := select.select(list(others), [], [])[0][0]).recv(65536):
                    if sender is server:
                        received.extend(data)
                    others[sender].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield relay.server_address[1], received
        finally:
            relay.shutdown()
