import os
from decimal import Decimal
from urllib.parse import urlsplit

import django
from django.conf import settings
from django.db import IntegrityError, close_old_connections, models, transaction

from database import URL

url = urlsplit(URL)
DATABASE = {"ENGINE": "django.db.backends.postgresql", "NAME": url.path[1:], "USER": url.username}
DATABASE |= {"HOST": url.hostname, "PORT": url.port, "CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}
os.environ["TZ"] = "UTC"
settings.configure(DATABASES={"default": DATABASE}, INSTALLED_APPS=["django.contrib.postgres"], TIME_ZONE="UTC")
django.setup()

from django.contrib.postgres.fields import HStoreField  # noqa: E402


class Item(models.Model):
    id = models.AutoField(primary_key=True)
    name = models.TextField()
    price = models.DecimalField(max_digits=8, decimal_places=2, null=True)

    class Meta:
        app_label, db_table = "shop", "items"


class Oddity(models.Model):
    amount = models.DecimalField(max_digits=8, decimal_places=2, primary_key=True)
    pairs = HStoreField()

    class Meta:
        app_label, db_table = "shop", "oddities"


def connect():
    return django.db.connection.ensure_connection()


def checkout(price="9.90"):
    close_old_connections()
    with transaction.atomic():
        item = Item.objects.create(name="it's, new", price=Decimal(price))
        try:
            with transaction.atomic():
                Item.objects.create(id=1, name="twice")
        except IntegrityError:
            more = Item.objects.bulk_create([Item(name="a"), Item(name="b")])
        locked = Item.objects.select_for_update().get(id=1)
        names = [item.name for item in Item.objects.filter(id__in=[1, 2]).order_by("id").iterator(chunk_size=1)]
    return item.id, [item.id for item in more], locked.price, names


def pairs():
    return Oddity.objects.get(amount=Decimal("12.50")).pairs
