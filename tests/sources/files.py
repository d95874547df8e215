from neo.sources.skipped import Skipped
from neo.sources.source import Source
from neo.storage import open_store
from neo.storage.export import stored_records
from tests.support.commands import neo_here


def save(tmp_path, content, name="saved"):
    """The name has no extension, so only the content can tell the kind."""
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return tmp_path / name


def read(tmp_path, content, skipped=None, sites=()):
    return list(Source(str(save(tmp_path, content)), sites).requests(skipped or Skipped()))


def run_import(file, side="BASE", *flags):
    return neo_here("import", file, file.parent / "store", "--side", side, *flags, env={"MIRROR_SECRET": "s" * 32})


def imported(file, side="BASE", *flags):
    result = run_import(file, side, *flags)
    assert result.exit_code == 0, result.output
    return list(stored_records(open_store(str(file.parent / "store")), [], sides=[side]))
