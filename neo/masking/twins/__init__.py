"""Masks a reply by the hits of its twin, which is nearly the same bytes and has had a full search.

That is another side's reply to the same request, or an earlier reply to the same URL. The result holds three kinds of
text: tokens, text that the full search left readable, and the changes. A change must be another number or another
generated id. Between two sides it may also be an edit that a full search has found harmless in the same markup of the
same route. The text around each change is searched all the same. Any other reply gets a full search.
"""
