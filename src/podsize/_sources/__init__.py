"""Each packaging's way from files to objects. Nothing here writes."""
