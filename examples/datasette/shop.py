"""A made-up shop database, and visitors who browse it.

python shop.py database FILE
python shop.py visit URL
"""

import random
import sqlite3
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import quote

REQUESTS = 600
WOODS = ("oak", "pine", "ash", "birch", "walnut")
GOODS = ("lamp", "chair", "desk", "shelf", "stool", "bench")
COUNTRIES = ("US", "DE", "BR", "JP", "IN")
STATUSES = ("paid", "shipped", "returned")
QUERIES = (
    "select status, count(*) from orders group by 1",
    "select country, count(*) from customers group by 1",
    "select avg(total) from orders",
    "select 1.0, 9007199254740993, null",
    "select * from nowhere",
)


def make_database(path: str) -> None:
    dice = random.Random(1)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("""
            create table customers (id integer primary key, email text, country text);
            create table products (id integer primary key, title text, price real);
            create table orders (id integer primary key, customer references customers(id),
                                 product references products(id), status text, total real);
            create virtual table products_fts using fts5(title, content="products");
        """)
        for number in range(1, 301):
            title = f"{dice.choice(WOODS)} {dice.choice(GOODS)}"
            customer = (number, f"customer{number}@example.com", dice.choice(COUNTRIES))
            database.execute("insert into customers values (?, ?, ?)", customer)
            database.execute("insert into products values (?, ?, ?)", (number, title, dice.randint(500, 40000) / 100))
        for number in range(1, 2001):
            order = (number, dice.randint(1, 300), dice.randint(1, 300), dice.choice(STATUSES), dice.randint(5, 900))
            database.execute("insert into orders values (?, ?, ?, ?, ?)", order)
        database.execute("insert into products_fts(products_fts) values ('rebuild')")


def paths() -> Iterator[str]:
    dice = random.Random(2)
    for _ in range(REQUESTS):
        table, form = dice.choice(("customers", "products", "orders")), dice.choice(("", ".json"))
        yield dice.choice(
            (
                dice.choice(("/", f"/shop{form}", f"/-/versions{form}", f"/-/settings{form}", "/-/static/app.css")),
                f"/shop/{table}/{dice.randint(1, 330)}{form}",
                f"/shop/{table}/{dice.randint(1, 330)}{form}",
                f"/shop/{table}{form}?_size={dice.randint(3, 20)}&_next={dice.randint(1, 280)}",
                f"/shop/{table}.csv?_size={dice.randint(3, 20)}",
                f"/shop/{table}.json?_size=5&_shape={dice.choice(('array', 'objects', 'object'))}",
                f"/shop/customers{form}?country={dice.choice(COUNTRIES)}&_size=5",
                f"/shop/orders{form}?_facet=status&_sort_desc=total&_size={dice.randint(3, 9)}",
                f"/shop/products{form}?_search={dice.choice(WOODS + GOODS)}&_size=5",
                f"/shop{form}?sql={quote(dice.choice(QUERIES))}",
            )
        )


def visit(url: str) -> None:
    statuses: Counter[int] = Counter()
    with closing(HTTPConnection(url.removeprefix("http://"), timeout=60)) as connection:
        for path in paths():
            connection.request("GET", path, headers={"Host": "shop.example", "User-Agent": "example/1.0"})
            response = connection.getresponse()
            response.read()
            statuses[response.status] += 1
    print(f"Sent {statuses.total()} requests; statuses: {dict(statuses)}")


if __name__ == "__main__":
    {"database": make_database, "visit": visit}[sys.argv[1]](sys.argv[2])
