"""What `serve` and `demo` share."""

import os

import click

from likelier.cli._options import together

listening_options = together(
    click.option("--host", default="127.0.0.1", show_default=True, help="Address to listen on."),
    click.option("--port", default=8000, type=click.IntRange(1, 65535), show_default=True),
    click.option(
        "--workers",
        default=min(os.cpu_count() or 1, 4),
        type=click.IntRange(1, 64),
        help="Processes. [default: one for each core, up to 4]",
    ),
)


def local_url(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
