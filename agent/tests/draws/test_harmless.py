"""What the hooks replace still behaves as the original, in a sampled request and outside one."""

import subprocess
import sys

from tests.support.entry import AGENT

SCRIPT = """
import sys
from neo_agent import registry
from neo_agent.session import Recording, using
if sys.argv[1] != "plain":
    registry.watch_imports()
import contextvars, copy, datetime, os, pickle, random, threading, time
from concurrent.futures import ThreadPoolExecutor
from django.db.migrations.serializer import serializer_factory
from pydantic import BaseModel, Field
from sqlalchemy.sql.schema import CallableColumnDefault

class Moment(datetime.datetime):
    timer, noise, convert = time.time, os.urandom, time.gmtime

def outcome(function, *arguments):
    try:
        return type(function(*arguments))
    except Exception as error:
        return type(error)

with using(Recording() if sys.argv[1] == "sampled" else None):
    now = datetime.datetime.now()
    print(type(now), pickle.loads(pickle.dumps(now)) == now, type(Moment.now()), type(Moment.today()))
    print(datetime.datetime.now(tz=datetime.UTC).tzinfo, outcome(datetime.datetime.now, "UTC"), outcome(os.urandom, -1))
    print(type(Moment.now().timer()), len(Moment.now().noise(3)), Moment.now().convert(0))
    for factory in time.time, random.random, datetime.datetime.now, datetime.datetime.utcnow, datetime.date.today:
        class Model(BaseModel):
            value: object = Field(default_factory=factory)
        print(outcome(pickle.loads(pickle.dumps(factory))), outcome(copy.deepcopy(factory)), type(Model().value))
        print(outcome(CallableColumnDefault(factory).arg, None))
    print([serializer_factory(each).serialize() for each in (time.time, datetime.datetime.now, datetime.date.today)])
    random.seed(1)
    print(random.random(), random.gauss(2, 3), random.gauss(), random.sample(range(99), 5), random.Random(2).random())
    variable = contextvars.ContextVar("variable", default="unset")
    variable.set("set")
    print(ThreadPoolExecutor().submit(lambda self, function: variable.get(), self=1, function=2).result())
    thread = threading.Thread(target=lambda: print(variable.get()))
    thread.start()
    thread.join()
    print(outcome(thread.start), registry.refused)
"""


def test_the_hooked_functions_behave_as_the_real_ones():
    runs = [
        subprocess.Popen([sys.executable, "-c", SCRIPT, how], env={"PYTHONPATH": str(AGENT)}, stdout=subprocess.PIPE)
        for how in ("plain", "idle", "sampled")
    ]
    plain, idle, sampled = (run.communicate()[0].decode() for run in runs)
    assert [run.returncode for run in runs] == [0, 0, 0]
    assert idle == plain
    assert sampled == plain
