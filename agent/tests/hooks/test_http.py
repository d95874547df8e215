import gzip
import re

import pytest

from tests.hooks.servers import api_server


@pytest.fixture(scope="module")
def server(builds, tls, closed_port):
    with api_server(tls.context) as server:
        builds.prepare(f"""
            import asyncio, io, ssl, httpx, requests, urllib3
            url, down = "https://127.0.0.1:{server.server_port}", "https://127.0.0.1:{closed_port}"
            ca = {tls.path!r}
            trusted = ssl.create_default_context(cafile=ca)
            def with_requests():
                session = requests.Session()
                session.verify, session.trust_env = ca, False
                return session
            def with_httpx():
                return httpx.Client(verify=trusted, follow_redirects=True)
        """)
        yield server


@pytest.fixture(autouse=True)
def seen(server):
    server.seen = []
    return server.seen


@pytest.fixture(params=["requests", "httpx"])
def client(request, builds, server):
    builds.prepare(f"c = with_{request.param}()")
    return request.param


def test_redirects_cookies_compression_and_all_framings(builds, client, seen):
    base = builds.unchanged("""
        me = c.get(url + "/login")
        [me.text, len(me.history), dict(c.cookies), c.get(url + "/chunks").text, c.get(url + "/until-closed").text,
         c.head(url + "/a").status_code, c.post(url + "/charges?a=b", json={"amount": 5}).text, dict(me.headers)]
    """)
    assert base.result.startswith("['user=7', 1, {'user': '7'}, 'one\\ntwo\\n', 'all of it', 200, 'call 6'")
    assert gzip.decompress(base.calls[1]["answer"]["body"]) == b"user=7"
    assert base.calls[2]["answer"]["body"] == b"one\ntwo\n"
    charge = base.calls[-1]
    assert (charge["is_write"], charge["ask"]["method"], charge["ask"]["body"]) == (True, "POST", seen[-1][2])
    assert re.fullmatch(r"https://127.0.0.1:\d+/charges\?a=b", charge["ask"]["url"])
    assert len(seen) == 6


@pytest.mark.parametrize(
    "call",
    [
        "c.get(down)",
        "c.post(down, data={'a': 'b'})",
        "c.get(url + '/cut-chunks')",
        "c.get(url + '/silent', timeout=(60, 0.02))",
        "c.get(url + '/a', headers={'X': 'a\\nb'})",
    ],
)
def test_errors_are_raised_again_as_the_same_types(builds, client, call):
    base, new = builds.pair(call)
    assert base.result.startswith(client)
    assert without_addresses(new.result) == without_addresses(base.result)
    assert (new.sources, new.problem) == (["same"] * len(base.calls), None)


def without_addresses(text):
    return re.sub(r"0x\w+", "", text)


def test_an_untrusted_certificate_is_refused_on_both(builds):
    base, new = builds.pair("requests.get(url)")
    assert base.result.startswith("requests.exceptions.SSLError")
    assert new.result == base.result


def test_urllib3_retries_streams_and_sends_files(builds, seen):
    base = builds.unchanged("""
        pool = urllib3.PoolManager(ca_certs=ca, retries=urllib3.Retry(2, status_forcelist=[503]))
        found = [pool.request("GET", url + "/flaky").status]
        found += pool.request("GET", url + "/chunks", preload_content=False).stream(None)
        found += io.BufferedReader(pool.request("GET", url + "/a", preload_content=False)).read(4),
        file, length = io.BytesIO(b"f" * 70_000), {"Content-Length": "70000"}
        found += pool.request("PUT", url + "/file", body=file, headers=length).data,
        found += pool.urlopen("PUT", url + "/pieces", body=iter([b"a\\r\\n", b"b"]), chunked=True).data,
        found
    """)
    assert base.result == "[200, b'one\\n', b'two\\n', b'call', b'call 5', b'call 6']"
    assert [call["ask"]["body"] for call in base.calls[-2:]] == [b"f" * 70_000, b"a\r\nb"]
    assert [body for _, _, body in seen[-2:]] == [b"f" * 70_000, b"a\r\nb"]


def test_httpx_async_streams_and_concurrent_calls(builds, seen):
    base, new = builds.pair("""
        async def pieces():
            yield b"a"
            yield b"b"
        async with httpx.AsyncClient(verify=trusted) as a:
            async with a.stream("POST", url + "/chunks", content=pieces()) as response:
                found = [await response.aread()]
            found += [each.text for each in await asyncio.gather(*(a.get(f"{url}/a?{n}") for n in range(3)))]
        found
    """)
    assert (new.result, new.sources) == (base.result, ["same"] * 4)
    assert base.calls[0]["ask"]["body"] == new.calls[0]["ask"]["body"] == seen[0][2] == b"ab"


def test_a_body_that_stalls_or_is_cut_fails_where_it_did(builds):
    stalled = builds.unchanged("""
        response = with_requests().get(url + "/stalled", stream=True)
        found = [response.raw.read(4)]
        if hasattr(response.raw._connection.sock, "gettimeout"):
            response.raw._connection.sock.settimeout(0.01)
        try:
            response.raw.read(4)
        except urllib3.exceptions.ReadTimeoutError:
            found.append("late")
        found
    """)
    assert stalled.result == "[b'half', 'late']"
    cut = builds.unchanged("urllib3.PoolManager(ca_certs=ca, retries=False).request('GET', url + '/cut')")
    assert cut.result.startswith("urllib3.exceptions.ProtocolError")


def test_reading_further_than_n_did_leaves_the_pair_uncompared(builds):
    _, new = builds.pair("with_requests().get(url + '/a', stream=True).close()", "with_requests().get(url + '/a')")
    assert new.problem == {"cause": "unhooked", "detail": "N+1 read further into an HTTP response than N did."}


def test_a_large_response_costs_only_the_pair(builds, client):
    base = builds.base.run("len(c.get(url + '/large').content)", [])
    assert (base.result, base.problem["cause"], base.calls) == ("9000000", "too_large", [])


@pytest.mark.parametrize(
    ("changed", "result", "source"),
    [
        ("c.post(url + '/v1/orders/7', json=5200)", "'call 2'", "similar"),
        ("c.post(url + '/v1/orders/8', json=5242)", "'call 2'", "similar"),
        ("c.post(url + '/v2/orders/7', json=5242)", "neo_agent.hooks.calls.Unanswered", "none"),
        ("c.get(url + '/items/1?fields=all')", "'call 1'", "similar"),
        ("c.get(url + '/items/2')", "neo_agent.hooks.calls.Unanswered", "none"),
    ],
)
def test_a_changed_call_is_answered_by_its_endpoint_and_never_made(builds, client, seen, changed, result, source):
    _, new = builds.pair("c.get(url + '/items/1'), c.post(url + '/v1/orders/7', json=5242)", changed + ".text")
    assert (new.result.partition(":")[0], new.sources, new.problem, len(seen)) == (result, [source], None, 2)


def test_boto3(builds, seen):
    builds.prepare("""
        import boto3
        s3 = boto3.client(
            "s3", "us-east-1", endpoint_url=url, verify=ca, aws_access_key_id="test", aws_secret_access_key="test"
        )
        def code_of(function, **options):
            try:
                function(Bucket="bucket", **options)
            except s3.exceptions.ClientError as error:
                return error.response["Error"]["Code"]
    """)
    base = builds.unchanged("""
        [code_of(s3.put_object, Key="a", Body=io.BytesIO(b"invoice")),
         s3.get_object(Bucket="bucket", Key="a")["Body"].read(),
         code_of(s3.get_object, Key="missing"), code_of(s3.put_object, Key="forbidden", Body=io.BytesIO(b"invoice"))]
    """)
    assert base.result == "[None, b'call 2', 'NoSuchKey', 'AccessDenied']"
    assert base.calls[0]["ask"]["body"] == seen[0][2]
    assert b"invoice" in seen[0][2]
    assert len(seen) == 3
