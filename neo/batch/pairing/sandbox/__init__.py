"""Compares the calls that N and N+1 made in the sandbox mode.

Both sides got the same answers, so only what they asked can differ. A difference belongs to the pair of the request
that made the call: a pair stays one request, however many queries it makes.
"""
