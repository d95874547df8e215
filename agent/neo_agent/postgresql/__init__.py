"""PostgreSQL in the sandbox.

On N, a hook in `drivers` hands each statement and its raw result to `capture`. On N+1 the real driver connects to the
`stand_in`, which speaks the wire protocol and gets its answers from `matching`. So pools, types and exceptions are the
driver's own. A read that N did not make goes to the `broker`, outside the fence.
"""
