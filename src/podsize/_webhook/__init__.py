"""The mutating admission server."""
