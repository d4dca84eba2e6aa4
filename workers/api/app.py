"""The routes, put together."""

from litestar import Litestar, get

from pipeline.store.store import Store
from schemas.config import Config


def create_app(config: Config, store: Store) -> Litestar:
    @get("/v1/ladders")
    async def ladders() -> list[str]:
        return await store.ladders()

    return Litestar([ladders], openapi_config=None, logging_config=None)
