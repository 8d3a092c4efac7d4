import matplotlib
import pytest
from hypothesis import HealthCheck, settings
from sklearn import config_context
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

from tests import resampling

matplotlib.use("Agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("resampling") and not resampling.IS_INSTALLED:
        pytest.skip("needs imbalanced-learn")


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    """Thread pools only slow down fits this small, above all beside other test processes."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def binary():
    return make_classification(400, 8, n_informative=4, flip_y=0.1, random_state=0)


@pytest.fixture
def multiclass():
    return make_classification(400, 8, n_informative=5, n_classes=3, random_state=0)


@pytest.fixture
def routing():
    with config_context(enable_metadata_routing=True):
        yield
