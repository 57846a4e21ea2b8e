"""These kinds each run one application for people to log in to."""
