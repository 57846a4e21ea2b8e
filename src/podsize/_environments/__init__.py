"""From some paths to the environments that they hold, with every source read."""
