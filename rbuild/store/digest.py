"""The hash function for content digests and cache keys."""

import io

import xxhash


def digest_bytes(data: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(data)


def digest_file(file: io.FileIO) -> str:
    """Return the digest of the contents of `file`, reading it in chunks."""
    hasher = xxhash.xxh3_128()
    while chunk := file.read(1 << 16):
        hasher.update(chunk)
    return hasher.hexdigest()


def compute_key(*parts: object) -> str:
    """Return a cache key for `parts`, which are strings, numbers, and lists or tuples of them."""
    return xxhash.xxh3_128_hexdigest(ascii(parts).encode())
