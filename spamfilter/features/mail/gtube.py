"""Recognizes GTUBE, the string with which administrators test that a spam filter works."""

from spamfilter.features.fields import Fields

GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"
GTUBE_SYMBOL = "anomaly:gtube"


def has_gtube(fields: Fields) -> bool:
    """Extraction leaves a symbol for the string, since the body may be truncated."""
    return GTUBE_SYMBOL in fields.structure or GTUBE in fields.subject
