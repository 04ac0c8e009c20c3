"""An address for opening a browser, which gives nothing away once it has been used."""

import hmac
import secrets

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware


def one_ticket(address: str) -> tuple[str, Middleware]:
    """An address that leads to the secret one only once, and the middleware for it, to go before the guard.

    Other accounts can read a browser's command line, so the secret address must never be on it.
    """
    path, used = f"/{secrets.token_hex(16)}", False

    @web.middleware
    async def redeem(request: web.Request, handler: Handler) -> web.StreamResponse:
        nonlocal used
        if used or not hmac.compare_digest(request.raw_path.encode(errors="replace"), path.encode()):
            return await handler(request)
        used = True
        raise web.HTTPFound(address)

    return address.rsplit("/", 2)[0] + path, redeem
