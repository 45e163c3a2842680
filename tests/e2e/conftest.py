import pytest
from support import ROOT, datahub, dbt, openapi, postgres
from support.product import Project
from support.pulls import Forge


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def shop(project):
    project.copy_shop()
    project.commit()
    return project


@pytest.fixture
def github(shop, tmp_path):
    fake = Forge(tmp_path / "github")
    shop.git("push", str(fake.folder), "main")
    shop.env |= fake.env
    yield fake
    fake.close()
    # Signing in is on GitHub's site, and no part of its API.
    for request in (own for own in fake.requests if not own.path.startswith("/login/")):
        openapi.check(request)


@pytest.fixture(scope="session")
def stand_in():
    if not datahub.STAND_IN.exists():
        pytest.skip("the DataHub stand-in is not beside this repository")
    return datahub.stand_in


@pytest.fixture(scope="session")
def shop_catalog(stand_in):
    with stand_in(ROOT / "examples/shop/catalog.json") as running:
        yield running


@pytest.fixture
def hub(shop, shop_catalog):
    """The shop, with its catalog served live in place of the export."""
    shop_catalog.control("reset", {})
    shop.replace("shearpin.toml", 'metadata = ["catalog.json"]\n', "")
    shop.commit()
    shop.env["DATAHUB_GMS_URL"] = shop_catalog.url
    return shop_catalog


@pytest.fixture(scope="session")
def pg():
    with postgres.running() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def either_store(request, project, pg):
    """Runs a test on each kind of store."""
    project.env["SHEARPIN_STATE"] = pg.database() if request.param == "postgres" else str(project.home / "state")
    return project.env["SHEARPIN_STATE"]


@pytest.fixture(scope="session")
def built_store(tmp_path_factory):
    built = Project(tmp_path_factory.mktemp("store"))
    dbt.build(built, dbt.FILES)
    return built


@pytest.fixture
def store(project, built_store):
    """A dbt project that has been built, documented and committed."""
    dbt.copy(built_store, project)
    return project
