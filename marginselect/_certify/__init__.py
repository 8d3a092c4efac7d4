"""Certificates from models' bare predictions or grades."""

from .labelled import certify_outputs
from .outside import certify, certify_scores

__all__ = ["certify", "certify_outputs", "certify_scores"]
