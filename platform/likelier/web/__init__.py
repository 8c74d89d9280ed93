"""HTTP: each route parses a request, calls one job and renders its answer."""
