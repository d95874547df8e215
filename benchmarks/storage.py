"""Measures what it costs to store a record, and whether an import's memory depends on its size.

Records have a 5 KB JSON body, drawn from a catalogue of 5,000 items, so they compress better than most traffic. The
spool (journal, sync, sort, compress, upload) is run in turns with a peer, one boto3 `put_object` for each record,
against the same MinIO; the cost is this process's CPU time, and the median of three turns counts. Reading is
`read_segment` over all that the spool stored.

`neo import` then reads 5,000 and 50,000 records from a pipe, and the collector takes 5,000 in batches of 500. Both
mask every record. Their CPU time and peak memory are those of the whole command, its start included.
"""

import json
import os
import random
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import msgspec
import psutil

from neo.record import Record
from neo.storage import Spool, list_segments, open_store, read_segment
from tests.support.processes import NEO, free_port, processes, wait_until
from tests.support.records import a_record, a_response, an_id
from tests.support.s3 import s3_client, start_minio

_RECORDS_SPOOLED = 10_000
_RECORDS_PUT_SINGLY = 300
_WORDS = ["oak", "desk", "lamp", "brass", "arm", "linen", "shade", "ships", "two", "days", "workshop", "walnut"]


def records(count: int, first: int = 0) -> Iterator[Record]:
    rng = random.Random(first)
    items = [
        json.dumps({"sku": rng.randrange(10**6), "title": " ".join(rng.sample(_WORDS, 8)), "price": rng.random() * 99})
        for _ in range(5000)
    ]
    for number in range(first, first + count):
        body = a_response(f"[{', '.join(rng.sample(items, 48))}]", content_type="application/json")
        yield a_record(id=an_id(number * 5), path=f"/items/{number}", response=body, exchange=f"{number:016x}")


def spool_seconds(folder: Path, address: str, batch: list[Record]) -> float:
    started = time.process_time()
    spool = Spool(folder, address, 10**9)
    for added, record in enumerate(batch, 1):
        spool.add(record)
        if added % 2000 == 0:  # Without a pause, this loop would outrun the buffer, as no proxy can.
            wait_until(lambda added=added: spool.counts().spooled > added - 2000)
    if not spool.close(60) or spool.counts().stored != len(batch):
        raise SystemExit(f"the spool did not store every record: {spool.counts()}")
    return (time.process_time() - started) / len(batch)


def measure_store(folder: Path, endpoint: str) -> None:
    client = s3_client(endpoint)
    client.create_bucket(Bucket="neo")
    ours, peers = [], []
    for turn in range(3):
        batch = list(records(_RECORDS_SPOOLED, turn * _RECORDS_SPOOLED))
        ours.append(spool_seconds(folder / "spool", "s3://neo/spooled", batch))
        started = time.process_time()
        for record in batch[:_RECORDS_PUT_SINGLY]:
            client.put_object(Bucket="neo", Key=f"single/{record.id}.json", Body=msgspec.json.encode(record))
        peers.append((time.process_time() - started) / _RECORDS_PUT_SINGLY)
    spool, peer = statistics.median(ours), statistics.median(peers)
    print(
        f"spool to S3: {spool * 1e6:,.0f} µs a record; an object each: {peer * 1e6:,.0f} µs ({peer / spool:.0f} times)"
    )

    store = open_store("s3://neo/spooled")
    segments = list_segments(store)
    started = time.process_time()
    count = sum(1 for segment in segments for _ in read_segment(store, segment))
    seconds = time.process_time() - started
    size, raw = sum(segment.size for segment in segments) / count, len(msgspec.json.encode(batch[0]))
    print(f"stored: {count:,} records in {len(segments)} objects, {size:,.0f} bytes each ({raw:,} uncompressed)")
    print(f"reading from S3: {seconds / count * 1e6:,.0f} µs a record")


def lines(count: int) -> Iterator[bytes]:
    return (msgspec.json.encode(record) + b"\n" for record in records(count))


def peak_megabytes(pid: int) -> float:
    """Unlike `ru_maxrss`, this leaves out what the process was before it started the command."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def measure_import(folder: Path, count: int) -> None:
    command = [*NEO, "import", "-", str(folder / f"import-{count}")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        with process.stdin:
            process.stdin.writelines(lines(count))
            peak = peak_megabytes(process.pid)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("the import failed")
    rate = count / (usage.ru_utime + usage.ru_stime)
    print(f"import of {count:,}: {rate:,.0f} records a CPU second, at most {peak:.0f} MB while reading")


def main() -> None:
    port, collector_port = free_port(), free_port()
    for name in [name for name in os.environ if name.startswith(("AWS_", "MIRROR_"))]:
        del os.environ[name]
    os.environ.update(
        AWS_ACCESS_KEY_ID="benchmark-key",
        AWS_SECRET_ACCESS_KEY="benchmark-secret",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{port}",
        AWS_EC2_METADATA_DISABLED="true",
        MIRROR_SECRET="benchmark",
    )
    with tempfile.TemporaryDirectory() as name, processes() as start:
        folder = Path(name)
        start_minio(start, folder / "minio", port)
        measure_store(folder, os.environ["AWS_ENDPOINT_URL"])
        for count in (5000, 50_000):
            measure_import(folder, count)

        collector = start([*NEO, "collector", "s3://neo/collected", "--listen", f":{collector_port}"], collector_port)
        remaining = lines(5000)
        while batch := b"".join(islice(remaining, 500)):
            urllib.request.urlopen(f"http://127.0.0.1:{collector_port}/BASE", batch, timeout=60).close()
        rate = 5000 / sum(psutil.Process(collector.pid).cpu_times()[:2])
        print(f"collector to S3: {rate:,.0f} records a CPU second, at most {peak_megabytes(collector.pid):.0f} MB")


if __name__ == "__main__":
    main()
