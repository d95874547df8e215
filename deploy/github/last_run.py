"""Prints the step output `run-id`: the run of this branch that uploaded the latest delta, or nothing if none did.

A run that failed for its verdict counts too. If GitHub does not answer, the step fails: starting a new chain would
forget the open issues.
"""

import json
import os
import sys
from collections.abc import Iterator
from itertools import count
from typing import Any
from urllib.parse import urlencode
from urllib.request import Request, urlopen

PAGE_SIZE = 100


def artifacts() -> Iterator[dict[str, Any]]:
    url = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/actions/artifacts"
    headers = {"Authorization": f"Bearer {os.environ['GITHUB_TOKEN']}"}
    for page in count(1):
        query = urlencode({"name": os.environ["NEO_NAME"], "per_page": PAGE_SIZE, "page": page})
        with urlopen(Request(f"{url}?{query}", headers=headers), timeout=60) as reply:
            found = json.load(reply)["artifacts"]
        yield from found
        if len(found) < PAGE_SIZE:
            return


def is_of_this_branch(run: dict[str, Any]) -> bool:
    """A fork's pull request can upload an artifact of the same name, from a branch of the same name."""
    return bool(
        run["head_repository_id"] == run["repository_id"] and run["head_branch"] == os.environ["GITHUB_REF_NAME"]
    )


def main() -> None:
    try:
        ours = [found for found in artifacts() if not found["expired"] and is_of_this_branch(found["workflow_run"])]
    except OSError as error:
        sys.exit(f"Cannot list the earlier artifacts: {error}. The job needs the permission `actions: read`.")
    if ours:
        print(f"run-id={max(ours, key=lambda found: found['created_at'])['workflow_run']['id']}")


if __name__ == "__main__":
    main()
