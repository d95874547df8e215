"""Writes every file of a report into a folder. The delta is the only input."""

from pathlib import Path

from msgspec.structs import replace

from neo.causes import causes_of
from neo.delta import Delta
from neo.files import write_atomically
from neo.reports.html.report import html_files, is_numbered_file
from neo.reports.junit import junit
from neo.reports.markdown import markdown
from neo.reports.shell import DEFAULT_DELTA_NAME


def write_report(delta: Delta, folder: Path, delta_name: str = DEFAULT_DELTA_NAME) -> Path:
    """Write the pages, `junit.xml` and `summary.md`, and return the first page's path.

    `delta_name` is the delta's file, as the report's commands name it.
    """
    delta, written = replace(delta, causes=causes_of(delta)), set()
    for name, content in html_files(delta, delta_name):
        write_atomically(folder / name, content)
        written.add(name)
    write_atomically(folder / "junit.xml", junit(delta).encode())
    write_atomically(folder / "summary.md", markdown(delta, delta_name).encode())
    # Remove stale files. A job that reuses its workspace would otherwise publish the previous run's pages too.
    for path in list(folder.iterdir()):
        if is_numbered_file(path.name) and path.name not in written:
            path.unlink()
    return folder / "index.html"
