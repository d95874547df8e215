"""Finds the regions in which two screenshots differ, and draws the picture that highlights them."""

import io
from collections.abc import Iterable, Sequence
from itertools import takewhile

from PIL import Image, ImageChops, ImageDraw

Box = tuple[int, int, int, int]

MAX_PICTURE_HEIGHT = 1200
_MIN_PICTURE_HEIGHT = 240
_GAP = 24
"""Changed pixels that are closer than this share a box."""
_PADDING = 9
_OUTLINE_COLOUR = (220, 40, 60)


def changed_boxes(image: Image.Image, other: Image.Image) -> list[Box]:
    """Return the changed regions of `image`, from top to bottom. Content that a change only shifted is left out."""
    if image.size == other.size and ImageChops.difference(image, other).getbbox() is None:
        return []
    rows, other_rows = _row_hashes(image), _row_hashes(other)
    top = _common_prefix_length(rows, other_rows)
    bottom = len(rows) - _common_prefix_length(reversed(rows[top:]), reversed(other_rows[top:]))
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


def highlight_boxes(image: Image.Image, boxes: Sequence[Box]) -> Image.Image:
    """Return the image with the boxes outlined and everything else faded."""
    result = Image.blend(image, Image.new("RGB", image.size, "white"), 0.65)
    padded = [
        (max(left - _PADDING, 0), max(top - _PADDING, 0), min(right + _PADDING, image.width), bottom + _PADDING)
        for left, top, right, bottom in boxes
    ]
    for left, top, right, bottom in padded:
        box = (left, top, right, min(bottom, image.height))
        result.paste(image.crop(box), box)
        ImageDraw.Draw(result).rectangle((left, top, right - 1, box[3] - 1), outline=_OUTLINE_COLOUR, width=4)
    return result


def rows_to_show(images: Iterable[Image.Image], boxes: Sequence[Box]) -> range:
    """Choose the rows that all pictures show. They include the first change, and skip the page's empty bottom."""
    first = boxes[0][1] if boxes else 0
    # The top moves in fixed steps, so that the findings of one page can share pictures.
    step = MAX_PICTURE_HEIGHT // 2
    top = 0 if first < MAX_PICTURE_HEIGHT - _MIN_PICTURE_HEIGHT else (first // step - 1) * step + step // 2
    end = max(*(len(_row_hashes(image)) for image in images), first) + 2 * _GAP
    return range(top, min(top + MAX_PICTURE_HEIGHT, max(end, top + _MIN_PICTURE_HEIGHT)))


def crop_to_png(image: Image.Image, rows: range) -> bytes:
    part = Image.new("RGB", (image.width, len(rows)), image.getpixel((0, image.height - 1)))
    part.paste(image, (0, -rows.start))
    part.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _row_hashes(image: Image.Image) -> list[int]:
    """Return a hash of each row of pixels, without the run of equal rows at the end."""
    pixels, length = image.tobytes(), image.width * 3
    rows = [hash(pixels[start : start + length]) for start in range(0, len(pixels), length)]
    return rows[: len(rows) - _common_prefix_length(reversed(rows), [rows[-1]] * len(rows)) + 1]


def _common_prefix_length(one: Iterable[int], other: Iterable[int]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _runs(flags: Sequence[int]) -> list[tuple[int, int]]:
    runs: list[tuple[int, int]] = []
    for index, flag in enumerate(flags):
        if flag:
            start = runs.pop()[0] if runs and index - runs[-1][1] < _GAP else index
            runs.append((start, index + 1))
    return runs
