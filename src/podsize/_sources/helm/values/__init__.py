"""The values that the user gives a release."""
