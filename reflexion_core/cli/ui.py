"""`reflexion ui`."""

import os
import socket
import sys
from argparse import Namespace

from reflexion_core import paths
from reflexion_core.cli.output import Outcome
from reflexion_core.errors import InputError

_USUAL_PORTS = range(8501, 8601)


def ui(args: Namespace) -> Outcome:
    port = next(filter(_is_free, [args.port] if args.port else _USUAL_PORTS), None)
    if port is None:
        raise InputError(f"Port {args.port or 8501} cannot be used; choose another with --port.")
    has_screen = sys.platform != "linux" or os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")

    from streamlit.web import cli

    flags = [
        f"--server.port={port}",
        f"--server.headless={args.no_browser or not has_screen}",
        # The config file says so too, but a STREAMLIT_ variable would outrank it.
        "--server.address=127.0.0.1",
        "--browser.gatherUsageStats=false",
    ]
    cli.main(["run", str(paths.app_root() / "app.py"), *flags], prog_name="streamlit")
    return {}, 0


def _is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except (OSError, OverflowError):
        return False
    return True
