"""The kinds that other projects define, by subject. A module or a YAML file holds each project."""
