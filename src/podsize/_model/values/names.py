"""The forms of names that the API server accepts, as regular expressions."""

DNS_LABEL = "[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
NAME_PART = "[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
QUALIFIED_NAME = rf"(?:(?=[^/]{{1,253}}/){DNS_LABEL}(?:\.{DNS_LABEL})*/)?{NAME_PART}"
"""This is the form of a label's key and of a resource's name, such as example.com/pool."""
