"""A viser server that only its own page, on this machine, can use.

Left alone, viser lets a page from any site read the scene over its socket, and opens a public tunnel to it at any
client's request. It has no public switch for either, so this reaches into it, and fails if it has changed.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import viser
from viser import _messages

from trackwright.core.errors import InputError


@contextmanager
def private_server(port: int) -> Iterator[viser.ViserServer]:
    """Port 0 is any that is free."""
    with redirect_stdout(io.StringIO()):  # It prints a banner even when it is not verbose.
        server = viser.ViserServer("127.0.0.1", port, label="Trackwright", verbose=False)
    try:
        if port not in (0, server.get_port()):  # It has moved on to the next free one.
            raise InputError(f"Cannot listen on port {port}. Choose another with --port.")
        sockets = server._websock_server
        sockets.unregister_handler(_messages.ShareUrlRequest)
        connections = sockets._live_connections

        async def refuse_strangers(client: Any) -> None:
            """Runs before anything is sent to the client."""
            connection = connections[client.client_id]
            host, origin = (",".join(connection.request.headers.get_all(key)) for key in ("Host", "Origin"))  # type: ignore[union-attr]
            if host.partition(":")[0].lower() not in ("127.0.0.1", "localhost") or origin != f"http://{host}":
                connection.transport.abort()
                await connection.wait_closed()

        sockets.on_client_connect(refuse_strangers)
        sockets.disconnect_all_clients()
        server.gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False)
        server.gui.main_panel.dock_right()
        yield server
    finally:
        with redirect_stdout(io.StringIO()):
            server.stop()
