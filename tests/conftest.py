import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

pytest_plugins = ["tests.support.prefect_server"]


def pytest_collection_modifyitems(config, items):
    if "services" in config.option.markexpr:
        return
    reason = "needs PostgreSQL, an S3 server and Dask workers; run it with -m services"
    for item in items:
        if item.get_closest_marker("services"):
            item.add_marker(pytest.mark.skip(reason=reason))
