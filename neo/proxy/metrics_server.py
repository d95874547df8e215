"""Serves `/metrics` and `/healthz`. Any worker answers for all of them, so an answer also shows that a worker runs."""

import asyncio
import contextlib
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from neo.capture import metrics
from neo.http.heads import ProtocolError, ResponseHead, parse_request
from neo.mirroring.runtime import MirrorRuntime

_REQUEST_TIMEOUT_SECONDS = 5


class MetricsServer(Collector):
    def __init__(self, runtime: MirrorRuntime) -> None:
        self._runtime = runtime
        self._registry = CollectorRegistry()
        self._registry.register(self)

    def collect(self) -> Iterator[Metric]:
        runtime = self._runtime
        for metric in metrics.EXPORTED:
            kind = CounterMetricFamily if metric.name.endswith("_total") else GaugeMetricFamily
            family = kind(f"neo_{metric.name}", metric.help, labels=["cause"] if metric.causes[0] else [])
            for cause in metric.causes:
                family.add_metric([cause], runtime.shared.sum(metric, cause))
            yield family
        status = runtime.masking.status
        percentage = policy.percentage if (policy := runtime.capture.policy) and policy.targets else 0
        yield GaugeMetricFamily("neo_mirror_percentage", "The share of eligible requests mirrored now.", percentage)
        yield GaugeMetricFamily(
            "neo_settings_ok", "0 while a setting or a file is wrong.", runtime.settings_error is None
        )
        yield GaugeMetricFamily(
            "neo_store_ok", "0 while uploads fail.", not (status.store_error or status.store_setting_error)
        )
        yield GaugeMetricFamily("neo_spool_bytes", "Bytes that wait on disk for the store.", status.waiting_bytes)

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, asyncio.LimitOverrunError):
            async with asyncio.timeout(_REQUEST_TIMEOUT_SECONDS):
                writer.write(self._reply(await reader.readuntil(b"\r\n\r\n")))

    def _reply(self, raw: bytes) -> bytes:
        try:
            request = parse_request(raw[:-2])
        except ProtocolError:
            return b""
        path = request.path.partition(b"?")[0]
        status, reason, body = 404, b"Not Found", b"ask for /metrics or /healthz\n"
        if path == b"/metrics":
            status, reason, body = 200, b"OK", generate_latest(self._registry)
        elif path == b"/healthz":
            # It is always 200, because a failure of mirroring must not make a load balancer take the host out.
            status, reason, body = 200, b"OK", b"ok\n"
        headers = [
            (b"Content-Type", b"text/plain; version=0.0.4; charset=utf-8"),
            (b"Content-Length", b"%d" % len(body)),
            (b"Connection", b"close"),
        ]
        return ResponseHead(status, reason, headers).to_bytes() + (b"" if request.method == b"HEAD" else body)
