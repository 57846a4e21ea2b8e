"""From the sources below some paths to the environments that they make up."""
