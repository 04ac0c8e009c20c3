"""Serves the live page from a thread of its own, and feeds it from a run's taps."""

import asyncio
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from aiohttp import web

from sonant.graphs import Plan
from sonant.monitor.roles import Roles
from sonant.monitor.spectra import Spectra, load_kernels
from sonant.monitor.updates import Monitor, Update
from sonant.runtime.taps import Taps
from sonant.web import guard, scene
from sonant.web.api import voice_routes
from sonant.web.audience import Audience
from sonant.web.profiles import Profiles, default_folder

UPDATE_S = 0.025

_STATIC = Path(__file__).parent / "static"
# Some systems' own tables give scripts a type that browsers refuse for modules.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_MAX_REQUEST_BYTES = 16 * 1024


class Page:
    """A page that is being served. Put `watch` among a job's watchers."""

    def __init__(self, plan: Plan, listener: socket.socket, *, microphone: bool) -> None:
        self._plan, self._listener, self._microphone = plan, listener, microphone
        self._port: int = listener.getsockname()[1]
        self.url = f"http://{guard.LOOPBACK}:{self._port}{guard.secret_path(self._port)}"
        self._audience = Audience(msgspec.json.encode({"scene": scene.describe(plan)}))
        self._loop = asyncio.new_event_loop()
        self._outcome: asyncio.Future[str] = self._loop.create_future()

    @contextmanager
    def served(self) -> Iterator[None]:
        thread = threading.Thread(target=self._run, daemon=True)
        thread.start()
        outcome = "failed"
        try:
            yield
            outcome = "finished"
        finally:
            self._loop.call_soon_threadsafe(self._outcome.set_result, outcome)
            thread.join()

    @contextmanager
    def watch(self, taps: Taps) -> Iterator[None]:
        if Roles.of(self._plan).pitch:
            load_kernels()
        spectra = Spectra(self._plan.source.spec.rate, scene.top_hz(self._plan))
        with Monitor(taps, microphone=self._microphone, spectra=spectra).showing(
            self._show, every_s=UPDATE_S
        ):
            yield

    def _show(self, update: Update) -> None:
        self._loop.call_soon_threadsafe(self._audience.tell, msgspec.json.encode({"update": update}))

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        app = web.Application(
            middlewares=[guard.only_own_page(self._port)], client_max_size=_MAX_REQUEST_BYTES
        )
        app.on_response_prepare.append(guard.add_safety_headers)
        page = web.Application()
        page.add_routes([web.get("/stream", self._audience.admit), *voice_routes(Profiles(default_folder()))])
        page.add_routes(_static_route(path) for path in _STATIC.iterdir() if path.suffix in _TYPES)
        app.add_subapp(guard.secret_path(self._port), page)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        await web.SockSite(runner, self._listener).start()
        await self._audience.dismiss(msgspec.json.encode({"outcome": await self._outcome}))
        await runner.cleanup()


def _static_route(path: Path) -> web.RouteDef:
    async def send(_: web.Request) -> web.Response:
        return web.Response(body=path.read_bytes(), content_type=_TYPES[path.suffix], charset="utf-8")

    return web.get("/" if path.name == "index.html" else f"/{path.name}", send)


@contextmanager
def serve(plan: Plan, port: int, *, microphone: bool) -> Iterator[Page]:
    """Serve a graph's page, before its nodes start. Port 0 is any free one."""
    with guard.listen(port) as listener, (page := Page(plan, listener, microphone=microphone)).served():
        yield page
