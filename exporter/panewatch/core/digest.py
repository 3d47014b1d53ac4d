"""Short digests, which serve as ids and marks."""

from hashlib import blake2b


def digest(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=6).hexdigest()
