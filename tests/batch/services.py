"""Three services that call each other in a chain. Start one with `python services.py ROLE PORT DOWNSTREAM_URL BUILD`.

The shop passes the tag on by hand. Pricing has no code for it: OpenTelemetry carries the baggage.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import requests
from flask import Flask, request

role, port, downstream, build = sys.argv[1:]
app = Flask(role)
is_new = build == "new"

if role == "shop":

    @app.get("/<page>/<int:number>")
    def page(page, number):
        tag = {name: value for name, value in request.headers if name.lower().startswith("requestmirror")}
        if page == "baggage":
            tag["baggage"] = request.headers["baggage"]
        headers = tag if is_new and page == "header" else tag | {"Accept-Language": "de"}

        def price(item):
            return requests.get(f"{downstream}/prices/{item}?for={page}", headers=headers, timeout=60).json()

        items = [number] * (20 if is_new and page == "repeated" else 1) + [number + 100, number + 200]
        with ThreadPoolExecutor(3) as threads:
            prices = list(threads.map(price, items))
        return {"total": sum(price["gross"] for price in prices[-3:])}

elif role == "pricing":
    from opentelemetry import trace
    from opentelemetry.instrumentation.flask import FlaskInstrumentor
    from opentelemetry.instrumentation.requests import RequestsInstrumentor
    from opentelemetry.sdk.trace import TracerProvider

    trace.set_tracer_provider(TracerProvider())
    FlaskInstrumentor().instrument_app(app)
    RequestsInstrumentor().instrument()

    @app.get("/prices/<int:item>")
    def price(item):
        page = request.args["for"]
        if is_new and page == "dropped":
            return {"gross": item + 19}
        region = "north%20east" if is_new and page == "encoded" else "north east"
        query = {"item": item} if is_new and page == "lost" else {"item": item, "region": region}
        return {"gross": item + requests.get(f"{downstream}/rates", query, timeout=60).json()["rate"]}

else:

    @app.get("/rates")
    def rates():
        return {"rate": 19 if "region" in request.args else 0}


app.run("127.0.0.1", int(port))
