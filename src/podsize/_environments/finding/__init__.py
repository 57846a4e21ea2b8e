"""Finding the sources below some paths, and parting them into environments."""
