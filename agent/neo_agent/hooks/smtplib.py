"""smtplib. One call is one `sendmail`, which `send_message` uses too. On N+1 a stand-in server does the rest."""

import io
import re
from collections.abc import Hashable
from types import ModuleType
from typing import Any

import neo_agent
from neo_agent.hooks.calls import (
    Function,
    give_up,
    outcome_of,
    raise_recorded_error,
    recording_setup,
    replace,
    replay_setup,
)
from neo_agent.hooks.values import decode, encode
from neo_agent.session import Call, Recording, Replaying, current, using

_UNSTEADY_HEADERS = re.compile(rb"^(?>Message-ID|Date):.*\n(?>[ \t].*\n)*", re.IGNORECASE | re.MULTILINE)
_BY_HAND = "A mail was sent with SMTP.data(), and only sendmail() and send_message() are hooked."
_REPLIES = {
    b"EHLO": b"250-sandbox\r\n250-STARTTLS\r\n250-SMTPUTF8\r\n250-8BITMIME\r\n250 AUTH PLAIN LOGIN XOAUTH2\r\n",
    b"AUTH": b"235 Accepted\r\n",
    b"QUIT": b"221 Bye\r\n",
}


def install(smtplib: ModuleType) -> None:
    if neo_agent.sandboxed:
        for client in smtplib.SMTP, smtplib.SMTP_SSL:
            client._get_socket = lambda *_: _StandInServer()
        smtplib.SMTP.starttls = lambda *_, **__: (220, b"Ready")
        replace(smtplib.SMTP, "__init__", _without_lookup)
    for step in "connect", "starttls", "login":
        replace(smtplib.SMTP, step, _setup(step))
    replace(smtplib.SMTP, "sendmail", _sendmail)
    replace(smtplib.SMTP, "data", _data)


class _StandInServer(io.BytesIO):
    """Both the socket and the file that smtplib reads from it."""

    def __init__(self) -> None:
        super().__init__(b"220 sandbox\r\n")

    def makefile(self, mode: str) -> "_StandInServer":
        return self

    def sendall(self, command: bytes) -> None:
        super().__init__(_REPLIES.get(command[:4].upper(), b"250 OK\r\n"))


def _without_lookup(original: Function) -> Function:
    def init(
        client: Any, host: str = "", port: int = 0, local_hostname: Any = None, *rest: Any, **options: Any
    ) -> None:
        original(client, host, port, local_hostname or "localhost", *rest, **options)

    return init


def _setup(step: str) -> Function:
    def wrap(original: Function) -> Function:
        def take_step(*arguments: Any, **options: Any) -> Any:
            session = current()
            if isinstance(session, Recording):
                with recording_setup(session, "mail", step):
                    return original(*arguments, **options)
            if session:
                replay_setup(session, "mail", step)
            return original(*arguments, **options)

        return take_step

    return wrap


def _sendmail(original: Function) -> Function:
    def sendmail(client: Any, from_addr: Any, to_addrs: Any, msg: Any, *rest: Any, **options: Any) -> Any:
        session = current()
        if neo_agent.sandboxed:
            client.ehlo_or_helo_if_needed()  # This raises if the client is not connected.
            call = _describe(from_addr, to_addrs, msg)
            return _replay(session, call) if isinstance(session, Replaying) else {}
        if not isinstance(session, Recording):
            return original(client, from_addr, to_addrs, msg, *rest, **options)
        call = Call("mail", {})
        with session.guard:
            session.add(call := _describe(from_addr, to_addrs, msg), size=len(msg))
        with outcome_of(session, call), using(None):
            refused = original(client, from_addr, to_addrs, msg, *rest, **options)
        with session.guard:
            call.answer = {"refused": encode(refused)}
        return refused

    return sendmail


def _describe(sender: object, recipients: Any, message: str | bytes) -> Call:
    # sendmail() takes the length of its recipients, so they are no iterator that this could use up.
    names = [recipients] if isinstance(recipients, str) else [str(each) for each in recipients]
    content = re.sub(r"\r\n|\r|\n", "\r\n", message).encode("ascii") if isinstance(message, str) else bytes(message)
    return Call("mail", {"sender": str(sender), "recipients": names, "message": content}, is_write=True)


def _replay(session: Replaying, call: Call) -> Any:
    if (recorded := session.match(call, _mail, _recipients)) is None:
        call.source = "made_up"
        return {}
    raise_recorded_error(call, recorded)
    return decode(recorded.answer["refused"]) if recorded.answer else {}


def _mail(call: Call) -> Hashable:
    if call.is_setup:
        return None
    head, gap, body = call.ask["message"].partition(b"\r\n\r\n")
    return call.ask["sender"], _recipients(call), _UNSTEADY_HEADERS.sub(b"", head + gap), body


def _recipients(call: Call) -> Hashable:
    return None if call.is_setup else frozenset(call.ask["recipients"])


def _data(original: Function) -> Function:
    def data(client: Any, msg: Any) -> Any:
        session = current()
        if isinstance(session, Replaying):
            give_up(session, _BY_HAND)
        if session:
            session.lose("unhooked", _BY_HAND)
        return original(client, msg)

    return data
