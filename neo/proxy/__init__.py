"""The proxy. A supervisor runs workers; each worker relays traffic and feeds a writer that masks and spools.

    supervisor -> worker: connection -> relay -> the addons (sampler, copier, exchange) -> outbox -> writer

Nothing is imported here: each of the three processes loads only its own part.
"""
