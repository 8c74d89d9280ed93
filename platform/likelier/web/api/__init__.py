"""The JSON API. Each module here has a `blueprint`."""
