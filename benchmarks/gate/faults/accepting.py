"""Faults that hide behind an accept rule. An earlier run shows only the intended change, and all of it is accepted.

Each handler makes the intended change where `is_new` holds, and adds the fault where `broken` holds. The later run has
other request numbers, so a rule for a pattern must also hold for values that it has not seen.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from benchmarks.gate.traffic import Context, minutes_ago
from benchmarks.gate.trial import Fault, Trial
from benchmarks.gate.workspace import Verdict
from tests.support.records import a_response

_PAIRS = 10
_PARTS = ("header", "nav", "main", "aside", "footer", "article", "form", "section")
T = TypeVar("T")


def _after_accepting(body: Callable[[Context], Any], header: Callable[[Context], str] = lambda _: "private") -> Fault:
    def fault(trial: Trial) -> Verdict:
        requests = [
            (
                f"/orders/{number}",
                lambda context: a_response(body(context), headers=[("Cache-Control", header(context))]),
            )
            for number in range(_PAIRS)
        ]
        trial.accept_earlier(replace(trial.traffic, start=minutes_ago(200), broken=False).pairs(requests))
        return trial.judge(trial.traffic.pairs(requests, first_number=_PAIRS))

    return fault


def _pick(context: Context, old: T, intended: T, wrong: T) -> T:
    return wrong if context.broken else intended if context.is_new else old


def _page(content: str) -> str:
    return f"<html><body>{content}</body></html>"


def _amounts(context: Context, wrong: dict[str, int]) -> dict[str, Any]:
    amounts = dict.fromkeys(("subtotal", "tax", "shipping", "discount", "total"), 5)
    amounts |= _pick(context, {}, {"tax": 6}, {"tax": 6} | wrong)
    return {name: {"amount": amount, "currency": "EUR"} for name, amount in amounts.items()}


def _redesign(context: Context, wrong_end: str = "<span>Beta</span>", wrong_class: str = "b") -> str:
    style = _pick(context, "a", "b", wrong_class)
    parts = "".join(
        f'<{tag} class="{style if tag == "form" else "ab"[context.is_new]}">{tag}</{tag}>' for tag in _PARTS
    )
    return _page(parts + _pick(context, "", "<span>Beta</span>", wrong_end))


def _table(context: Context, wrong: tuple[str, str]) -> str:
    items, total = _pick(context, ("3", "£9.50"), ("2", "£9.50"), wrong)
    return _page(f"<table><tr><th>Items</th><th>Total</th></tr><tr><td>{items}</td><td>{total}</td></tr></table>")


def _definitions(context: Context) -> str:
    delivery, returns = _pick(context, ("3 days", "3 days"), ("2 days", "3 days"), ("2 days", "2 days"))
    return _page(f"<dl><dt>Delivery</dt><dd>{delivery}</dd><dt>Returns</dt><dd>{returns}</dd></dl>")


def _price(context: Context) -> float:
    return 10.25 + 3 * context.number


def _in_cents(context: Context, wrong: float) -> dict[str, float]:
    return {"price": _pick(context, _price(context), round(_price(context) * 100), wrong)}


def _due_date(context: Context) -> dict[str, str]:
    day = 13 + context.number % 15
    return {"due": _pick(context, f"2024-03-{day}", f"{day}/03/2024", f"{day}/04/2024")}


def _no_pattern(context: Context) -> dict[str, int]:
    old, intended = ((17, 40), (23, 19), (88, 131), (5, 71), (64, 2))[context.number % 5]
    return {"rank": _pick(context, old, intended, intended + 1000)}


def _new_members(context: Context) -> dict[str, Any]:
    added = {"gift": False, "currency": "EUR", "country": "DE"}
    return {"id": 7} | _pick(context, {}, added, added | {"currency": None})


def _in_a_string(context: Context) -> dict[str, str]:
    return {
        "payload": json.dumps({"layout": _pick(context, "list", "grid", "grid"), "price": _pick(context, 10, 10, 99)})
    }


def _sentence(context: Context) -> str:
    role, owed = _pick(context, "Assignee", "Owner", "Owner"), _price(context)
    return _page(f"<p>{role} must pay {_pick(context, owed, owed, 0)} by Friday</p>")


FAULTS: dict[str, Fault] = {
    "another-member": _after_accepting(lambda context: _amounts(context, {"total": 600})),
    "same-edit-in-another-member": _after_accepting(lambda context: _amounts(context, {"shipping": 6})),
    "another-value-in-the-member": _after_accepting(lambda context: _amounts(context, {"tax": 600})),
    "sold-out-after-redesign": _after_accepting(lambda context: _redesign(context, "<p>Sold out</p>")),
    "other-words-after-redesign": _after_accepting(lambda context: _redesign(context, "<span>Closed</span>")),
    "other-class-after-redesign": _after_accepting(lambda context: _redesign(context, wrong_class="collapsed")),
    "another-column": _after_accepting(lambda context: _table(context, ("2", "£0.00"))),
    "another-value-in-the-column": _after_accepting(lambda context: _table(context, ("0", "£9.50"))),
    "same-edit-under-another-term": _after_accepting(_definitions),
    "another-factor": _after_accepting(lambda context: _in_cents(context, round(_price(context) * 1000))),
    "zero-in-one-pair-after-a-factor": _after_accepting(
        lambda context: _in_cents(context, round(_price(context) * 100) if context.number % _PAIRS else 0)
    ),
    "wrong-amount-after-rounding": _after_accepting(
        lambda context: {"price": _pick(context, _price(context), round(_price(context)), round(_price(context)) + 5)}
    ),
    "wrong-amount-after-a-new-type": _after_accepting(
        lambda context: {"price": _pick(context, _price(context), str(_price(context)), "0.00")}
    ),
    "wrong-date-after-a-new-format": _after_accepting(_due_date),
    "other-values-without-a-pattern": _after_accepting(_no_pattern),
    "null-among-new-members": _after_accepting(_new_members),
    "another-member-in-a-string": _after_accepting(_in_a_string),
    "other-words-in-the-sentence": _after_accepting(_sentence),
    "another-header-value": _after_accepting(
        lambda _: {"id": 7}, lambda context: _pick(context, "max-age=60", "max-age=120", "max-age=31536000")
    ),
}
