"""The HTTP application: the API, the probes and the page, behind one guard."""

from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from chimein.errors import InputError, UnknownIdError
from chimein.service import reads, schemas, writes
from chimein.service.databases import StoreError
from chimein.service.follower import Follower
from chimein.service.guard import Guard, refusal
from chimein.service.metrics import Timed, registry_of
from chimein.service.upkeep import Upkeep

PAGE = Path(__file__).with_name("page")
ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": schemas.Error, "description": "The request cannot be used as it is."},
    503: {"model": schemas.Error, "description": "The store is away or full. Send the request again."},
}


def create_app(follower: Follower, upkeep: Upkeep, token: str | None) -> ASGIApp:
    # FastAPI's own documentation pages load scripts from other sites.
    app = FastAPI(title="chimein", version=version("chimein"), docs_url=None, redoc_url=None)
    registry = registry_of(follower, upkeep)
    app.include_router(reads.routes(follower), prefix="/v1", responses=ERRORS)
    app.include_router(writes.routes(follower), prefix="/v1", responses=ERRORS)

    @app.get("/v1/status", tags=["operate"])
    def status() -> schemas.Status:
        positions, replica = follower.positions, follower.replica
        return schemas.Status(
            posts=len(replica.recommender),
            simulated=replica.recommender.simulated,
            trained=replica.recommender.trained,
            notes=list(replica.recommender.notes),
            position=replica.position,
            model_position=replica.fitted,
            fitted_at=datetime.fromtimestamp(positions.fitted_at, UTC) if positions.fitted_at else None,
            refitting=min(positions.settled, replica.fitted) < positions.last_request,
            refit_error=upkeep.error,
            erasing=positions.erasing,
        )

    @app.get("/health", tags=["operate"])
    async def health() -> dict[str, str]:
        """200 while the process is alive."""
        return {"status": "alive"}

    @app.get("/ready", tags=["operate"], responses={503: ERRORS[503]})
    async def ready() -> dict[str, str]:
        """200 while the process is in step with the store."""
        if follower.trouble is not None:
            raise HTTPException(503, "not in step with the store; the service's log says why")
        return {"status": "ready"}

    @app.get("/metrics", tags=["operate"], response_class=Response)
    def metrics() -> Response:
        """In Prometheus's text format."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(PAGE / "index.html")

    app.mount("/page", StaticFiles(directory=PAGE), name="page")
    for kind in (RequestValidationError, HTTPException, InputError, UnknownIdError, StoreError, Exception):
        app.add_exception_handler(kind, _explain)
    return Timed(Guard(app, token), registry)


async def _explain(request: Request, error: Exception) -> Response:
    match error:
        case RequestValidationError() if isinstance(error.body, bytes):
            return refusal(415, "send JSON, with the header 'Content-Type: application/json'")
        case RequestValidationError():
            first = error.errors()[0]
            place = "".join(f"[{step}]" if isinstance(step, int) else f".{step:.60}" for step in first["loc"])
            return refusal(422, f"{place[1:]}: {first['msg'].removeprefix('Value error, ')}")
        case HTTPException():
            return refusal(error.status_code, error.detail)
        case InputError():
            return refusal(422, str(error))
        case UnknownIdError():
            return refusal(404, str(error))
        case StoreError():
            return refusal(503, str(error))
        case _:
            return refusal(500, "something went wrong in chimein; the service's log says what")
