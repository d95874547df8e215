"""Scenarios for a Feathers shop whose services are under /api.

neo load examples/load/shop.py --new http://localhost:3030 --api-prefix /api --users examples/load/users.csv
"""

from neo.load import Client, scenario


@scenario(weight=9)
def browse(client: Client) -> None:
    items = client.service("items")
    affordable = items.find({"price": {"$lt": 50}, "$sort": {"price": 1}, "$limit": 20})
    assert affordable["data"], "the shop is empty"
    client.data["item"] = items.get(client.random.choice(affordable["data"])["id"])


@scenario(weight=1)
def comment(client: Client) -> None:
    comments = client.service("comments")
    text = f"Hello from client {client.number}"
    with comments.expect("created", lambda comment: comment["text"] == text, name="comment reaches its author"):
        written = comments.create({"text": text, "item": client.data.get("item", {}).get("id")})
    with client.measure("edit and withdraw"):
        comments.patch(written["id"], {"text": "On second thoughts"})
        comments.remove(written["id"])
