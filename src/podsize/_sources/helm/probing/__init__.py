"""Finding which value feeds a rendered field, by rendering with other values."""
