"""A checkout that calls every kind of service, with the clock and randomness in what it sends."""

import os
import smtplib
import socket
import time
import uuid
from email.message import EmailMessage
from email.utils import formatdate

import boto3
import celery
import flask
import httpx
import redis
import requests

API, CA, REDIS = os.environ["API"], os.environ["CA"], os.environ["REDIS"]

application = flask.Flask(__name__)
cache = redis.Redis(unix_socket_path=REDIS)
cache.ping()
tasks = celery.Celery(broker=f"redis+socket://{REDIS}", backend=f"redis+socket://{REDIS}")
s3 = boto3.client("s3", "us-east-1", endpoint_url=API, verify=CA, aws_access_key_id="a", aws_secret_access_key="b")


@application.post("/checkout")
def checkout():
    with cache.lock("checkout", timeout=60):
        number = cache.incr("orders")
    charge = requests.post(f"{API}/charges", json={"key": str(uuid.uuid4()), "at": time.time()}, verify=CA)
    label = httpx.post(os.environ["PLAIN_API"], files={"label": b"parcel"}, trust_env=False)
    s3.put_object(Bucket="bucket", Key="a", Body=b"invoice")
    message = EmailMessage()
    message["From"], message["To"], message["Date"] = "shop@example.com", "a@example.com", formatdate()
    message.set_content(f"Order {number}")
    message.add_attachment(b"invoice", "application", "pdf")
    with smtplib.SMTP("127.0.0.1", int(os.environ["SMTP"]), "shop") as mail:
        mail.send_message(message)
    return [number, charge.text, label.text, tasks.send_task("pack", [number]).id, str(uuid.uuid4())]


@application.get("/unhooked")
def unhooked():
    socket.create_connection(("127.0.0.1", int(os.environ["SMTP"]))).close()
    return "connected"
