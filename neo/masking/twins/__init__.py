"""Masks a reply by the hits of its twin: another side's reply to the same request, which is nearly the same bytes.

The result holds three kinds of text: tokens, text that the first reply's record shows too, and the changes. A change
must be another number, another generated id, or an edit that a full search has left readable before. The text around
each change is searched all the same. Any other reply gets a full search.
"""
