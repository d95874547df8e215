"""The names that a scenario file imports. The import starts and patches nothing: only workers run under gevent."""

from neo.load.client.api import Client
from neo.load.failure import Failure
from neo.load.scenarios import login, scenario

__all__ = ["Client", "Failure", "login", "scenario"]
