import pytest


@pytest.fixture(autouse=True)
def broker(builds, redis_server):
    redis_server.client.flushall()
    builds.prepare(f"""
        import celery, decimal, gc
        url = "redis+socket://{redis_server.path}"
        app = celery.Celery(broker=url, backend=url)
        app.conf.task_routes = {{"invoice": {{"queue": "billing"}}}}
        @app.task(name="invoice", shared=False)
        def invoice(*args, **kwargs):
            pass
    """)
    return redis_server.client


def test_a_task_is_one_call_with_no_traffic_of_the_broker_or_the_backend(builds, broker):
    base = builds.unchanged("""
        ids = [invoice.delay(7, note="é").id, app.send_task("other", [decimal.Decimal("1.5")], countdown=9).id]
        gc.collect()
        ids
    """)
    assert [call["kind"] for call in base.calls] == ["task", "task"]
    assert base.calls[0]["ask"] == {"name": "invoice", "args": [7], "kwargs": {"note": "é"}, "queue": "billing"}
    assert "1.5" in repr(base.calls[1]["ask"]["args"])
    assert (broker.llen("billing"), broker.llen("celery")) == (1, 1)


def test_groups_and_chains(builds, broker):
    base = builds.unchanged("""
        group = celery.group(invoice.s(1), invoice.s(2)).delay()
        (invoice.s(3) | invoice.s()).delay()
        len(group)
    """)
    assert [call["ask"]["args"] for call in base.calls] == [[1], [2], [3]]
    assert broker.llen("billing") == 3


def test_a_changed_task_and_a_further_one_are_not_sent(builds, broker):
    base, new = builds.pair("invoice.delay(7).id", "invoice.apply_async([8], queue='slow').id, app.send_task('new')")
    assert (new.sources, new.problem, new.calls[0]["ask"]["queue"]) == (["similar", "made_up"], None, "slow")
    assert base.result in new.result
    assert (broker.llen("billing"), broker.llen("slow"), broker.llen("celery")) == (1, 0, 0)


def test_arguments_that_cannot_be_sent_fail_in_the_sandbox_too(builds):
    _, new = builds.pair("invoice.delay(7)", "invoice.delay(object())")
    assert new.result.startswith("kombu.exceptions.EncodeError")


def test_a_broker_that_is_down_fails_on_both(builds, closed_port):
    base = builds.unchanged(f"""
        down = celery.Celery(broker="redis://127.0.0.1:{closed_port}", set_as_current=False)
        down.conf.broker_transport_options = dict(max_retries=0)
        down.send_task("invoice", retry=False)
    """)
    assert base.result.startswith("kombu.exceptions.OperationalError")


def test_waiting_for_a_result_is_not_compared(builds):
    base = builds.base.run("invoice.delay(7).get(timeout=0.01, interval=0.01)", [])
    assert (base.result.partition(":")[0], base.problem["cause"]) == ("celery.exceptions.TimeoutError", "unhooked")
