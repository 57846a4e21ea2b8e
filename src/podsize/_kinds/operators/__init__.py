"""The operators whose kinds are loaded on first use: described in `data`, or computed here."""
