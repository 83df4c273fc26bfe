"""What every request passes first: who may ask, from where, and how much."""

import base64
import hmac
import ipaddress
import re
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY = 4 << 20
OPEN_PATHS = ("/health", "/ready")
"""Probes need no token, and tell nothing."""

_TOO_LARGE = f"the body is over {MAX_BODY >> 20} MiB; send smaller batches"
_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; base-uri 'none'; frame-ancestors 'none'"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def refusal(status: int, message: str) -> JSONResponse:
    """The one shape of every error."""
    headers = {401: {"WWW-Authenticate": 'Basic realm="chimein"'}, 503: {"Retry-After": "1"}}
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status, headers.get(status))


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_BODY:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        answer = self._objection(Headers(scope=scope), scope["path"]) or self._app
        await answer(scope, receive_within_limit, send_with_headers)

    def _objection(self, headers: Headers, path: str) -> JSONResponse | None:
        host = headers.get("host", "")
        # Any site can point a name of its own at 127.0.0.1, and then read this one from a browser.
        if self._token is None and not is_loopback(re.sub(r":\d+$", "", host)):
            return refusal(403, "without a token, only localhost is served; set CHIMEIN_TOKEN")
        if "origin" in headers and headers["origin"].partition("://")[2] != host:
            return refusal(403, "pages of other sites may not call this service; call it from your server")
        if self._token is not None and path not in OPEN_PATHS:
            offered = _token_in(headers.get("authorization", ""))
            if not hmac.compare_digest(offered, self._token.encode()):
                return refusal(401, "send the token as 'Authorization: Bearer TOKEN', or as the password")
        if int(headers.get("content-length", 0)) > MAX_BODY:
            return refusal(413, _TOO_LARGE)
        return None


def _token_in(authorization: str) -> bytes:
    """Programs send a bearer token. A browser asks its user for a password, and sends that."""
    scheme, _, value = authorization.partition(" ")
    with suppress(ValueError):
        if scheme.lower() == "basic":
            return base64.b64decode(value).partition(b":")[2]
    return value.encode("latin-1") if scheme.lower() == "bearer" else b""
