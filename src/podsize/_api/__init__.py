"""The public functions and classes. `podsize/__init__.py` exports them."""
