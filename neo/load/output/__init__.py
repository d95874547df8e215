"""Shows the results of a load test in the terminal and as a page."""
