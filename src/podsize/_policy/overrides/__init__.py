"""The classes and sizes that flags, annotations and recommendations ask for."""
