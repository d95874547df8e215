"""Starts the agent in a process of the application, before any of the application's code."""

import os

import neo_agent
from neo_agent import registry
from neo_agent.envelope import Keys
from neo_agent.fence import refusals
from neo_agent.web import wrapping
from neo_agent.web.recorder import Recorder
from neo_agent.web.sandbox import Sandbox


def start() -> None:
    keys = Keys(os.environ["MIRROR_SECRET"])
    wrapping.agent = Sandbox(keys) if neo_agent.sandboxed else Recorder(keys)
    if neo_agent.sandboxed:
        refusals.install()
    registry.watch_imports()
