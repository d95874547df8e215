"""What `neo check` adds to replaying and comparing: its folder, the wait for the builds, and the repeats."""
