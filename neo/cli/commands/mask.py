import re
from collections.abc import Iterator
from pathlib import Path

import click

from neo.cli.parameters import PATH, config_option
from neo.errors import NeoError
from neo.files import MEGABYTE, write_atomically
from neo.record import Record
from neo.text.printable import printable

_MAX_FILE_BYTES = 64 * MEGABYTE
_RECORD_FIELDS = (re.compile(rb'"request"\s*:\s*\{'), re.compile(rb'"method"\s*:'), re.compile(rb'"url"\s*:'))


@click.command("mask")
@click.argument("file", type=PATH)
@click.option(
    "-o", "--output", type=PATH, metavar="FILE", help="Write the masked content here, and print only the list."
)
@config_option
def command(file: Path, output: Path | None, config: Path | None) -> None:
    """Show what masking does to a file, and by which rule.

    FILE is a saved body (JSON, HTML, XML, a form or text), records as JSON Lines, or HAR; - is standard input.
    Prints the masked content, then each masked value with its place, rule and token. FILE is never changed.

    \b
    Examples:
      neo mask order.json
      curl -s http://localhost:8000/account | neo mask - --config neo.toml
    """
    import msgspec

    from neo.masking import Masker
    from neo.masking.preview import format_table, preview_body, preview_records
    from neo.rules import load_rules
    from neo.secret import MaskKey, read_secret

    if output and output.exists() and file.exists() and output.samefile(file):
        raise NeoError(f"{output} is the input file: give --output another name")
    masker = Masker(load_rules(config).mask, MaskKey.from_secret(read_secret()))
    data = _read_file(file)
    if records := list(_read_records(file, data)):
        masked, values = preview_records(records, masker)
        text = "".join(msgspec.json.encode(record).decode() + "\n" for record in masked)
    else:
        text, values = preview_body(data, file.name, masker)
    if output:
        write_atomically(output, text.encode())
    elif text:
        click.echo(printable(text.removeprefix("\ufeff").replace("\r\n", "\n").rstrip("\n"), lines=True) + "\n")
    click.echo(format_table(values))


def _read_file(file: Path) -> bytes:
    from neo.http.compression import BrokenStream
    from neo.sources.input_file import read_decompressed

    data = bytearray()
    try:
        for chunk in read_decompressed(file):
            data += chunk
            if len(data) > _MAX_FILE_BYTES:
                raise NeoError(f"{file} holds more than {_MAX_FILE_BYTES // MEGABYTE} MB, the limit for a preview")
    except BrokenStream as error:
        raise NeoError(f"cannot read {file}: {error}") from error
    return bytes(data)


def _read_records(file: Path, data: bytes) -> Iterator[Record]:
    """Yield the records of a HAR or JSON Lines file, and nothing if the file is a plain body."""
    from neo.importing.ingest import BadLine, parse_lines
    from neo.masking.preview import standalone_record
    from neo.sources.har import is_har, read_har
    from neo.sources.input_file import text_lines
    from neo.sources.skipped import Skipped

    if file.is_file() and is_har(file):
        skipped = Skipped()
        yield from (standalone_record(entry.request, entry.response) for entry in read_har(file, skipped))
        for line in skipped.format_lines():
            click.echo(printable(line), err=True)
        return
    first_line = next(filter(bytes.strip, text_lines([data])), b"")
    if not all(field.search(first_line) for field in _RECORD_FIELDS):
        return
    is_first = True
    try:
        for _, record in parse_lines([data], "BASE"):
            is_first = False
            yield record
    except BadLine as error:
        if not is_first:
            raise NeoError(f"{file}, {error}") from error
