"""One module for each subcommand, named after it, with a click command called `command`."""
