"""The certificate: its fields, how it is issued, and how it reads."""

from .certificate import Certificate, CertificateWithheldWarning
from .issuing import issue, p_values, score_bounds
from .weakening import weaker, withhold, without_comparison, without_scores

__all__ = [
    "Certificate",
    "CertificateWithheldWarning",
    "issue",
    "p_values",
    "score_bounds",
    "weaker",
    "withhold",
    "without_comparison",
    "without_scores",
]
