"""What Neo and the sandbox's agents send each other, and how that becomes records. It does no I/O."""
