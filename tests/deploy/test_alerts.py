import re
from unittest.mock import MagicMock

import yaml

from neo.capture.metrics import BY_CHOICE_CAUSES
from neo.proxy.metrics_server import MetricsServer
from tests.deploy.files import DEPLOY, load, output_of
from tests.support.programs import program

FILE = DEPLOY / "prometheus" / "alerts.yml"
RULES = {rule["alert"]: rule for rule in load(FILE)["groups"][0]["rules"]}
HEALTHY = {
    "up": "1+0x150",
    "neo_settings_ok": "1+0x150",
    "neo_store_ok": "1+0x150",
    "neo_spool_bytes": "5000+0x150",
    "neo_mirror_percentage": "1+0x150",
    "neo_worker_restarts_total": "3+0x150",
    "neo_requests_sampled_total": "0+1000x150",
    "neo_copies_sent_total": "0+500x150",
    "neo_records_captured_total": "0+2000x150",
    "neo_copies_dropped_total:rate_cap": "0+490x150",
    "neo_copies_dropped_total:overloaded": "7+0x150",
    "neo_copies_dropped_total:in_flight_cap": "0+10x150",
    "neo_copies_failed_total:timeout": "0+10x150",
    "neo_copies_failed_total:refused": "0+0x150",
    "neo_records_dropped_total:not_copied": "0+500x150",
    "neo_records_dropped_total:spool_full": "0+2x150",
    "neo_sandbox_uncompared_total:fenced": "0+10x150",
}
FAULTS = {
    "NeoDown": {"up": "0+0x150"},
    "NeoWorkerRestarted": {"neo_worker_restarts_total": "3+0x145 4+0x4"},
    "NeoOverloaded": {"neo_copies_dropped_total:overloaded": "0+100x150"},
    "NeoNotScraped": {"up": "1"},
    "NeoSettingsWrong": {"neo_settings_ok": "0+0x150"},
    "NeoStoreFailing": {"neo_store_ok": "0+0x150"},
    "NeoSpoolFilling": {"neo_spool_bytes": "900000000+0x150"},
    "NeoRecordsDropped": {"neo_records_dropped_total:spool_full": "0+40x150"},
    "NeoCopiesDropped": {"neo_copies_dropped_total:in_flight_cap": "0+100x150"},
    "NeoTargetFailing": {"neo_copies_failed_total:refused": "0+245x150"},
    "NeoSandboxUncompared": {"neo_sandbox_uncompared_total:fenced": "0+100x150"},
    "NeoNothingMirrored": {"neo_copies_sent_total": "9+0x150", "neo_copies_failed_total:timeout": "0+0x150"},
}
NO_FAULTS = {
    "all is well": {},
    "the store was away for five minutes": {"neo_store_ok": "1+0x145 0+0x4"},
    "mirroring is off": FAULTS["NeoNothingMirrored"] | {"neo_mirror_percentage": "0+0x150"},
}


def exported():
    """Each series that /metrics serves, as `name` or `name:cause`."""
    families = MetricsServer(MagicMock()).collect()
    return {":".join([sample.name, *sample.labels.values()]) for family in families for sample in family.samples}


def test_the_rules_and_their_tests_name_only_metrics_and_causes_that_exist():
    series = exported() | {"up"}
    assert set(HEALTHY) <= series
    for rule in RULES.values():
        selectors = re.findall(r'\b(neo_\w+|up)\b(?:\{\s*cause(?:=|!~)"([\w|]+)")?', rule["expr"])
        assert selectors
        for name, causes in selectors:
            assert name in {found.partition(":")[0] for found in series}
            assert {f"{name}:{cause}" for cause in causes.split("|") if cause} <= series


def test_copies_that_are_dropped_by_choice_raise_no_alert():
    ignored = re.search(r'cause!~"(.*?)"', RULES["NeoCopiesDropped"]["expr"])[1]
    assert set(ignored.split("|")) == {*BY_CHOICE_CAUSES, "overloaded"}


def test_each_fault_fires_its_alert_and_no_other(tmp_path):
    def series(key):
        name, _, cause = key.partition(":")
        return f'{name}{{job="neo", instance="a"' + (f', cause="{cause}"}}' if cause else "}")

    def case(name, changes):
        firing = [{"labels": f'{{alertname="{name}"}}', "value": 1}] if name in FAULTS else []
        query = 'count by (alertname) (ALERTS{alertstate="firing"})'
        return {
            "name": name,
            "interval": "1m",
            "input_series": [{"series": series(key), "values": values} for key, values in (HEALTHY | changes).items()],
            "promql_expr_test": [{"expr": query, "eval_time": "150m", "exp_samples": firing}],
        }

    assert set(FAULTS) == set(RULES)
    cases = [case(name, changes) for name, changes in (FAULTS | NO_FAULTS).items()]
    (tmp_path / "cases.yml").write_text(
        yaml.safe_dump({"rule_files": [str(FILE)], "evaluation_interval": "10m", "tests": cases})
    )
    output_of(program("promtool"), "check", "rules", FILE)
    output_of(program("promtool"), "test", "rules", tmp_path / "cases.yml")
