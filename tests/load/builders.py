"""Plans, statistics and runs for tests that start no process."""

from neo.load.master.run import Run
from neo.load.plan import Plan
from neo.load.redact import Redactor
from neo.load.scenarios import ScenarioSet
from neo.load.stats_collector import StatsCollector
from neo.load.worker_config import WorkerConfig


def a_plan(**fields):
    usual = {"host": "http://h", "clients": 10, "ramp_up": 0, "steady": 10, "ramp_down": 0, "think": (1, 1)}
    rest = {"scenarios_per_client": None, "jwt_ratio": 0.9, "transport": "rest", "api_prefix": "", "socket_path": None}
    return Plan(**(usual | rest | {"timeout": 30, "insecure": False, "seed": 1} | fields))


def a_collector():
    return StatsCollector(a_plan(), ScenarioSet(), Redactor(WorkerConfig()))


def a_run(slowness=1):
    """100 requests that took 1 to 100 ms, of which 2 failed, in 10 seconds."""
    collector = a_collector()
    for ms in range(1, 101):
        collector.record_step("request", "a: b", 0, ms * slowness, ms <= 2)
        collector.record_total(0, ms * slowness, ms <= 2)
    collector.stats.clients.update(started=10, with_errors=2, with_success=8)
    return Run(collector.plan, [], seconds=10, stats=collector.stats)
