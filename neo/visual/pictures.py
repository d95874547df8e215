"""From a delta's HTML findings to their pictures, and to whether each can be seen."""

import contextlib
import hashlib
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial

from msgspec.structs import replace
from PIL import Image

from neo.delta import BlindSpot, Delta, Finding, Picture
from neo.errors import NeoError
from neo.files import MEGABYTE
from neo.mask_token import with_kinds
from neo.masking import Masker, MaskKey
from neo.record import Side
from neo.rules import Rules
from neo.storage import find_records, open_store
from neo.visual import pixel_diff
from neo.visual.addresses import WebDriverAddress
from neo.visual.assets import Assets
from neo.visual.browser import GREATEST_HEIGHT, Camera, CameraFailure, Shot
from neo.visual.document import Document, standalone
from neo.visual.pages import BLACKED_OUT, Pages, find_pages
from neo.visual.revert import isolate

MOST_PICTURE_BYTES = 64 * MEGABYTE
_MOST_PLACES = 10
_NOT_RENDERED = re.compile(r"(?:^| )script\b|@on\w+$|viewport|@(?:srcset|sizes|poster)$|(?:^| )source\b")
_NEVER_DRAWN = re.compile(
    r"^(?:head )?(?:title|meta)\b|@(?:(?:href|action|method|target|rel|name|title|lang|data-[\w-]+|aria-\w+)(?:,|$))+$"
)

_NO_STYLES = "A stylesheet is neither in the store nor at a --visual-origin, so its page was drawn without it."
_NO_MEDIA = "An image or font is neither in the store nor at a --visual-origin, or a frame or video was left empty."
_WORDS_HIDDEN = "One side may show a value that the other has masked, so the words that only it has are blacked out."
_NOT_APART = "A finding could not be set apart from the other changes on its page, so its picture marks them all."


class _NoPicture(Exception):
    """The message is a sentence for the report."""


def illustrate(
    delta: Delta,
    store_address: str,
    webdriver: WebDriverAddress,
    rules: Rules,
    *,
    origins: Sequence[str],
    max_pages: int,
    secret: bytes | None,
    on_progress: Callable[[int, int], None],
) -> Delta:
    findings = list(delta.findings)
    wanted = [
        at for at, each in enumerate(findings) if each.comparator == "html" and each.status != "noise" and each.examples
    ]
    with contextlib.closing(Camera(webdriver)) as camera:
        illustrator = _Illustrator(delta, store_address, camera, rules, origins, max_pages, secret)
        for done, at in enumerate(wanted, 1):
            findings[at] = illustrator.illustrated(findings[at])
            on_progress(done, len(wanted))
    blind_spots = delta.blind_spots + illustrator.blind_spots()
    return replace(delta, findings=findings, images=delta.images | illustrator.images, blind_spots=blind_spots)


class _Illustrator:
    def __init__(
        self,
        delta: Delta,
        store_address: str,
        camera: Camera,
        rules: Rules,
        origins: Sequence[str],
        max_pages: int,
        secret: bytes | None,
    ) -> None:
        store = open_store(store_address)
        self._camera, self._rules, self._max_pages = camera, rules, max_pages
        self._masker = Masker(rules.mask, MaskKey.from_secret(secret))
        self._assets = Assets(store, delta.window, self._masker, origins)
        self._records_of = lru_cache(maxsize=8)(partial(find_records, store, damaged=[]))
        self._shot: dict[bytes, list[tuple[tuple[int, int], bytes, bool]]] = {}
        self._counts: Counter[tuple[str, str]] = Counter()
        self._places: dict[tuple[str, str], set[str]] = {}
        self.images: dict[str, bytes] = {}

    def illustrated(self, finding: Finding) -> Finding:
        try:
            pictures, visible = self._look_at(finding)
        except (_NoPicture, CameraFailure) as cause:
            self._note(finding, str(cause))
        except NeoError as error:
            self._note(finding, f"The pages could not be read again for their pictures: {error}.")
        except Exception as error:  # The comparison is done, and must not be lost for a picture.
            self._note(finding, f"A fault in Neo ({type(error).__name__}) left a finding without pictures.")
        else:
            first, *others = finding.examples
            return replace(finding, visible=visible, examples=[replace(first, pictures=pictures), *others])
        return finding

    def blind_spots(self) -> list[BlindSpot]:
        return [
            BlindSpot(
                kind="visual",
                cause=cause,
                count=count,
                pool=pool,
                where=sorted(self._places[pool, cause])[:_MOST_PLACES],
            )
            for (pool, cause), count in self._counts.items()
        ]

    def _look_at(self, finding: Finding) -> tuple[list[Picture], bool | None]:
        self._camera.check()
        if sum(map(len, self.images.values())) > MOST_PICTURE_BYTES:
            raise _NoPicture(f"The pictures have reached their limit of {MOST_PICTURE_BYTES // MEGABYTE} MB.")
        records = self._records_of(finding.examples[0].id)
        pages = find_pages(records, finding.pool, finding.fingerprint, self._masker, self._rules.compare)
        if pages is None:
            raise _NoPicture("The pages of an example are no longer in the store.")
        base, new = self._document(pages, pages.base, "BASE"), self._document(pages, pages.new, "NEW")
        isolated = isolate(pages, finding.pool, finding.fingerprint)
        side = isolated.side if isolated else "NEW"
        real = base if side == "BASE" else new
        other = self._document(pages, isolated.edited, side) if isolated else base
        if _NOT_RENDERED.search(finding.path) and (isolated is None or real.html == other.html):
            raise _unsure("it is in a script, which does not run, or in what depends on the device")
        base_shots, new_shots, other_shots = self._shots([base, new, other])
        real_shots = base_shots if side == "BASE" else new_shots
        boxes = [
            pixel_diff.changed_boxes(one.image, two.image) for one, two in zip(real_shots, other_shots, strict=True)
        ]

        if not any(boxes):
            is_all_seen = isolated.is_complete if isolated else not pages.may_leak
            _check_nothing_is_hidden(finding, real, other, is_all_seen, [real_shots[0], other_shots[0]])
        elif isolated is None:
            self._note(finding, _NOT_APART)
        if pages.may_leak and BLACKED_OUT in pages.base + pages.new:
            self._note(finding, _WORDS_HIDDEN)
        for cause, one, two in (
            (_NO_STYLES, base.missing_styles, new.missing_styles),
            (_NO_MEDIA, base.missing_media, new.missing_media),
        ):
            if one or two:
                # An address that only one side has may hold a value that the other side masked.
                self._note(finding, cause, one & two if pages.may_leak else one | two)
        pictures = [self._picture(*parts) for parts in zip(base_shots, new_shots, real_shots, boxes, strict=True)]
        return pictures, None if any(boxes) and isolated is None else any(boxes)

    def _document(self, pages: Pages, page: str, side: Side) -> Document:
        return standalone(
            page, pages.record.request.url, lambda url, use: self._assets.get(url, use, pages.record, side)
        )

    def _shots(self, documents: list[Document]) -> list[list[Shot]]:
        """A document is drawn once, however many findings it serves."""
        keys = [hashlib.sha256(document.html.encode(errors="replace")).digest() for document in documents]
        if len(self._shot.keys() | keys) > self._max_pages:
            raise _NoPicture(f"The budget of {self._max_pages:,} pages was spent; --visual-pages raises it.")
        for key, document in zip(keys, documents, strict=True):
            if key not in self._shot:
                shots = self._camera.shoot(document.html)
                self._shot[key] = [
                    (shot.image.size, zlib.compress(shot.image.tobytes(), 1), shot.is_cut) for shot in shots
                ]
        return [
            [
                Shot(Image.frombytes("RGB", size, zlib.decompress(pixels)), is_cut)
                for size, pixels, is_cut in self._shot[key]
            ]
            for key in keys
        ]

    def _picture(self, base: Shot, new: Shot, changed: Shot, boxes: list[pixel_diff.Box]) -> Picture:
        rows = pixel_diff.shown_rows((base.image, new.image), boxes)
        return Picture(
            width=base.image.width,
            base=self._keep(base.image, rows),
            new=self._keep(new.image, rows),
            changed=self._keep(pixel_diff.marked(changed.image, boxes), rows) if boxes else None,
        )

    def _keep(self, image: Image.Image, rows: range) -> str:
        data = pixel_diff.png(image, rows)
        self.images[key := hashlib.sha256(data).hexdigest()[:20]] = data
        return key

    def _note(self, finding: Finding, cause: str, urls: Iterable[str] = ()) -> None:
        places = {with_kinds(url)[:200] for url in urls} or {finding.path}
        self._counts[finding.pool, cause] += 1
        self._places.setdefault((finding.pool, cause), set()).update(places)


def _check_nothing_is_hidden(
    finding: Finding, one: Document, other: Document, is_all_seen: bool, desktop: list[Shot]
) -> None:
    """Equal pictures say "nothing visible changes" only if they could have shown the change."""
    if not is_all_seen:
        raise _unsure("not every place where it occurs could be drawn apart")
    if one.missing_media != other.missing_media:
        raise _unsure("it is in an image, frame or video that could not be shown")
    could_be_drawn = not _NEVER_DRAWN.search(finding.path)
    if one.missing_styles != other.missing_styles or (one.missing_styles and could_be_drawn):
        raise _unsure("a stylesheet of its page is neither in the store nor at a --visual-origin")
    if could_be_drawn and any(shot.is_cut for shot in desktop):
        raise _unsure(f"its page has parts that scroll, or is longer than {GREATEST_HEIGHT:,} pixels")


def _unsure(why: str) -> _NoPicture:
    return _NoPicture(f"Whether a change is visible could not be told: {why}.")
