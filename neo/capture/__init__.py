"""The capture core: which requests are mirrored, and how exchanges and copies become records. No I/O."""
