"""Names of cameras, zones and lines as parts of paths, topics and ids."""

import hashlib
import re
import unicodedata

_PLAIN = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}")


def safe_name(name: str) -> str:
    """The name in ASCII letters, digits, `_` and `-`. If that changes it, a hash keeps it apart."""
    if _PLAIN.fullmatch(name):
        return name
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    words = "_".join(re.findall("[A-Za-z0-9]+", letters))[:50]
    return f"{words}-{short_hash(name)}".lstrip("-")


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:8]
