"""One hook for each driver."""
