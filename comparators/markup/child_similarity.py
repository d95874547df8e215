"""Says how alike two child nodes are, and finds new elements that only wrap existing children.

`TreeWalk.compare_children` matches the children of two elements with these rules.
"""

import re
from collections import Counter
from collections.abc import Hashable, Sequence, Set

from neo.comparators.core.alignment import ALWAYS, NEVER, MatchRules, similarity
from neo.comparators.markup.element import Element, Node, tag_class_id_key
from neo.text.memo import memoised

_WORD = re.compile(r"\w+(?:\.\d+)?")
_TAG = re.compile(r'<[^>"]*+(?:"[^"]*+"[^>"]*+)*>?')
_VALUE = re.compile(r' (?!class=)[^ ="<>]++="([^"]*+)"')
_MAX_FEATURE_CHARS = 3_000
_MAX_LAYERS = 4
_MAX_CANDIDATES = 6


def _features(node: Node) -> Set[Hashable]:
    """Return the words in a node's text and attribute values. Tags and classes do not tell siblings apart."""
    if isinstance(node, str):
        return set(_WORD.findall(node[:_MAX_FEATURE_CHARS]))
    markup = node.markup[:_MAX_FEATURE_CHARS]
    if own_id := node.attributes.get("id"):
        markup = markup.replace(f' id="{own_id}"', "", 1)
    return _words_in_markup(markup)


@memoised
def _words_in_markup(markup: str) -> Set[Hashable]:
    return frozenset(_WORD.findall(" ".join([_TAG.sub(" ", markup), *_VALUE.findall(markup)])))


def _min_similarity(base: Node, new: Node) -> float:
    if isinstance(base, str) or isinstance(new, str):
        return ALWAYS if isinstance(base, str) and isinstance(new, str) else NEVER
    base_identity, new_identity = base.identity(), new.identity()
    if base_identity == new_identity is not None:
        return ALWAYS
    if base.tag != new.tag:
        return 0.6
    if base.tag == "script" and ("src" in base.attributes) != ("src" in new.attributes):
        return NEVER
    is_leaf = not base.children and not new.children
    if isinstance(base_identity, str) and isinstance(new_identity, str) and not is_leaf:
        return 0.6
    base_classes, new_classes = (set(element.attributes.get("class", "").split()) for element in (base, new))
    return 0.3 if base_classes and new_classes and base_classes.isdisjoint(new_classes) and not is_leaf else ALWAYS


NODE_MATCH_RULES = MatchRules["Node"](
    _features, _min_similarity, lambda node: None if isinstance(node, str) else node.identity()
)


def find_wrappers(own: Sequence[Node], other: Sequence[Node]) -> dict[Element, list[Node]]:
    """Find the wrappers that only `own` has, such as a `<div>` around nodes that `other` lists directly.

    Each wrapper is mapped to its content.
    """
    if not own or not other:
        return {}
    missing = Counter(map(tag_class_id_key, other)) - Counter(map(tag_class_id_key, own))
    own_texts = {node for node in own if isinstance(node, str)}
    other_texts = [node for node in other if isinstance(node, str) and node not in own_texts][:_MAX_CANDIDATES]
    if not missing and not other_texts:
        return {}
    content_keys = {_content_key(node) for node in other}
    identities = {node.identity() for node in other if not isinstance(node, str)} - {None}
    lost: dict[Hashable, list[Node]] = {}
    for node in other:
        if (
            tag_class_id_key(node) in missing
            and len(similar := lost.setdefault(tag_class_id_key(node), [])) < _MAX_CANDIDATES
        ):
            similar.append(node)

    def is_on_other_side(node: Node) -> bool:
        if isinstance(node, str) and any(node in text for text in other_texts):
            return True
        candidates = lost.get(tag_class_id_key(node), [])
        if candidates and (_content_key(node) in content_keys or (not isinstance(node, str) and len(candidates) == 1)):
            return True
        return any(similarity(_features(node), _features(candidate)) >= 0.5 for candidate in candidates)

    wrappers = {}
    for outer in own:
        if isinstance(outer, str) or _content_key(outer) in content_keys or outer.identity() in identities:
            continue
        inner = outer
        for _ in range(_MAX_LAYERS):
            if inner.children and 2 * sum(map(is_on_other_side, inner.children)) >= len(inner.children):
                wrappers[outer] = inner.parts
                break
            if len(inner.children) != 1 or isinstance(only := inner.children[0], str):
                break
            inner = only
    return wrappers


def _content_key(node: Node) -> Hashable:
    return tag_class_id_key(node), "".join((node if isinstance(node, str) else node.text).split())
