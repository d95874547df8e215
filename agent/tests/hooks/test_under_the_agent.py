from tests.hooks.servers import api_server, smtp_server
from tests.support.entry import Server, gunicorn, serving


def test_a_cold_sandbox_repeats_a_warm_checkout_and_performs_nothing(entry, redis_server, tls):
    redis_server.client.flushall()
    with api_server(tls.context) as api, api_server() as plain_api, smtp_server(tls.context) as smtp:
        variables = {
            "API": f"https://127.0.0.1:{api.server_port}",
            "PLAIN_API": f"http://127.0.0.1:{plain_api.server_port}",
            "CA": tls.path,
            "REDIS": redis_server.path,
            "SMTP": str(smtp.server_address[1]),
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "*",
        }
        command = gunicorn("with_services:application", "--threads", "2")
        with serving(Server("record", command, **variables), Server("sandbox", command, **variables)) as (base, new):
            assert base.request("/checkout", "POST").status == 200
            pair = entry.mirror(base, new, "/checkout", "POST")
            unhooked = entry.mirror(base, new, "/unhooked")

    assert (pair.response.status, pair.capture["lost"], pair.reply["uncompared"]) == (200, None, None)
    assert pair.reply["body"] == pair.response.body
    assert [call["kind"] for call in pair.reply["calls"]] == ["redis"] * 3 + ["http"] * 3 + ["mail", "task"]
    assert [call["ask"] for call in pair.reply["calls"]] == [call["ask"] for call in pair.capture["calls"]]
    performed = len(api.seen), len(plain_api.seen), len(smtp.mails), redis_server.client.llen("celery")
    assert (performed, redis_server.client.get("orders")) == ((4, 2, 2, 2), b"2")
    detail = f"N+1 tried to connect by TCP to 127.0.0.1:{variables['SMTP']}."
    assert unhooked.reply["uncompared"] == {"cause": "fenced", "detail": detail}
