import shutil
import subprocess
import sys
import warnings
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import sklearn
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from marginselect._run import digest as digest_module
from marginselect._run.digest import Digests
from tests.run.doubles import Traced, fits
from tests.support import Threshold, select

THRESHOLDS = [0.0, 0.1, 0.2, 0.3]


def digest(value):
    return Digests().of(value)


@pytest.fixture
def selector(tmp_path):
    return select(Traced(tmp_path), {"threshold": THRESHOLDS}, checkpoint=tmp_path / "saved")


def n_searched(folder):
    """Leaves out the pick's own fit, which only a search that fitted nothing is sure to make."""
    return len({threshold for threshold, _ in fits(folder)})


def untimed(selector):
    table = pd.DataFrame(selector.cv_results_)
    return table.drop(columns=table.filter(like="_time").columns)


SCRIPT = """
import signal, sys
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import FunctionTransformer
from tests.run.doubles import Traced
from tests.support import Threshold, select

class Mine(Traced):
    def predict(self, X):
        return super().predict(X) if "a" in {"a", "b", "c"} else None

signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
folder, *saved = sys.argv[1:]
X, y = make_classification(300, 4, random_state=0)
X = pd.DataFrame(X, columns=list("abcd")).assign(text=["x", "y", "z"] * 100)
candidates = [("forest", RandomForestClassifier()), ("mine", Mine(folder)),
              ("last", Mine(folder, 9, "interrupt once"))]
selector = select(
    candidates, {"forest__n_estimators": [3, 9], "mine__threshold": [1, 2]}, cv=2,
    preprocessor=FunctionTransformer(lambda X: X.drop(columns="text") * 2),
    scoring=["f1", "accuracy"], checkpoint=folder + "/saved",
)

def show():
    selector.fit(X, y)
    table = pd.DataFrame(selector.cv_results_).filter(regex="^(?!.*_time)")
    return table.to_json(), selector.certificate_, selector.predict(X).tolist()

resumed = show()
selector.set_params(checkpoint=None, mine__folder=saved[0], last__folder=saved[0], last__how=None)
assert resumed == show()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It sends a POSIX signal.")
def test_after_ctrl_c_a_new_process_goes_on_to_the_unbroken_result(tmp_path):
    (tmp_path / "other").mkdir()
    command = [sys.executable, "-c", SCRIPT, tmp_path, tmp_path / "other"]
    options = {"cwd": Path(__file__).parents[2], "capture_output": True, "text": True}
    assert "KeyboardInterrupt" in subprocess.run(command, **options).stderr
    assert [threshold for threshold, _ in fits(tmp_path)] == [1, 2, 9]
    resumed = subprocess.run(command, **options)
    assert resumed.returncode == 0, resumed.stderr
    assert [threshold for threshold, _ in fits(tmp_path)] == [1, 2, 9, 9]


def test_a_finished_search_fits_only_its_pick_again(binary, selector, tmp_path):
    first = untimed(selector.fit(*binary)), selector.certificate_
    assert n_searched(tmp_path) == 4
    selector.set_params(n_jobs=2, verbose=0, max_time=1e-9).fit(*binary)
    assert len(fits(tmp_path)) == 1
    assert untimed(selector).equals(first[0])
    assert selector.certificate_ == first[1]


def test_a_longer_grid_keeps_the_work_of_the_shorter(binary, selector, tmp_path):
    selector.fit(*binary)
    fits(tmp_path)
    selector.set_params(param_grid={"threshold": [7.0, *THRESHOLDS]}).fit(*binary)
    assert len(fits(tmp_path)) <= 2
    resumed = untimed(selector)
    assert resumed.equals(untimed(selector.set_params(checkpoint=None).fit(*binary)))


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[: len(content) // 2],
        lambda content: b"",
        lambda content: content.replace(b"ok", b"no"),
    ],
)
def test_a_damaged_entry_is_made_again(binary, selector, tmp_path, damage):
    expected = untimed(selector.fit(*binary))
    fits(tmp_path)
    for entry in (tmp_path / "saved").iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    assert untimed(selector.fit(*binary)).equals(expected)
    assert n_searched(tmp_path) == 4
    selector.fit(*binary)
    assert n_searched(tmp_path) == 1


def one_changed(values):
    values = values.copy()
    values[-1] = 1 - values[-1]
    return values


CHANGES = {
    "X": lambda selector, X, y: selector.fit(one_changed(X), y),
    "y": lambda selector, X, y: selector.fit(X, one_changed(y)),
    "groups": lambda selector, X, y: selector.fit(X, y, groups=np.arange(len(y)) // 2),
    "split": lambda selector, X, y: selector.set_params(validation_size=0.3).fit(X, y),
    "scorer": lambda selector, X, y: selector.set_params(scoring="f1").fit(X, y),
    "train score": lambda selector, X, y: selector.set_params(return_train_score=True).fit(X, y),
    "parameter": lambda selector, X, y: selector.set_params(traced__column=1).fit(X, y),
    "step": lambda selector, X, y: selector.set_params(preprocessor=StandardScaler()).fit(X, y),
    "outer step": lambda selector, X, y: make_pipeline(StandardScaler(), selector).fit(X, y),
    "config": lambda selector, X, y: sklearn.config_context(assume_finite=True)(selector.fit)(X, y),
}


@pytest.mark.parametrize("change", CHANGES)
def test_nothing_is_reused_after_a_change(binary, selector, tmp_path, change):
    selector.fit(*binary)
    fits(tmp_path)
    CHANGES[change](selector, *binary)
    assert n_searched(tmp_path) == 4


def test_nothing_is_reused_under_another_version(binary, selector, tmp_path, monkeypatch):
    selector.fit(*binary)
    fits(tmp_path)
    monkeypatch.setattr(digest_module, "_package_version", lambda name: "99")
    selector.fit(*binary)
    assert n_searched(tmp_path) == 4


def test_other_weights_give_their_own_result(binary, tmp_path):
    X, y = binary
    saved = select(LogisticRegression(), {"tol": [1e-4, 1e-1]}, checkpoint=tmp_path)
    saved.fit(X, y, sample_weight=1 + y)
    saved.fit(X, y, sample_weight=2 - y)
    plain = select(LogisticRegression(), {"tol": [1e-4, 1e-1]}).fit(X, y, sample_weight=2 - y)
    assert untimed(saved).equals(untimed(plain))


def test_a_failure_is_tried_again(binary, tmp_path):
    selector = select([("a", Traced(tmp_path / "late")), ("b", Traced(tmp_path))])
    with pytest.warns(sklearn.exceptions.FitFailedWarning):
        selector.set_params(checkpoint=tmp_path / "saved").fit(*binary)
    (tmp_path / "late").mkdir()
    assert list(selector.fit(*binary).cv_results_["status"]) == ["ok", "ok"]


@pytest.mark.parametrize(
    "options",
    [
        {"random_state": None},
        {"random_state": np.random.RandomState(0)},
        {"cv": KFold(shuffle=True)},
        {"cv": ShuffleSplit()},
    ],
)
def test_a_call_that_cannot_be_repeated_is_refused(binary, selector, tmp_path, options):
    with pytest.raises(ValueError, match="integer random_state"):
        selector.set_params(**options).fit(*binary)
    assert fits(tmp_path) == []
    selector.set_params(random_state=0, cv=2).fit(*binary)


def test_what_cannot_be_hashed_is_refused(binary, selector):
    class Reading:
        def __init__(self):
            self.rows = (row for row in range(3))

        def __call__(self, model, X, y):
            return 0.0

    with pytest.raises(TypeError, match="checkpoint needs .* pickled"):
        selector.set_params(scoring=Reading()).fit(*binary)


class ReadsAFile(Threshold):
    """Reads its column from a file, which no hash can see."""

    def __init__(self, path, column=0):
        super().__init__(column, 0.0)
        self.path = path

    def predict(self, X):
        column = (self.column + int(Path(self.path).read_text())) % X.shape[1]
        return (X[:, column] > 0).astype(int)


@pytest.mark.parametrize("edited", ["the pick", "a loser"])
def test_an_edit_that_the_hash_misses_starts_the_search_again(binary, tmp_path, edited):
    y = binary[1]
    X = np.column_stack([y, binary[0][:, :2], y ^ (np.arange(400) % 5 == 0)])
    path = tmp_path / "shift"
    path.write_text("0")
    grid = {"file__column": [0, 1] if edited == "the pick" else [1, 2]}
    selector = select([("plain", Threshold(3)), ("file", ReadsAFile(path))], grid)
    selector.set_params(checkpoint=tmp_path / "saved").fit(X, y)
    path.write_text("3")
    with pytest.warns(RuntimeWarning, match="does not score as the checkpoint says"):
        resumed = untimed(selector.fit(X, y)), selector.certificate_
    with warnings.catch_warnings(action="error"):  # the new entries are right
        assert selector.fit(X, y).certificate_ == resumed[1]
    assert resumed[0].equals(untimed(selector.set_params(checkpoint=None).fit(X, y)))
    assert resumed[1] == selector.certificate_
    assert selector.best_score_ == 1


class Shifted(Threshold):
    def fit(self, X, y, up=0):
        self.shift_ = up
        return super().fit(X, y)

    def predict(self, X):
        return super().predict(X + self.shift_)


def test_nothing_is_reused_when_a_fit_parameter_goes_elsewhere(binary, tmp_path):
    selector = select([("a", Shifted()), ("b", Shifted(1))], checkpoint=tmp_path)
    selector.fit(*binary, a__up=9)
    swapped = select([("b", Shifted()), ("a", Shifted(1))], checkpoint=tmp_path)
    with warnings.catch_warnings(action="error"):
        resumed = untimed(swapped.fit(*binary, a__up=9))
    assert resumed.equals(untimed(swapped.set_params(checkpoint=None).fit(*binary, a__up=9)))


class Wrecks(Threshold):
    def __init__(self, folder, leaves_a_file, column=0):
        super().__init__(column)
        self.folder = folder
        self.leaves_a_file = leaves_a_file

    def fit(self, X, y):
        shutil.rmtree(self.folder, ignore_errors=True)
        if self.leaves_a_file:
            Path(self.folder).touch()
        return super().fit(X, y)


def test_a_folder_that_goes_or_cannot_be_written_does_not_end_the_search(binary, tmp_path):
    folder, grid = tmp_path / "saved", {"column": range(3)}
    expected = select(Threshold(), grid).fit(*binary).best_score_
    assert (
        select(Wrecks(folder, False), grid, checkpoint=folder).fit(*binary).best_score_ == expected
    )
    with pytest.warns(RuntimeWarning, match="cannot be written") as caught:
        selector = select(Wrecks(folder, True), grid, checkpoint=folder).fit(*binary)
    assert (selector.best_score_, len(caught)) == (expected, 1)


class CountsReads:
    reads = 0

    def __getstate__(self):
        CountsReads.reads += 1
        return {}


def test_what_a_step_reads_is_hashed_once_a_search(binary, tmp_path):
    namespace = {"__name__": "__main__", "VECTORS": {"word": CountsReads()}}
    exec("embed = lambda X: X * len(VECTORS)", namespace)
    step = FunctionTransformer(namespace["embed"])
    before = CountsReads.reads
    select(Threshold(), {"column": range(8)}, preprocessor=step, checkpoint=tmp_path).fit(*binary)
    assert CountsReads.reads == before + 1


READERS = {
    "module.function": "import mymodule\nvalue = lambda: mymodule.f()",
    "module as a parameter": "import mymodule\nvalue = dict(module=mymodule)",
    "module handed on": "import mymodule\nvalue = lambda: vars(mymodule)",
    "lazy import": "lazy import mymodule\nvalue = lambda: mymodule.f()",
    "lazy name": "lazy from mymodule import f\nvalue = lambda: f()",
    "import inside": "def value():\n    from mymodule import f\n    return f()",
    "beside a lock": "import mymodule as m, threading as t\nD = t.Lock(), m.f()\nvalue = lambda: D",
    "environment": "import os\nvalue = lambda: os.environ['MY_SETTING']",
    "environment by name": "from os import getenv\nvalue = lambda: getenv('MY_SETTING')",
}


@pytest.mark.parametrize("reader", READERS)
def test_the_hash_follows_what_code_reads_from_elsewhere(reader, monkeypatch):
    def digest_with(number):
        module = ModuleType("mymodule")
        exec(f"def f(): return {number}", vars(module))
        monkeypatch.setitem(sys.modules, "mymodule", module)
        monkeypatch.setenv("MY_SETTING", str(number))
        return digest(defined(READERS[reader]))

    assert digest_with(1) == digest_with(1) != digest_with(2)


def test_what_code_reads_and_cannot_be_hashed_counts_as_changed():
    value = defined(
        "import sqlite3\nTABLES = {'a': sqlite3.connect(':memory:')}\nvalue = lambda: TABLES"
    )
    with pytest.warns(RuntimeWarning, match="cannot tell whether a dict"):
        assert digest(value) != digest(value)
    value()["a"].close()


def test_a_package_installed_again_under_one_version_changes_the_hash(tmp_path, monkeypatch):
    folder = tmp_path / "site-packages" / "mypackage"
    folder.mkdir(parents=True)
    (folder / "__init__.py").write_text("__version__ = '1'\nclass Model: pass")
    monkeypatch.syspath_prepend(folder.parent)
    digests = set()
    for number in 1, 2:
        (folder / "inner.py").write_text(f"N = {number}")
        digest_module._package_version.cache_clear()  # as in a new process
        digests.add(digest(__import__("mypackage").Model))
    assert len(digests) == 2


NOTEBOOK = """
import functools, logging, threading
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
LOCK, LOG, COSTS = threading.Lock(), logging.getLogger("notebook"), {"miss": 5}

@functools.lru_cache
def helper(n):
    return helper(n - 1) if n else 11

class Base(TransformerMixin, BaseEstimator):
    offset = 12
    @staticmethod
    def scale():
        return 13
    @property
    def width(self):
        return 14

class Mine(Base):
    def transform(self, X, power=15):
        with LOCK:
            return [np.abs(x) * COSTS["miss"] + helper(1) for x in super().transform(X)]

class Scaled:
    def __init__(self, function, factor):
        functools.update_wrapper(self, function)
        self.factor = factor
    def __call__(self):
        pass

def make(shift):
    return lambda X: X + shift

value = Mine(), make(16), Scaled(make, 17)
"""


def defined(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return namespace["value"]


@pytest.mark.parametrize("edit", ["5", "11", "12", "13", "14", "15", "16", "17", "abs", "+"])
def test_any_edit_to_a_users_code_changes_the_hash(edit):
    original = digest(defined(NOTEBOOK))
    assert digest(defined("\n\nfactor = 'only the name of an attribute'\n" + NOTEBOOK)) == original
    replacement = {"abs": "exp", "+": "-", "5": "6"}.get(edit, "99")
    assert digest(defined(NOTEBOOK.replace(edit, replacement, 1))) != original


@pytest.mark.parametrize(
    "make",
    [
        lambda n: pd.DataFrame({"a": [1, 2], "b": ["x", "y" * n]}),
        lambda n: pd.DataFrame({"a": pd.Categorical(["x", "y"], ["x", "y", "z" * n])}),
        lambda n: pl.DataFrame({"b": ["x", "y" * n]}),
        lambda n: scipy.sparse.csr_matrix([[0, n]]),
        lambda n: np.array([["x", n]], dtype=object),
        lambda n: [{"word": n}],
        lambda n: make_scorer(lambda y, predicted: n),
        lambda n: FunctionTransformer(np.add, kw_args={"x2": n}),
        lambda n: LogisticRegression(random_state=np.random.RandomState(n)),
        lambda n: LogisticRegression(tol=n).predict,
        lambda n: FunctionTransformer([np.log, np.exp][n - 1]),
        lambda n: FunctionTransformer([np.mean, np.median][n - 1]),
    ],
)
def test_the_hash_follows_the_content(make):
    assert digest(make(1)) == digest(make(1)) != digest(make(2))


def test_a_race_resumes_to_the_same_finalists(tmp_path, monkeypatch):
    X, y = make_classification(4400, 6, random_state=0)
    grid = {"max_depth": [1, 2, 3, 4], "min_samples_leaf": [1, 30, 300, 900]}
    selector = select(RandomForestClassifier(60, max_samples=0.05), grid, race=True)
    unbroken = untimed(selector.fit(X, y)), selector.certificate_
    assert "dropped" in set(selector.cv_results_["status"])

    fit, calls = RandomForestClassifier.fit, []

    def counted(*args):
        calls.append(None)
        if len(calls) == 10:
            raise KeyboardInterrupt
        return fit(*args)

    monkeypatch.setattr(RandomForestClassifier, "fit", counted)
    with pytest.raises(KeyboardInterrupt):
        selector.set_params(checkpoint=tmp_path).fit(X, y)
    assert len(list(tmp_path.iterdir())) == 9
    selector.fit(X, y)
    assert untimed(selector).equals(unbroken[0])
    assert selector.certificate_ == unbroken[1]
    assert len(calls) <= len(list(tmp_path.iterdir())) + 2  # the interrupted fit, and the pick's
