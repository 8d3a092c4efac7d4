"""Certificates for outside models, from their bare predictions or grades."""

from .outside import certify, certify_scores

__all__ = ["certify", "certify_scores"]
