"""Keeps Django's process-wide caches of content types and sites from making a warm build differ from a cold one.

N hides the queries that fill them, and sends their content with each capture. N+1 fills its own from that.
"""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

from neo_agent.session import Recording, current, using

_CONTENT_TYPE_LOOKUPS = ("get_by_natural_key", "get_for_id", "get_for_model", "get_for_models")


def hook_content_types(module: Any) -> None:
    def content() -> list[Any]:
        caches = module.ContentType.objects._cache.copy().items()
        return [
            [database, key, each.app_label, each.model]
            for database, cache in caches
            for key, each in cache.copy().items()
            if isinstance(key, int)
        ]

    def fill(rows: Iterable[Any]) -> None:
        manager = module.ContentType.objects
        for database, *row in rows:
            if row[0] not in manager._cache.get(database, ()):
                manager._add_to_cache(database, module.ContentType.from_db(database, ["id", "app_label", "model"], row))

    _carry("content_types", module.ContentTypeManager, _CONTENT_TYPE_LOOKUPS, content, fill)


def hook_sites(module: Any) -> None:
    def content() -> list[Any]:
        return [
            [key, site._state.db, site.id, site.domain, site.name] for key, site in module.SITE_CACHE.copy().items()
        ]

    def fill(rows: Iterable[Any]) -> None:
        for key, database, *row in rows:
            module.SITE_CACHE[key] = module.Site.from_db(database, ["id", "domain", "name"], row)

    _carry("sites", module.SiteManager, ["get_current"], content, fill)


def _carry(
    name: str,
    manager: type,
    lookups: Iterable[str],
    content: Callable[[], list[Any]],
    fill: Callable[[Iterable[Any]], None],
) -> None:
    # N+1 may look up what N did not, so each capture has the whole cache.
    Recording.always[name] = content

    def hooked(lookup: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(lookup)
        def look_up(*arguments: Any, **options: Any) -> Any:
            if (session := current()) is None:
                return lookup(*arguments, **options)
            if isinstance(session, Recording):
                with using(None):
                    return lookup(*arguments, **options)
            with session.lock, session.guard:
                fill(session.extras.pop(name, ()))
            return lookup(*arguments, **options)

        return look_up

    for method in lookups:
        setattr(manager, method, hooked(getattr(manager, method)))
