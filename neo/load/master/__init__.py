"""The master process of a load test: it starts the workers and adds up their reports."""
