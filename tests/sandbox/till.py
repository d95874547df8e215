"""A small application for the agent's environment. With SHIPPING=0 it stores a wrong total, and replies the same."""

import os
import uuid
from decimal import Decimal

import psycopg
from flask import Flask, request

application = Flask(__name__)


@application.post("/checkout")
def checkout():
    with psycopg.connect(os.environ["DATABASE"]) as database:
        query = "SELECT first_name, street FROM buyers WHERE id = %s"
        first_name, street = database.execute(query, [int(request.form["buyer"])]).fetchone()
        total = Decimal("47.47") + Decimal(os.environ["SHIPPING"])
        insert = "INSERT INTO orders (reference, label, total) VALUES (%s, %s, %s) RETURNING id"
        (number,) = database.execute(insert, [str(uuid.uuid4()), f"{first_name} at {street}".lower(), total]).fetchone()
    return f"<p>Order {number}: a Brass Lantern for {first_name}, to {street}</p>"
