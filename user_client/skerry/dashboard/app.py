"""The dashboard's web application. It has no login, so it answers only its own page, on this machine."""

from pathlib import Path

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from skerry.client import Client
from skerry.dashboard.metrics import ClusterCollector
from skerry.report import page
from skerry_shared.errors import InputError, SkerryError
from skerry_shared.protocol.messages.commands import Ending, GetInterim, GetResult, Progress, WorkerInfo
from skerry_shared.record import Record

ENDED_SHOWN = 50
HOSTS = ["127.0.0.1", "localhost", "dashboard"]  # the last is for a Prometheus on Compose's network
OWN_PAGE_ONLY = (
    "default-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
)
NO_SCRIPTS = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"


class Overview(Record):
    jobs: list[Progress]
    older: int  # ended jobs that are left out
    workers: list[WorkerInfo]


class Detail(Record):
    progress: Progress
    ending: Ending


def application(client: Client) -> Starlette:
    registry = CollectorRegistry()
    registry.register(ClusterCollector(client))

    def overview(_: Request) -> Response:
        jobs = client.jobs()
        ended = [job for job in reversed(jobs) if job.ended]
        shown = [*(job for job in jobs if not job.ended), *ended[:ENDED_SHOWN]]
        return _json(Overview(jobs=shown, older=len(jobs) - len(shown), workers=client.workers()))

    def detail(request: Request) -> Response:
        job = client.job(request.path_params["job"])
        with client.rpc() as rpc:
            ending = rpc.request(GetInterim(job=job.id), Ending)
        return _json(Detail(progress=job.progress(), ending=ending))

    def cancel(request: Request) -> Response:
        if request.headers.get("origin") != f"http://{request.headers['host']}":
            return PlainTextResponse("only the dashboard's own page may cancel a job", 403)
        return _json(client.job(request.path_params["job"]).cancel())

    def report(request: Request) -> Response:
        with client.rpc() as rpc:
            result = rpc.result(rpc.request(GetResult(job=client.job(request.path_params["job"]).id), Ending))
        if result.findings is None:
            raise InputError(f"job {result.id} ended without a model")
        return HTMLResponse(page.report(result), headers={"Content-Security-Policy": NO_SCRIPTS})

    def metrics(_: Request) -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return Starlette(
        routes=[
            Route("/api/overview", overview),
            Route("/api/jobs/{job}", detail),
            Route("/api/jobs/{job}/cancel", cancel, methods=["POST"]),
            Route("/jobs/{job}/report", report),
            Route("/metrics", metrics),
            Mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True)),
        ],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=HOSTS),  # against DNS rebinding
            Middleware(BaseHTTPMiddleware, dispatch=_closed_to_other_sites),
        ],
        exception_handlers={SkerryError: _in_a_line},
    )


async def _closed_to_other_sites(request: Request, call_next: RequestResponseEndpoint) -> Response:
    response = await call_next(request)
    response.headers.setdefault("Content-Security-Policy", OWN_PAGE_ONLY)
    response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Cache-Control"] = "no-store"
    return response


def _json(record: Record) -> Response:
    return Response(record.model_dump_json(), media_type="application/json")


def _in_a_line(_: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 404 if isinstance(error, InputError) else 503)
