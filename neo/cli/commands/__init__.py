"""One module for each subcommand; it defines `command`."""
