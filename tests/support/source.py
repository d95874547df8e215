"""Lists the source files, for the tests that read them."""

from tests.support.programs import ROOT

SOURCE = {
    path: path.relative_to(ROOT).parts[folder == "neo" :]
    for folder in ("neo", "addons", "comparators", "reports")
    for path in (ROOT / folder).rglob("*.py")
    if path == path.resolve()
}
"""Each source file, with its path below the package `neo`."""
