"""Words and groups the differences in the calls of the sandbox mode."""
