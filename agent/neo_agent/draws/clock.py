"""Gives N+1 each reading that N took of the wall clock. Monotonic clocks, which drive timers, are left alone."""

import ctypes
import datetime as datetime_module
import gc
import sys
from collections.abc import Callable
from time import perf_counter_ns, time_ns
from types import ModuleType
from typing import Any

from neo_agent.draws import builtin, journal
from neo_agent.session import Recording, Replaying, active

# Past this many readings N keeps no more, and N+1 has N's clock only as an offset.
MAX_READINGS = 2000

_session = active.get


def _read(session: Recording | Replaying) -> int:
    """The request's time in nanoseconds."""
    # A log line gets the true time, and takes no reading that the application needs.
    if not session.is_open or sys._getframe(2).f_globals.get("__name__") == "logging":
        return time_ns()
    if isinstance(session, Recording):
        now = time_ns()
        session.state[_read] = readings = session.state.get(_read, 0) + 1
        if readings <= MAX_READINGS:
            journal.keep(session, "clock", now)
        return now
    if _read not in session.state:
        began = session.extras.get("began", time_ns())
        session.state[_read] = began - int(session.began * 1e9)
    offset: int = session.state[_read]
    reading: int | None = journal.take(session, "clock", may_borrow=True)
    if reading is None:
        return perf_counter_ns() + offset
    # N+1 waits for no service, so it runs ahead of N. Its own readings must not fall behind those that it was given.
    session.state[_read] = max(offset, reading - perf_counter_ns())
    return reading


def hook_time(module: ModuleType) -> None:
    real_time, real_time_ns, real_strftime = module.time, module.time_ns, module.strftime
    real_localtime, real_asctime = module.localtime, module.asctime

    def time(_: object, /) -> Any:
        return real_time() if (session := _session()) is None else _read(session) / 1e9

    def time_ns(_: object, /) -> Any:
        return real_time_ns() if (session := _session()) is None else _read(session)

    def strftime(_: object, layout: str, /, *moment: Any) -> Any:
        if moment or (session := _session()) is None:
            return real_strftime(layout, *moment)
        return real_strftime(layout, real_localtime(_read(session) // 10**9))

    def asctime(_: object, /, *moment: Any) -> Any:
        if moment or (session := _session()) is None:
            return real_asctime(*moment)
        return real_asctime(real_localtime(_read(session) // 10**9))

    def with_default_of_now(real: Callable[[Any], Any]) -> Callable[..., Any]:
        def convert(_: object, seconds: float | None = None, /) -> Any:
            if seconds is None and (session := _session()) is not None:
                seconds = _read(session) // 10**9
            return real(seconds)

        return convert

    for function in time, time_ns, strftime, asctime:
        builtin.replace(module, function.__name__, function)
    for name in "localtime", "gmtime", "ctime":
        builtin.replace(module, name, with_default_of_now(getattr(module, name)))
    _hook_datetime()


def _hook_datetime() -> None:
    date, datetime = datetime_module.date, datetime_module.datetime
    real_now, real_utcnow, real_today = vars(datetime)["now"], vars(datetime)["utcnow"], vars(date)["today"]
    from_timestamp, from_utc_timestamp = vars(datetime)["fromtimestamp"], vars(datetime)["utcfromtimestamp"]

    def now(cls: type, /, tz: Any = None) -> Any:
        if (session := _session()) is None:
            return real_now(cls, tz)
        return from_timestamp(cls, _read(session) // 1000 / 1e6, tz)

    def utcnow(cls: type, /) -> Any:
        if (session := _session()) is None:
            return real_utcnow(cls)
        return from_utc_timestamp(cls, _read(session) // 1000 / 1e6)

    def today(cls: Any, /) -> Any:
        if (session := _session()) is None:
            return real_today(cls)
        return cls.fromtimestamp(_read(session) // 1000 / 1e6)

    for kind, method in (datetime, now), (datetime, utcnow), (date, today):
        _set_class_method(kind, method)


def _set_class_method(kind: type, method: Any) -> None:
    """Changes a type that is written in C, in place.

    A subclass under the old name would break `type(value) is datetime`, pickles, and every driver that picks an adapter
    by type. So the method goes into the type's own dictionary, and the interpreter is told, as its C API prescribes.
    """
    method.__module__, method.__qualname__ = kind.__module__, f"{kind.__name__}.{method.__name__}"
    method.__doc__ = getattr(kind, method.__name__).__doc__
    (attributes,) = gc.get_referents(vars(kind))
    attributes[method.__name__] = classmethod(method)
    ctypes.PYFUNCTYPE(None, ctypes.py_object)(("PyType_Modified", ctypes.pythonapi))(kind)
