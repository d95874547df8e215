"""Joins the scripts in which a Next.js page carries its React Server Components payload.

The server cuts the payload into scripts wherever it flushes, even within a row. So the cuts depend on timing, and only
the joined text can be read.
"""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

_START, _END = 'self.__next_f.push([1,"', '"])'
_CHUNK = re.compile(rf'{re.escape(_START)}([^"\\]*+(?>\\.[^"\\]*+)*+){re.escape(_END)}')


def join_next_scripts(page: LexborHTMLParser) -> None:
    """Move the whole payload into its first script. A script with other attributes may not run, so it stays apart."""
    scripts: list[LexborNode] = []
    chunks: list[str] = []
    for script in page.css("script"):
        if (chunk := _CHUNK.fullmatch(script.text())) and (not scripts or script.attributes == scripts[0].attributes):
            scripts.append(script)
            chunks.append(chunk[1])
    if len(scripts) > 1 and (text := scripts[0].first_child) is not None:
        text.replace_with(_START + "".join(chunks) + _END)
        for script in scripts[1:]:
            script.decompose()
