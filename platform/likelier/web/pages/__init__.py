"""The dashboard. Each module here has a `blueprint`."""
