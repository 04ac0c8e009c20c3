"""The page's requests for voices: list them, fit one, save it and delete it."""

from collections.abc import Awaitable, Callable

import msgspec
from aiohttp import web

from sonant.nodes.sources.voices import TARGETS
from sonant.protocol import SonantError
from sonant.web.profiles import NameTaken, Profiles
from sonant.web.targets import CORNERS, KEYWORDS, Targets, fit, typical


class _Voice(msgspec.Struct):
    name: str = ""
    corners: Targets = {}
    replace: bool = False


def voice_routes(profiles: Profiles) -> list[web.RouteDef]:
    def listing(_: _Voice) -> object:
        saved, problems = profiles.read()
        return {
            "keywords": KEYWORDS,
            "corners": CORNERS,
            "typical": {voice: typical(voice) for voice in TARGETS},
            "profiles": [{"name": each.name, "targets": fit(each.corners)} for each in saved],
            "problems": problems,
        }

    def save(voice: _Voice) -> object:
        return profiles.save(voice.name, voice.corners, replace=voice.replace)

    return [
        web.get("/voices", _as_json(listing)),
        web.post("/voices", _as_json(save)),
        web.delete("/voices", _as_json(lambda voice: profiles.delete(voice.name))),
        web.post("/voices/fit", _as_json(lambda voice: fit(voice.corners))),
    ]


def _as_json(answer: Callable[[_Voice], object]) -> Callable[[web.Request], Awaitable[web.Response]]:
    async def handle(request: web.Request) -> web.Response:
        try:
            status, body = 200, answer(msgspec.json.decode(await request.read() or b"{}", type=_Voice))
        except (SonantError, msgspec.MsgspecError, UnicodeError) as error:
            status, body = 409 if isinstance(error, NameTaken) else 400, {"error": str(error)}
        return web.Response(status=status, body=msgspec.json.encode(body), content_type="application/json")

    return handle
