"""Puts pages in a store, and runs a web server that counts its connections."""

import contextlib
import io
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

from neo.batch import WindowChoice, compare_store
from neo.comparators import compare
from neo.masking import Masker
from neo.rules import Rules
from neo.secret import MaskKey
from neo.storage import open_store, write_records
from neo.visual.pages import find_pages
from tests.support.records import a_record, a_response, an_id

SECRET = b"a secret for the tests"


def masked_pair(base, new, number=0, path="/"):
    masker = Masker(Rules().mask, MaskKey.from_secret(SECRET))
    responses = (a_response(each) if isinstance(each, str) else each for each in (base, new))
    return [
        masker.mask(a_record(side, an_id(number), path, response))
        for side, response in zip(("BASE", "NEW"), responses, strict=True)
    ]


def store_and_compare(folder, pairs):
    """Store the (N, N+1) responses of each path, compare them, and return the delta."""
    records = [masked_pair(*pair, number, path) for number, (path, pair) in enumerate(pairs.items())]
    write_records(open_store(str(folder)), [record for pair in records for record in pair])
    return compare_store(str(folder), WindowChoice(), Rules(), workers=0, secret=SECRET).delta


def pages_of(base, new, path, rules=None, secret=None):
    rules, records = rules or Rules(), masked_pair(base, new)
    difference = next(each for each in compare(*records).differences if each.path == path)
    masker = Masker(rules.mask, MaskKey.from_secret(secret))
    return find_pages(records, "shop", difference.fingerprint("shop"), masker, rules.compare), difference


def square_png(colour):
    Image.new("RGB", (40, 40), colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def colours(png):
    image = Image.open(io.BytesIO(png))
    return {colour for _, colour in image.getcolors(image.width * image.height)}


@contextlib.contextmanager
def web_server(files):
    """Serve `files`, which maps a path to (media type, content), or to the target of a redirect."""

    class Handler(BaseHTTPRequestHandler):
        def setup(self):
            server.connections += 1
            super().setup()

        def do_GET(self):
            server.paths.append(self.path)
            found = files.get(self.path)
            self.send_response(404 if found is None else 302 if isinstance(found, str) else 200)
            self.send_header(*(("Location", found) if isinstance(found, str) else ("Content-Type", (found or "x")[0])))
            self.end_headers()
            self.wfile.write(found[1] if isinstance(found, tuple) else b"")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.connections, server.paths, server.url = 0, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
