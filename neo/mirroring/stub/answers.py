"""Finds the answer to a copy's call on the board, and waits for it while N may still get it."""

import asyncio
import time
from typing import NamedTuple

import msgspec

from neo.files import MEGABYTE
from neo.http.body_buffer import MemoryBudget
from neo.http.heads import SAFE_METHODS, RequestHead, ResponseHead
from neo.http.tag import Tag
from neo.mirror_id import made_at
from neo.mirroring.stub.board import Board
from neo.mirroring.stub.calls import Answer, Call, find_closest, find_equal
from neo.mirroring.stub.keeper import CallKeeper

SECONDS_FOR_CALL = 3
"""N has this long to make a matching call."""
SECONDS_FOR_ANSWER = 30
_SECONDS_FOR_EQUAL_CALL = 0.1
"""Before a call that is only similar is used, N has this long to make an equal one."""
_SECONDS_BETWEEN_LOOKS = 0.005
_MAX_SECONDS_BETWEEN_LOOKS = 0.05
_MEMORY_FOR_ARRIVING_REPLIES = 32 * MEGABYTE

REFUSALS = {
    "no_match": "build N made no call that matches this one",
    "lost": "what build N got for this call was not kept: it was too large, too slow or too long ago",
    "untagged": "the call has no mirror tag: the caller must pass RequestMirrorId and RequestMirrorSide on",
    "forged_tag": "the call's mirror tag is invalid: check MIRROR_SECRET and the clocks",
    "wrong_side": "the call is build N's: point N at the recorder's --listen address",
    "off": "the recorder is switched off, or its settings are wrong",
    "addon_error": "a bug in Neo: see the recorder's log",
}


class Outcome(NamedTuple):
    cause: str
    """`answered`, or a name in `REFUSALS`."""
    answer: Answer


class _Claim(msgspec.Struct, array_like=True):
    """A side has used this call of N. With no id, the side has waited for one in vain."""

    call_id: str = ""
    is_equal: bool = False


_decode_call = msgspec.msgpack.Decoder(Call).decode
_decode_answer = msgspec.msgpack.Decoder(Answer).decode
_decode_claim = msgspec.msgpack.Decoder(_Claim).decode


def refusal(cause: str, method: bytes) -> Outcome:
    error = {"type": f"neo_stub_{cause}", "message": f"Neo's stub did not pass this call on: {REFUSALS[cause]}."}
    body = msgspec.json.encode({"error": error})
    headers = [(b"Content-Type", b"application/json"), (b"Content-Length", b"%d" % len(body))]
    wire = ResponseHead(502, b"Bad Gateway", headers).to_bytes() + (b"" if method == b"HEAD" else body)
    return Outcome(cause, Answer(time.time(), wire))


class Stub:
    """One worker's view of the board."""

    def __init__(self, board: Board, worker: int) -> None:
        self._board = board
        self.ring = board.rings[worker]
        self._budget = MemoryBudget(_MEMORY_FOR_ARRIVING_REPLIES)

    def keep(self, mirror_id: str, head: RequestHead) -> CallKeeper:
        return CallKeeper(self.ring, self._budget, mirror_id, head)

    async def answer(self, tag: Tag, call: Call) -> Outcome:
        """The answer takes as long as N's did, so that the builds' times can still be compared."""
        match = await self._wait_for_match(tag, call)
        if match is None:
            return refusal("lost" if made_at(tag.id) <= self._board.complete_since else "no_match", call.method)
        while not (answer := self._answer_to(match)) and time.time() < call.made_at + SECONDS_FOR_ANSWER:
            await _pause(call)
        if not (answer and (answer.wire or answer.failure)):
            return refusal("lost", call.method)
        await asyncio.sleep(call.made_at + min(answer.ended_at - match.made_at, SECONDS_FOR_ANSWER) - time.time())
        return Outcome("answered", answer)

    async def _wait_for_match(self, tag: Tag, call: Call) -> Call | None:
        name = f"{tag.id} {tag.side}"
        while (waited := time.time() - call.made_at) < SECONDS_FOR_ANSWER:
            with self._board.try_lock() as is_locked:
                claims = list(map(_decode_claim, self._board.read(name)))
                match, is_sure = self._choose(tag.id, call, claims)
                # N is waited for only once, or a build that makes many new calls would time out.
                is_over = waited >= SECONDS_FOR_CALL or (match is None and _Claim() in claims)
                if is_locked and (is_sure or is_over):
                    claim = _Claim(match.id, match.digest == call.digest) if match else _Claim()
                    self.ring.post(name, msgspec.msgpack.encode(claim))
                    return match
            await _pause(call)
        return None

    def _choose(self, mirror_id: str, call: Call, claims: list[_Claim]) -> tuple[Call | None, bool]:
        """Return the best match so far, and whether a better one is no longer expected."""
        calls = sorted(map(_decode_call, self._board.read(mirror_id)), key=lambda one: one.made_at)
        used, used_up = {one.call_id for one in claims}, {one.call_id for one in claims if one.is_equal}
        if equal := find_equal(call, [one for one in calls if one.id not in used_up]):
            return equal, True
        # A read may be made again. A second charge must get an error.
        if call.method in SAFE_METHODS and (repeated := find_equal(call, calls[::-1])):
            return repeated, time.time() >= call.made_at + _SECONDS_FOR_EQUAL_CALL
        closest = find_closest(call, [one for one in calls if one.id not in used])
        answer = closest and self._answer_to(closest)
        return closest, bool(answer and time.time() >= answer.ended_at + _SECONDS_FOR_EQUAL_CALL)

    def _answer_to(self, call: Call) -> Answer | None:
        return next(map(_decode_answer, self._board.read(call.id)), None)


async def _pause(call: Call) -> None:
    """The longer a call has waited, the less often it looks, so that many waiting calls cost the worker little."""
    waited = time.time() - call.made_at
    await asyncio.sleep(min(max(waited / 20, _SECONDS_BETWEEN_LOOKS), _MAX_SECONDS_BETWEEN_LOOKS))
