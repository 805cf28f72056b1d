"""The pages of the worker site. Each module has the `ROUTES` of one subject."""
