"""Where two pictures of a page differ, and the picture that shows it."""

import io
from collections.abc import Iterable, Sequence
from itertools import takewhile

from PIL import Image, ImageChops, ImageDraw

Box = tuple[int, int, int, int]

SHOWN_HEIGHT = 1200
_LEAST_HEIGHT = 240
_GAP = 24
"""Changed pixels that are closer than this share a box."""
_PADDING = 9
_MARK = (220, 40, 60)


def changed_boxes(image: Image.Image, other: Image.Image) -> list[Box]:
    """On `image`, from the top down. What only moved down or up, below a change, is not marked."""
    if image.size == other.size and ImageChops.difference(image, other).getbbox() is None:
        return []
    rows, other_rows = _content_rows(image), _content_rows(other)
    top = _common_length(rows, other_rows)
    bottom = len(rows) - _common_length(reversed(rows[top:]), reversed(other_rows[top:]))
    if len(rows) != len(other_rows) and bottom < len(rows):
        return [(0, top, image.width, max(bottom, top + 1))]
    area = (0, 0, image.width, min(image.height, other.height))
    red, green, blue = ImageChops.difference(image.crop(area), other.crop(area)).split()
    changed = ImageChops.lighter(ImageChops.lighter(red, green), blue)
    boxes = []
    for upper, lower in _runs(changed.getprojection()[1]):
        band = changed.crop((0, upper, changed.width, lower))
        boxes += [(left, upper, right, lower) for left, right in _runs(band.getprojection()[0])]
    return boxes or [(0, area[3] - 1, image.width, image.height)]


def marked(image: Image.Image, boxes: Sequence[Box]) -> Image.Image:
    """Faded, but for the boxes."""
    result = Image.blend(image, Image.new("RGB", image.size, "white"), 0.65)
    padded = [
        (max(left - _PADDING, 0), max(top - _PADDING, 0), min(right + _PADDING, image.width), bottom + _PADDING)
        for left, top, right, bottom in boxes
    ]
    for left, top, right, bottom in padded:
        box = (left, top, right, min(bottom, image.height))
        result.paste(image.crop(box), box)
        ImageDraw.Draw(result).rectangle((left, top, right - 1, box[3] - 1), outline=_MARK, width=4)
    return result


def shown_rows(images: Iterable[Image.Image], boxes: Sequence[Box]) -> range:
    """The same part of each picture: the first change in it, and no more of the empty end than a margin."""
    first = boxes[0][1] if boxes else 0
    # In steps, so that the findings of one page can share pictures.
    step = SHOWN_HEIGHT // 2
    top = 0 if first < SHOWN_HEIGHT - _LEAST_HEIGHT else (first // step - 1) * step + step // 2
    end = max(*(len(_content_rows(image)) for image in images), first) + 2 * _GAP
    return range(top, min(top + SHOWN_HEIGHT, max(end, top + _LEAST_HEIGHT)))


def png(image: Image.Image, rows: range) -> bytes:
    part = Image.new("RGB", (image.width, len(rows)), image.getpixel((0, image.height - 1)))
    part.paste(image, (0, -rows.start))
    part.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _content_rows(image: Image.Image) -> list[int]:
    """A hash of each row, without the run of equal rows at the end."""
    pixels, length = image.tobytes(), image.width * 3
    rows = [hash(pixels[start : start + length]) for start in range(0, len(pixels), length)]
    return rows[: len(rows) - _common_length(reversed(rows), [rows[-1]] * len(rows)) + 1]


def _common_length(one: Iterable[int], other: Iterable[int]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _runs(flags: Sequence[int]) -> list[tuple[int, int]]:
    runs: list[tuple[int, int]] = []
    for at, flag in enumerate(flags):
        if flag:
            start = runs.pop()[0] if runs and at - runs[-1][1] < _GAP else at
            runs.append((start, at + 1))
    return runs
