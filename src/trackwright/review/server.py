"""The editor over HTTP, for a browser on this machine."""

import logging
import socket
from collections.abc import Callable
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import uvicorn
from fastapi import Body, FastAPI, Query, Request, Response
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trackwright.core.errors import InputError
from trackwright.review.editor import Editor
from trackwright.review.edits import Frame, OverlapError
from trackwright.review.project import Project
from trackwright.review.store import SaveError, StaleError

log = logging.getLogger(__name__)

_PAGE = {path.name: path for path in (Path(__file__).parent / "page").iterdir()}
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_MAX_UPLOAD_BYTES = 2_000_000_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
Revision = Annotated[str, Query(min_length=1, max_length=64)]


class _LocalOnly:
    """Refuses what another site's page sends, also under a name that it has pointed at this machine."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        host = headers.get("host", "")
        allowed = (
            host.partition(":")[0].lower() in ("127.0.0.1", "localhost")
            and headers.get("origin", f"http://{host}") == f"http://{host}"
            and (headers.get("sec-fetch-site", "none") in ("none", "same-origin") or scope["path"] == "/")
        )
        refusal = JSONResponse({"message": "The editor answers only its own page, on this machine."}, 403)
        await (self.app if allowed else refusal)(scope, receive, send_with_headers)


def make_app(editor: Editor) -> FastAPI:
    # Without a schema there are no documentation pages, which would load scripts from the internet.
    app = FastAPI(
        openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
    )
    app.add_middleware(_LocalOnly)

    @app.exception_handler(InputError)
    def refuse(request: Request, error: InputError) -> Response:
        status = 409 if isinstance(error, StaleError) else 503 if isinstance(error, SaveError) else 422
        overlap = {"overlap": int(error.frames[0])} if isinstance(error, OverlapError) else {}
        return JSONResponse({"message": str(error)} | overlap, status)

    @app.get("/api/project")
    def overview() -> Response:
        return JSONResponse(editor.overview())

    @app.get("/api/pulse")
    def pulse() -> Response:
        return JSONResponse(editor.pulse())

    @app.get("/api/boxes")
    def boxes(first: Frame, count: Annotated[int, Query(ge=1, le=256)]) -> Response:
        return Response(editor.boxes(first, first + count - 1), media_type="application/octet-stream")

    @app.get("/api/lanes")
    def lanes(track: Annotated[list[int], Query(max_length=200)]) -> Response:
        return JSONResponse([editor.lane(identity) for identity in track])

    @app.get("/api/outline")
    def outline(track: int, frame: Frame) -> Response:
        return JSONResponse(editor.outline(track, frame))

    @app.get("/api/frame")
    def frame(number: int, sharp: bool = True) -> Response:
        return _picture(editor.pictures.frame(number, sharp) if editor.pictures else b"")

    @app.get("/api/thumbnail")
    def thumbnail(track: int) -> Response:
        return _picture(editor.thumbnail(track))

    @app.get("/api/doubts")
    def doubts(limit: Annotated[int, Query(ge=1, le=1000)] = 50) -> Response:
        return JSONResponse(editor.doubts(limit))

    @app.post("/api/edit")
    def edit(
        base: Revision, revision: Revision, action: str, arguments: Annotated[dict[str, Any], Body()], near: Frame = 1
    ) -> Response:
        state = editor.edit(base, revision, action, arguments)
        return JSONResponse(state | {"patch": editor.patch(state, near)})

    @app.post("/api/marks")
    def marks(base: Revision, drawn: Annotated[dict[str, Any], Body()]) -> Response:
        return JSONResponse(editor.marking.save(base, drawn))

    @app.post("/api/import")
    async def load(base: Revision, revision: Revision, name: str, request: Request) -> Response:
        if not 0 < int(request.headers.get("content-length", 0)) <= _MAX_UPLOAD_BYTES:
            raise InputError(f"{name} is empty, or larger than the limit of {_MAX_UPLOAD_BYTES // 10**9} GB.")
        with TemporaryDirectory() as folder:
            path = Path(folder) / f"tracks{''.join(filter(str.isprintable, PurePath(name).suffix[:9]))}"
            with path.open("wb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
            return JSONResponse(await run_in_threadpool(editor.load, base, revision, path, name))

    @app.get("/api/export")
    def export(format: str) -> Response:
        with TemporaryDirectory() as folder:
            editor.export(path := Path(folder) / "tracks", format)
            return Response(path.read_bytes(), media_type="application/octet-stream")

    @app.get("/api/model")
    def model() -> Response:
        return Response(editor.model(), media_type="application/octet-stream")

    @app.get("/")
    @app.get("/{name}")
    def page(name: str = "index.html") -> Response:
        if name not in _PAGE:
            return JSONResponse({"message": "There is no such file."}, 404)
        return Response(_PAGE[name].read_bytes(), media_type=_TYPES.get(_PAGE[name].suffix))

    return app


def _picture(data: bytes) -> Response:
    return Response(data, media_type="image/jpeg") if data else Response(status_code=204)


def listen(port: int) -> socket.socket:
    """On the loopback address. Port 0 is any that is free."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(f"Cannot listen on port {port} ({error.strerror}). Choose another with --port.") from error
    # Otherwise a small answer may wait 40 ms for the browser to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(project: Project, listener: socket.socket, announce: Callable[[str], object]) -> None:
    """Run until interrupted. `announce` is given the page's address."""
    editor = Editor(project)
    config = uvicorn.Config(
        make_app(editor), log_level="warning", lifespan="off", ws="none", proxy_headers=False, timeout_keep_alive=60
    )
    try:
        announce(f"http://127.0.0.1:{listener.getsockname()[1]}/")
        uvicorn.Server(config).run([listener])
    finally:
        if editor.pictures:
            editor.pictures.close()
