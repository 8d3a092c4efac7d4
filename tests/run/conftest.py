import multiprocessing

import pytest
from distributed import Client, LocalCluster


@pytest.fixture(scope="package")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        LocalCluster(host="127.0.0.1", processes=True, **options) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def scratch(tmp_path_factory, monkeypatch):
    """Where the search keeps its temporary files. None may be left."""
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.setenv("JOBLIB_TEMP_FOLDER", str(folder))
    yield folder
    assert not [path for path in folder.rglob("*") if path.is_file()]
    assert not list(folder.glob("marginselect*"))


@pytest.fixture(autouse=True, scope="package")
def quick_forks():
    """Or each worker of the multiprocessing backend takes seconds to import these."""
    multiprocessing.set_forkserver_preload(["tests.support"])
