"""Neo tests the next build on today's production traffic."""
