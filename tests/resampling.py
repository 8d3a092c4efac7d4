"""imbalanced-learn, where it is installed. Tests that use it carry the `resampling` mark."""

from importlib.util import find_spec

IS_INSTALLED = find_spec("imblearn") is not None

if IS_INSTALLED:
    from imblearn.over_sampling import SMOTE, RandomOverSampler
    from imblearn.pipeline import make_pipeline as make_resampling_pipeline
else:
    SMOTE = RandomOverSampler = make_resampling_pipeline = lambda *steps, **params: None
