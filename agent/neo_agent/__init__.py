"""The agent of Neo's sandbox. It captures what build N asks and is told, and answers build N+1 from that."""
