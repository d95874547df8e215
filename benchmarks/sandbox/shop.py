"""The trials of the shop in `../shared/cases/shop`: its own regressions, and six more that show in no reply."""

import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.sandbox.leaks import match_any
from benchmarks.sandbox.trial import Application, Trial, edit
from benchmarks.visits.shop import SHOP, Shop

# Oscar makes this row at a product's first use. Two shoppers at once race for it, and one of them gets a 500.
_ADD_PRODUCT_RECORDS = """INSERT INTO analytics_productrecord
    (product_id, num_views, num_basket_additions, num_purchases, score) SELECT id, 0, 0, 0, 0 FROM catalogue_product"""
_FORGET_LIFETIME = """from django.contrib.sessions.backends import cached_db, db

def save(self, must_create=False):
    db.SessionStore.save(self, must_create)
    self._cache.set(self.cache_key, self._session)

cached_db.SessionStore.save = save
urlpatterns = ["""
_ALLOCATE = '.update(\n                num_allocated=(Coalesce(F("num_allocated"), 0) + quantity)'
_EDITS = {
    "no-mail": ("oscar/apps/checkout/mixins.py", "self.send_order_placed_email(order)", "pass"),
    "recipient": (
        "oscar/apps/communication/utils.py",
        "self.send_email_messages(user.email,",
        "self.send_email_messages(settings.OSCAR_FROM_EMAIL,",
    ),
    "no-allocation": ("oscar/apps/order/utils.py", "line.stockrecord.allocate(line.quantity)", "pass"),
    "lifetime": ("shop/urls.py", "urlpatterns = [", _FORGET_LIFETIME),
    "second-charge": ("shop/pay.py", "reply = requests.post(", "for _ in range(2): reply = requests.post("),
    "no-where": ("oscar/apps/partner/abstract_models.py", f".filter(pk=self.pk){_ALLOCATE}", _ALLOCATE),
}
_SAYS = {
    "R1": r"total_incl_tax [\d.]+ became",
    "R2": "no longer sets notes",
    "R3": "basket_line|queries became",
    "R4": "order_line",
    "R5": r"amount \d+ became \d+00",
    "R6": "quantity 3 became 1",
    "no-mail": "No mail is sent",
    "recipient": "mail.*recipient",
    "no-allocation": "UPDATE partner_stockrecord",
    "lifetime": "expiry 1209600 became 300",
    "second-charge": "charges: 1 call became 2",
    "no-where": "UPDATE partner_stockrecord no longer has its WHERE",
}
TRIALS = {
    "unchanged": Trial(),
    "eight": Trial(shoppers=8, at_once=8),
    **{name: Trial(name, says, 6 if name == "R3" else 3) for name, says in _SAYS.items()},
}


class OscarShop(Shop, Application):
    payments_command = (SHOP / "payments.py",)
    shoppers_script = SHOP / "drive.py"

    def __init__(self, venv: Path, folder: Path, start: Callable[..., Any], mail_port: int) -> None:
        super().__init__(venv, folder, start, mail_port)
        self.sql("snapshot", _ADD_PRODUCT_RECORDS)
        values = set()
        for person in runpy.run_path(str(SHOP / "people.py"))["PEOPLE"]:
            values |= {person[name] for name in ("first_name", "last_name", "password", "line4", "postcode")}
            values |= {person["line1"].split()[1], f"7946 {person['phone_number'][-4:]}"}
        self.people = match_any(values, r"\b(?>44|0)20794611\d\d")

    def build(self, regression: str) -> Path:
        build = super().build(regression)
        if regression in _EDITS:
            file, old, new = _EDITS[regression]
            edit(build / file, old, new)
        return build
