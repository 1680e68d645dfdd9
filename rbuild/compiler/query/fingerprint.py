"""The hash function for fingerprints, keys and symbol names."""

from typing import Final

from xxhash import xxh3_128_hexdigest

# The suffixes of a workspace crate's identity, of equal length. `driver.crate_variants` describes their use.
DEFAULT_VARIANT: Final = "qz7xj0d"
TEST_VARIANT: Final = "qz7xj0t"


def fingerprint_text(text: str) -> str:
    """Return a hash of `text` as 32 hexadecimal digits. It is stable across processes and crate variants."""
    return xxh3_128_hexdigest(text.replace(TEST_VARIANT, DEFAULT_VARIANT).encode("utf-8", "surrogatepass"))


def fingerprint_bytes(data: bytes) -> str:
    return xxh3_128_hexdigest(data)
