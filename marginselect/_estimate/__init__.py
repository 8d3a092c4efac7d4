"""The approximate score of a refitted pick. Nothing here is proved; the certificate is."""

from .estimate import Estimate

__all__ = ["Estimate"]
