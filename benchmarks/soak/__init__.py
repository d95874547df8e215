"""The proxy and the collector under load with faults, in each mode. Every request must be accounted for."""
