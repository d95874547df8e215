"""The entry's part of the sandbox mode.

`exchange.py` holds N's record back. `entry.py` waits for N's capture and posts it to the sandbox. Both leave the
envelopes unparsed, and hand them as a `SandboxRun` to the masking process, where `records.py` opens them.
"""
