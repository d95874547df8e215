"""The application of the sandbox, for the agent's environment. A checkout writes a row and charges a card."""

import json
import os
import threading
import uuid

import psycopg
import urllib3

_own = threading.local()


def application(environ, start_response):
    if not hasattr(_own, "database"):
        _own.database = psycopg.connect(os.environ["DATABASE"], autocommit=True)
    number, sent = environ["HTTP_X_NUMBER"], json.loads(environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"])))
    insert = "INSERT INTO orders (request, reference, email) VALUES (%s, %s, %s) RETURNING id"
    (order,) = _own.database.execute(insert, [number, str(uuid.uuid4()), sent["email"]]).fetchone()
    charge = urllib3.request("POST", f"{os.environ['PAYMENTS']}/charges", json={"request": number}, retries=False)
    body = json.dumps({"order": order, "email": sent["email"], "paid": charge.json()["paid"]}).encode()
    start_response("200 OK", [("Content-Type", "application/json"), ("Content-Length", str(len(body)))])
    return [body]
