"""The hooks for Redis, HTTP, mail and tasks. `neo_agent.registry.HOOKS` says when each is installed."""
