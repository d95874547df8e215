import re
from collections.abc import Iterator
from pathlib import Path

import click

from neo.cli.output import warn
from neo.cli.parameters import PATH, config_option, load_masker
from neo.errors import NeoError
from neo.files import MEGABYTE, write_atomically
from neo.record import Record
from neo.text.formatting import count
from neo.text.printable import printable

_MAX_FILE_BYTES = 64 * MEGABYTE
_RECORD_FIELDS = (re.compile(rb'"request"\s*:\s*\{'), re.compile(rb'"method"\s*:'), re.compile(rb'"url"\s*:'))


@click.command("mask")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--learn", is_flag=True, help="Add the places that hold people in these files to [mask] in the rules file."
)
@click.option(
    "-o", "--output", type=PATH, metavar="FILE", help="Write the masked content here, and print only the list."
)
@config_option
def command(files: tuple[str, ...], learn: bool, output: Path | None, config: Path | None) -> None:
    """Show what masking does to a file, and by which rule.

    FILE is a saved body (JSON, HTML, XML, a form or text), records as JSON Lines, or HAR; - is standard input.
    Prints the masked content, then each masked value with its place, rule and token. FILE is never changed.

    With --learn, each FILE is HAR or records, or a store whose proxies have learned places. No value is written.

    \b
    Examples:
      neo mask order.json
      curl -s http://localhost:8000/account | neo mask - --config neo.toml
      neo mask --learn visit.har
      neo mask --learn s3://bucket/neo
    """
    if learn and output:
        raise click.UsageError("--learn writes to the rules file: name it with --config, and leave out --output")
    if learn:
        _learn(files, config)
    elif len(files) > 1:
        raise click.UsageError("give one FILE to preview, or add --learn")
    else:
        _preview(Path(files[0]), output, config)


def _learn(sources: tuple[str, ...], config: Path | None) -> None:
    from neo.importing.learn_places import learn_places
    from neo.rules import DEFAULT_FILE, Rules, load_rules, rules_file
    from neo.rules.write_places import add_places, place_text
    from neo.sources.skipped import Skipped

    path = rules_file(config) or DEFAULT_FILE
    skipped = Skipped()
    places = learn_places(sources, (load_rules(path) if path.exists() else Rules()).mask, skipped)
    warn(*skipped.format_lines())
    if not places:
        click.echo(f"No new place holds a person that Neo has recognised. {path} is unchanged.")
        return
    add_places(path, places)
    click.echo("\n".join(map(place_text, places)))
    click.echo(f"Added {count(len(places), 'place')} to [mask] in {path}. Review them, and delete any that is wrong.")


def _preview(file: Path, output: Path | None, config: Path | None) -> None:
    import msgspec

    from neo.masking.preview import format_table, preview_body, preview_records

    if output and output.exists() and file.exists() and output.samefile(file):
        raise NeoError(f"{output} is the input file: give --output another name")
    masker = load_masker(config)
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
        warn(*skipped.format_lines())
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
