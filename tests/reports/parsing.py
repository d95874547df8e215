"""Reads the pages of a report in tests."""

from selectolax.lexbor import LexborHTMLParser


def read_page(path):
    return LexborHTMLParser(path.read_text())


def texts(tree, selector):
    return [" ".join(node.text().split()) for node in tree.css(selector)]
