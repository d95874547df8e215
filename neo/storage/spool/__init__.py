"""The spool, where masked records wait on disk until the store has them."""
