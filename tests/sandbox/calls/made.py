"""Calls as the agents report them."""

from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from neo.sandbox.envelope import Call


def query(sql, *params, **facts):
    is_write = not sql.startswith(("SELECT", "COMMIT", "ROLLBACK", "SAVEPOINT", "RELEASE"))
    return Call(**{"kind": "postgresql", "ask": {"sql": sql, "params": list(params)}, "is_write": is_write, **facts})


def redis(*commands, **facts):
    words = [[word.encode("latin-1") for word in command.split(" ")] for command in commands]
    is_write = any(not command.startswith("GET") for command in commands)
    return Call(kind="redis", ask={"commands": words}, is_write=is_write, **facts)


def post(url, body, headers=(), **facts):
    headers = [("Content-Type", "application/json"), *headers]
    ask = {"method": "POST", "url": url, "headers": headers, "body": body.encode()}
    return Call(kind="http", ask=ask, answer={"status": 201}, is_write=True, **facts)


def mail(text, to="ann@example.com", **facts):
    message = EmailMessage()
    message["Subject"], message["To"] = "Your order", to
    message["Message-ID"], message["Date"] = make_msgid(domain="shop.test"), formatdate()
    message.set_content(text)
    message.add_alternative("<p>Thank you</p>", subtype="html")
    ask = {"sender": "shop@example.com", "recipients": [to], "message": message.as_bytes()}
    return Call(kind="mail", ask=ask, is_write=True, **facts)


def task(name, *args, queue="celery", **kwargs):
    return Call(kind="task", ask={"name": name, "args": list(args), "kwargs": kwargs, "queue": queue}, is_write=True)
