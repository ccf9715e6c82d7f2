"""Text as people save it: its encoding, and the ways a number is spelled."""

import re
import unicodedata
from pathlib import Path
from typing import TextIO

from judder.core.errors import JudderError

MISSING = frozenset(["", "-", "na", "n/a", "#n/a", "nan", "null", "none"])  # in lower case
MAX_LINE_CHARS = 1 << 16
CHUNK_CHARS = 1 << 18

_SAMPLE_BYTES = 1 << 16
# GB 2312 is the common part of GBK. The rest of GBK would claim Western text such as `µs` too.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "gb2312"]
_RESPELLED = str.maketrans("\N{MINUS SIGN}", "-", "'\N{ZERO WIDTH SPACE}")
_GROUPING_SPACE = re.compile(r"(?<=\d) (?=\d{3}(?!\d))")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}


def open_text(path: Path) -> TextIO:
    """Open a text file in its own encoding, without its byte-order mark."""
    from charset_normalizer import from_bytes

    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    # No text is too messy for us: tables of numbers look like noise to the default threshold.
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100.0)
    # Other text is seldom valid UTF-8, whereas any is valid Windows-1252.
    fitting = [name for match in matches for name in match.could_be_from_charset] or ["utf_8"]
    encoding = "utf_8_sig" if "utf_8" in fitting else fitting[0]
    return path.open(encoding=encoding, errors="replace")


def whole_lines(file: TextIO) -> str:
    """The next run of whole lines."""
    text, rest = file.read(CHUNK_CHARS), file.readline(MAX_LINE_CHARS)
    if max(len(rest), len(text.partition("\n")[0])) >= MAX_LINE_CHARS:
        raise JudderError(
            f"a line is over the limit of {MAX_LINE_CHARS:,} characters; "
            "save one column per channel and one row per sample"
        )
    return (text + rest).replace("\0", "")  # the padding that a power cut leaves


def parse_number(text: str, decimal: str = ".") -> float | None:
    """The value of `1234.5`, `1,234.5` or `1 234.5`, given the decimal mark; None if not one."""
    text = unicodedata.normalize("NFKC", text).translate(_RESPELLED)
    text = _GROUPING_SPACE.sub("", text)
    grouping = "," if decimal == "." else "."
    if grouping in text and not _GROUPED[decimal].fullmatch(text.strip()):
        return None
    try:
        return float(text.replace(grouping, "").replace(",", "."))
    except ValueError:
        return None


def possible_values(text: str) -> set[float]:
    """What a number may mean when its decimal mark is not known: `1,797` gives two values."""
    return {value for mark in ".," if (value := parse_number(text, mark)) is not None}
