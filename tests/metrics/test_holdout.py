import numpy as np
import pytest

from marginselect._metrics.holdout import class_codes


@pytest.mark.parametrize("n_classes", [8, 9, 48, 49, 300])
@pytest.mark.parametrize("dtype", [int, np.float32, str, object])
def test_codes_are_positions_and_other_labels_come_last(n_classes, dtype):
    classes = np.sort((3 * np.arange(n_classes) - 5).astype(dtype))
    labels = np.concatenate([classes[::-1], np.array([2]).astype(dtype)])
    assert class_codes(labels, classes).tolist() == [*reversed(range(n_classes)), n_classes]
