"""Invented shoppers, who each sign up, fill a basket and check out: python shoppers.py URL COUNT AT_ONCE"""

import sys
from concurrent.futures import ThreadPoolExecutor

PEOPLE = [
    ("Philippa Thistlewood", "Quillfeather"),
    ("Anselm Brightwater", "Marrowgate"),
    ("Yevgenia Stroganova", "Pennywhistle"),
    ("Tobiah Underhollow", "Kestrelmoor"),
    ("Rosalind Mbeki", "Ottersholt"),
    ("Lysander Voskuijlen", "Juniperwick"),
    ("Ximena Zubizarreta", "Gildersleeve"),
    ("Gwendolyn Nakagawa", "Whimbrel"),
]
CITY, POSTCODE, PHONE, PASSWORD = "Nethercombe", "ZE9 4QJ", "+44 20 7946 0958", "tulip-anvil-73"


def visit(url, number):
    import httpx  # The benchmark reads the people above without it.

    name, street = PEOPLE[number]
    account = {"email": f"{name.replace(' ', '.').lower()}@example.org", "password": PASSWORD}
    address = {"street": f"{number + 3} {street} Lane", "city": CITY, "postcode": POSTCODE, "phone": PHONE}
    with httpx.Client(base_url=url, timeout=60, trust_env=False) as shop:
        signed_up = shop.post("/customers", json={**account, "full_name": name})
        if signed_up.status_code != 409:  # A shopper who comes back already has an account.
            signed_up.raise_for_status()
        shop.post("/sessions", json=account).raise_for_status()
        shop.put("/address", json={**address, "notes": "Leave it in the porch"}).raise_for_status()
        for quantity in (1, 2, 3):
            books = shop.get("/books").raise_for_status().json()
            line = {"book_id": books[number + quantity]["id"], "quantity": quantity}
            shop.post("/basket", json=line).raise_for_status()
            shop.get("/basket").raise_for_status()
        shop.post("/checkout").raise_for_status()
        shop.get("/orders").raise_for_status()


if __name__ == "__main__":
    url, count, at_once = sys.argv[1:]
    with ThreadPoolExecutor(int(at_once)) as pool:
        list(pool.map(lambda number: visit(url, number), range(int(count))))
