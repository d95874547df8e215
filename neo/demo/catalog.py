"""The items that the demo shop sells."""

import itertools
from typing import NamedTuple


class Item(NamedTuple):
    id: int
    name: str
    price: float
    colour: str
    on_sale: bool


_MATERIALS = {"Copper": "#c8743c", "Slate": "#5d6b7a", "Olive": "#7c8a4b", "Ivory": "#d9cfb4"}
_PRODUCTS = ("kettle", "teapot", "mug", "tray", "carafe", "grinder")

ITEMS = {
    number: Item(number, f"{material} {product}", round(8.5 + number * 7 % 41 + 0.45, 2), colour, number % 4 == 0)
    for number, (product, (material, colour)) in enumerate(itertools.product(_PRODUCTS, _MATERIALS.items()), 1)
}
