import json

import pytest
from aiohttp import web


@pytest.mark.parametrize(
    "answer",
    [
        lambda id: web.json_response({"sessionId": id, "status": 0, "value": {"browserName": "chrome"}}),
        lambda id: web.Response(status=303, headers={"Location": f"http://10.0.0.9/wd/hub/session/{id}"}),
    ],
    ids=["reply", "redirect"],
)
def test_json_wire_sessions_work(router, hub, answer):
    hub.answer = answer
    reply = router.new_session({"desiredCapabilities": {"browserName": "chrome", "version": ""}}).json
    (own_id,) = hub.sessions
    assert (reply["sessionId"], reply["status"]) == (hub.id + own_id, 0)

    command = b'{"sessionId":"%s","n":1e400}' % reply["sessionId"].encode()
    assert router.call("POST", f"/wd/hub/session/{reply['sessionId']}/echo", command).body == command
    assert hub.received[-1].body == b'{"sessionId":"%s","n":1e400}' % own_id.encode()


def test_a_json_wire_failure_is_no_session_even_with_http_200(router, hub):
    hub.answer = lambda id: web.json_response({"sessionId": id, "status": 33, "value": {"message": "no display"}})
    reply = router.new_session({"desiredCapabilities": {"browserName": "chrome"}})
    assert (reply.status, reply.json["status"]) == (500, 33)
    assert "no display" in reply.value["message"]


@pytest.mark.parametrize("text", ["<html>", "[]", '{"value": {"sessionId": "../x"}}', '{"value": {"sessionId": 7}}'])
def test_a_reply_without_a_usable_id_is_a_failed_attempt(router, hub, text):
    hub.answer = lambda _: web.Response(text=text)
    assert "no usable session id" in router.request_session().value["message"]
    assert router.running() == 0


def test_sockets_lead_through_the_address_that_the_client_used(router):
    body = json.dumps({"capabilities": {"firstMatch": [{"browserName": "chrome"}]}})
    value = router.new_session(body, headers={"Host": "grid.test", "X-Forwarded-Proto": "https"}).value
    assert value["capabilities"]["webSocketUrl"] == f"wss://grid.test/session/{value['sessionId']}/se/bidi"
