"""A worker process of a load test: it runs the clients."""
