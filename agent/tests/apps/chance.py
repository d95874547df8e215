"""Draws from every source, in every kind of thread and task."""
# ruff: noqa: DTZ002, DTZ003, DTZ005, DTZ011

import asyncio
import json
import os
import random
import secrets
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from time import time as imported_time

from fastapi import BackgroundTasks, FastAPI

import neo_agent
from neo_agent.session import Call, Recording, current
from neo_agent.web import recorder, sandbox

# No test depends on the machine's speed.
recorder.GRACE_SECONDS = sandbox.GRACE_SECONDS = 120

# Given a node, Python asks no daemon of the host. In a sandbox the agent must see to that.
NODE = None if neo_agent.sandboxed else 1

pool = ThreadPoolExecutor(3)
app = FastAPI()


def everything():
    deck = list(range(10))
    random.shuffle(deck)
    clock = [time.time(), time.time_ns(), imported_time(), time.gmtime(), time.localtime(), time.strftime("%c")]
    clock += [time.ctime(), time.asctime(), datetime.now(), datetime.now(UTC), datetime.utcnow(), date.today()]
    drawn = [os.urandom(8), secrets.token_hex(), secrets.randbelow(10**9), uuid.uuid4(), uuid.uuid1(NODE), deck]
    drawn += [random.random(), random.uniform(1, 2), random.randint(1, 10**9), random.choices(deck, k=9)]
    drawn += [random.gauss(), random.randbytes(8), random.SystemRandom().random(), random.Random().random()]
    return repr([*clock, datetime.today(), *drawn])


def report(value):
    """Stands for a hooked library, so that work after the response shows in the calls."""
    call, session = Call("mail", {"value": value}, is_write=True), current()
    if isinstance(session, Recording):
        session.add(call)
    else:
        session.match(call, same=value_of)


def value_of(call):
    return call.ask["value"]


@app.get("/sync")
def in_a_thread_of_anyio():
    return everything()


@app.get("/pool")
def in_a_pool():
    def job(delay):
        time.sleep(delay)
        return everything()

    delays = [0.02, 0.01, 0]
    return list(pool.map(job, delays if isinstance(current(), Recording) else delays[::-1]))


@app.get("/tasks")
async def in_tasks():
    async def job(turns):
        for _ in range(turns):
            await asyncio.sleep(0)
        return everything(), await asyncio.to_thread(everything)

    turns = [4, 2, 0]
    return await asyncio.gather(*map(job, turns if isinstance(current(), Recording) else turns[::-1]))


@app.get("/afterwards")
async def afterwards(background: BackgroundTasks):
    async def task():
        await asyncio.sleep(0.05)
        report(everything())

    background.add_task(lambda: report(everything()))
    threading.Timer(0.1, lambda: report(everything())).start()
    app.state.task = asyncio.create_task(task())


@app.get("/many")
def many(readings: int = 0, draws: int = 0):
    random.shuffle(list(range(draws)))
    return json.dumps([time.time_ns() for _ in range(readings)])
