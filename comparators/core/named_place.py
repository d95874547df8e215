"""A place while it is being compared, and the masked and truncated place that a difference then gets."""

from bisect import bisect
from collections.abc import Callable

from neo.comparators.core.truncate import truncate
from neo.mask_token import tokens_to_placeholders
from neo.place import Place, Step, format_steps

MAX_PATH_CHARS = 400
MAX_LABEL_CHARS = 120

Hide = Callable[[str], str]
"""Hides the words that the other side of the pair has masked."""


class NamedPlace(Place, frozen=True):
    """A place with what the collector needs to know about it. Its steps still hold captured text as it is."""

    name: str = ""
    """What the value is called, for the noise rules."""
    find_label: Callable[[], str] | None = None
    """Finds an element's label. It is called only for the differences that are reported."""
    alias_steps: tuple[Step, ...] = ()
    """The steps of `Difference.alias`, if a member on the way was once taken for a map's key."""
    media_type: str = ""
    """The type of the text at this place, where a script or a part of a multipart body declares one."""

    def child(self, step: Step, exact_step: Step | None = None, name: str | None = None) -> "NamedPlace":
        """Return the place one step further. Without a name of its own, it keeps the name of this place."""
        exact_steps = (*(self.exact_steps or self.steps), exact_step or step)
        alias_steps = (*self.alias_steps, step) if self.alias_steps else ()
        name = self.name if name is None else name
        return NamedPlace((*self.steps, step), exact_steps, "", name, self.find_label, alias_steps)

    def join(self, inner: "NamedPlace") -> "NamedPlace":
        """Return the whole place of `inner`, whose steps begin in the value at this place."""
        exact_steps = (*(self.exact_steps or self.steps), *(inner.exact_steps or inner.steps))
        return NamedPlace((*self.steps, *inner.steps), exact_steps, "", inner.name, inner.find_label)


def place_at(*steps: Step, name: str = "") -> NamedPlace:
    return NamedPlace(steps, name=name)


def safe_text(text: str, hide: Hide = str, limit: int = MAX_PATH_CHARS) -> str:
    """Return a path or a label as it may be shown: without masked words or tokens, and truncated."""
    return truncate(tokens_to_placeholders(hide(text)), limit)


def safe_steps(steps: tuple[Step, ...], hide: Hide) -> tuple[Step, ...]:
    """Do to steps what `safe_text` does to their path. A `truncated` step holds the text of the step that was cut."""

    def safe(text: str) -> str:
        return tokens_to_placeholders(hide(text)).encode(errors="backslashreplace").decode()

    steps = tuple(Step(step.kind, safe(step.name), safe(step.tag), tuple(map(safe, step.names))) for step in steps)
    if len(path := format_steps(steps)) <= MAX_PATH_CHARS:
        return steps
    path = truncate(path, MAX_PATH_CHARS)
    whole = bisect(range(1, len(steps)), len(path) - 1, key=lambda count: len(format_steps(steps[:count])))
    return (*steps[:whole], Step("truncated", path.removeprefix(format_steps(steps[:whole]))))
