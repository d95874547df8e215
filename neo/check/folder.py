"""The folder that `neo check` writes. It never holds the results of two runs."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from neo.errors import NeoError
from neo.reports.html.report import is_numbered_file
from neo.storage.backends.folder import make_private_folder

DELTA, STORE = "delta.json", "store"
_RESULTS = (DELTA, "index.html", "junit.xml", "summary.md")
_MARKER = "made-by-neo-check.txt"


@contextmanager
def emptied_folder(folder: Path, source: str) -> Iterator[None]:
    """Lock the folder and remove an earlier run's files, so that a run which fails leaves no old verdict behind."""
    store = folder / STORE
    if Path(source).resolve().is_relative_to(store.resolve()):
        raise NeoError(f"this run would replace its own source, {source}: give another folder with -o")
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _remove_earlier_run(folder)
            make_private_folder(store)
            (store / _MARKER).write_text("The next `neo check` into this folder deletes this store.\n")
        except BlockingIOError:
            raise NeoError(f"another `neo check` is writing to {folder}: give another folder with -o") from None
        except OSError as error:
            cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
            raise NeoError(f"cannot write to the folder {folder}: {cause}") from error
        yield


def _remove_earlier_run(folder: Path) -> None:
    store = folder / STORE
    if store.is_symlink() or (store.exists() and not (store / _MARKER).exists() and any(store.iterdir())):
        raise NeoError(f"{store} was not made by `neo check`, which would replace it: give another folder with -o")
    for path in list(folder.iterdir()):
        if path.name in _RESULTS or is_numbered_file(path.name):
            path.unlink()
    if store.exists():
        shutil.rmtree(store)
