"""The agent on build N+1. It opens an envelope, and seals what the application did with the request in it."""

import itertools
import os
import traceback
from time import perf_counter
from typing import Any

from neo_agent import __version__, registry
from neo_agent.envelope import CONTENT_TYPE, MAX_PAYLOAD, MAX_SEALED, EnvelopeError, Keys, split
from neo_agent.fence import FENCE_VARIABLE
from neo_agent.session import GRACE_SECONDS, Call, Replaying, describe_bug, process_id
from neo_agent.web.messages import (
    SANDBOX_PATH,
    STATUS_PATH,
    Headers,
    Request,
    Response,
    own_response,
    refusal,
    status_response,
)

MAX_BODY = 4 + 2 * MAX_SEALED

_TOO_LARGE = f"The reply with its calls is larger than {MAX_PAYLOAD >> 20} MB."
_CUT = "A thread or task of the request outlived it by too long, so one build's calls are not all known."
_FORBIDDEN = refusal(403, "sandbox", "This build runs under `neo-agent sandbox`, and takes only Neo's envelopes.")


class Replay:
    """One request's run on N+1. The WSGI or ASGI side calls the application, and writes its response here."""

    def __init__(self, sandbox: "Sandbox", request_id: str, request: dict[str, Any], capture: dict[str, Any]) -> None:
        self._keys = sandbox.keys
        self._id = request_id
        arrival = capture.get("arrival", {})
        headers = [(name, value) for name, value in arrival.get("headers", request["headers"])]
        self.request = Request(request["method"], request["target"], headers, request["body"], arrival)
        self.session = Replaying([Call.from_document(call) for call in capture.get("calls", [])])
        self.session.extras = capture
        if lost := capture.get("lost"):
            self.session.give_up(lost["cause"], lost["detail"])
        self.status: int | None = None
        self.headers: Headers = []
        self.has_begun = False
        self._body = bytearray()
        self._ms = 0.0
        self._deadline: float | None = None
        self._served = next(sandbox.served)

    def write(self, chunk: bytes) -> bool:
        """Adds to the response's body. False once that is too large."""
        if not self.has_begun:
            self.has_begun, self._ms = True, (perf_counter() - self.session.began) * 1000
        if len(self._body) + len(chunk) > MAX_PAYLOAD:
            self.session.give_up("too_large", _TOO_LARGE)
            return False
        self._body += chunk
        return True

    def fail(self, error_page: Response) -> None:
        """Does what a server does with the exception that the application has just raised."""
        traceback.print_exc()
        if not self.has_begun:
            self.status, self.headers = error_page.status, error_page.headers
            self.write(error_page.body)

    def is_over(self) -> bool:
        """Whether the threads and tasks that the request started have ended, or have had their time."""
        self._deadline = self._deadline or perf_counter() + GRACE_SECONDS
        return not self.session.running or perf_counter() > self._deadline

    def seal(self) -> Response:
        session = self.session
        session.close()
        for cause, detail in list(registry.refused.values()):
            session.uncompared = {"cause": cause, "detail": detail}
        if self._lacks_calls():
            session.give_up("unhooked", _CUT)
        has_body = self.request.method != "HEAD" and self.status not in (204, 304)
        reply: dict[str, Any] = {"status": self.status, "ms": self._ms, "process": process_id(), "served": self._served}
        try:
            return self._seal(
                reply,
                headers=self.headers,
                body=self._body if has_body else b"",
                calls=[call.to_document() for call in session.calls],
                diverged=session.diverged,
            )
        except EnvelopeError:
            session.give_up("too_large", _TOO_LARGE)
        except Exception as error:
            session.give_up("agent_error", describe_bug(error))
        return self._seal(reply, headers=[], body=b"", calls=[], diverged=None)

    def _lacks_calls(self) -> bool:
        """Whether a call that only one build made may be one that the other's unfinished work had yet to make."""
        session = self.session
        if session.extras.get("is_cut") and any(call.matched is None for call in session.calls):
            return True
        matched = {call.matched for call in session.calls}
        unused = (call for index, call in enumerate(session.recorded) if index not in matched and not call.is_setup)
        return bool(session.running) and any(unused)

    def _seal(self, reply: dict[str, Any], **more: Any) -> Response:
        sealed = self._keys.seal("reply", self._id, {**reply, **more, "uncompared": self.session.uncompared})
        return own_response(200, "sandbox", CONTENT_TYPE, sealed)


class Sandbox:
    def __init__(self, keys: Keys) -> None:
        self.keys = keys
        self.served = itertools.count()

    def answer(self, method: str, path: str, body: bytes) -> Response | Replay:
        """The agent's own response, or the request that the application is to run."""
        if method in ("GET", "HEAD") and path == STATUS_PATH:
            refused = registry.refusal_details()
            fence = os.environ[FENCE_VARIABLE]
            return status_response("sandbox", version=__version__, fence=fence, key=self.keys.name, refused=refused)
        if method != "POST" or not path.startswith(SANDBOX_PATH):
            return _FORBIDDEN
        request_id = path.removeprefix(SANDBOX_PATH)
        try:
            if len(body) > MAX_BODY:
                raise EnvelopeError("too_large")
            request, capture = split(body)
            opened = self.keys.open("request", request_id, request), self.keys.open("capture", request_id, capture)
            return Replay(self, request_id, *opened)
        except EnvelopeError as error:
            cause = error.cause
        except (AttributeError, KeyError, TypeError, ValueError):
            cause = "malformed"
        return refusal(400, f"sandbox; error={cause}", f"The sandbox cannot open this envelope: {cause}.")
