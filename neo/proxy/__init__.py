"""`neo proxy`: a supervisor runs the workers, and each worker accepts clients and passes their requests on.

    supervisor -> worker -> listener -> neo.mitm (HTTP) -> addons -> neo.capture -> the masking process

Nothing is imported here, so that each process loads only its own part.
"""
