"""Gives N+1 the random values that N drew. A draw that N did not make gets a fresh one from the real source."""

import os
from collections.abc import Callable
from functools import wraps
from types import ModuleType
from typing import Any

import neo_agent
from neo_agent.draws import builtin, journal
from neo_agent.session import Recording, Replaying, active, using

_session = active.get


def _draw(
    session: Recording | Replaying,
    kind: str,
    fresh: Any,
    encode: Callable[[Any], journal.Value],
    decode: Callable[[Any], Any],
) -> Any:
    """Both builds draw `fresh` first, so that bad arguments raise and a seeded generator advances as ever."""
    if not session.is_open:
        return fresh
    if isinstance(session, Recording):
        journal.keep(session, kind, encode(fresh))
        return fresh
    recorded = journal.take(session, kind)
    return fresh if recorded is None else decode(recorded)


def hook_os(module: ModuleType) -> None:
    """`secrets`, `uuid.uuid4` and `random.SystemRandom` all end here."""
    real_urandom = module.urandom

    def urandom(_: object, size: int, /) -> Any:
        if (session := _session()) is None:
            return real_urandom(size)
        return _draw(session, f"urandom {size}", real_urandom(size), bytes.hex, bytes.fromhex)

    builtin.replace(module, "urandom", urandom)


def hook_random(module: Any) -> None:
    """All functions of `random` are methods of one shared generator, and all of those end in two."""
    shared = module._inst
    real_random, real_getrandbits, real_gauss = shared.random, shared.getrandbits, shared.gauss
    real_seed = module.Random.seed

    def random(_: object, /) -> Any:
        if (session := _session()) is None:
            return real_random()
        return _draw(session, "random", real_random(), float, float)

    def getrandbits(_: object, count: int, /) -> Any:
        if (session := _session()) is None:
            return real_getrandbits(count)
        return _draw(session, f"bits {count}", real_getrandbits(count), hex, lambda text: int(text, 16))

    def gauss(_: object, /, mu: float = 0.0, sigma: float = 1.0) -> Any:
        if (session := _session()) is None:
            return real_gauss(mu, sigma)
        # It makes two values at a time, and keeps the second for its next caller, which may be another request.
        with using(None):
            fresh = real_gauss(0.0, 1.0)
        return mu + _draw(session, "gauss", fresh, float, float) * sigma

    @wraps(real_seed)
    def seed(self: Any, a: Any = None, version: int = 2) -> Any:
        # Without a seed, a new generator reads the system's randomness in C.
        return real_seed(self, int.from_bytes(os.urandom(32)) if a is None and _session() else a, version)

    for function in random, getrandbits, gauss:
        builtin.replace(module, function.__name__, function)
    shared.random, shared.getrandbits = module.random, module.getrandbits
    module.Random.seed = seed
    module._urandom = os.urandom


def hook_uuid(module: Any) -> None:
    """These hold the host's address, or a counter of the process."""
    if neo_agent.sandboxed:
        # libuuid asks a daemon, and getnode() runs `ip`. The fence would refuse both, and leave the pair uncompared.
        module._generate_time_safe, module._node = None, module._random_getnode()

    def replayed(real: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(real)
        def make(*arguments: Any, **options: Any) -> Any:
            if (session := _session()) is None:
                return real(*arguments, **options)
            with using(None):
                fresh = real(*arguments, **options)
            return _draw(session, real.__name__, fresh, str, module.UUID)

        return make

    for name in {"uuid1", "uuid6", "uuid7"} & vars(module).keys():
        setattr(module, name, replayed(getattr(module, name)))


def hook_django(module: Any) -> None:
    """Django draws a token letter by letter, on most pages. As one draw it costs a sampled request far less."""
    real = module.get_random_string

    @wraps(real)
    def get_random_string(length: int, allowed_chars: Any = module.RANDOM_STRING_CHARS) -> Any:
        if (session := _session()) is None:
            return real(length, allowed_chars)
        with using(None):
            fresh = real(length, allowed_chars)
        return _draw(session, f"string {length} {allowed_chars}", fresh, str, str)

    module.get_random_string = get_random_string
