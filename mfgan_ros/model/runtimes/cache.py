"""Compiled models on disk, so that only the first start waits for a compiler."""

import hashlib
import logging

from mfgan_ros.storage.files import cache_folder, staged

logger = logging.getLogger(__name__)


class CacheEntry:
    """`key` names all that the bytes depend on: the model, its shapes, the runtime, the device."""

    def __init__(self, key: tuple[object, ...], suffix: str) -> None:
        self.path = cache_folder() / (hashlib.sha256(repr(key).encode()).hexdigest()[:32] + suffix)

    def read(self) -> bytes | None:
        """Checked first, because a runtime may crash on a damaged file instead of refusing it."""
        try:
            stored = self.path.read_bytes()
        except OSError:
            return None
        return stored[32:] if hashlib.sha256(stored[32:]).digest() == stored[:32] else None

    def write(self, compiled: bytes) -> None:
        try:
            with staged(self.path) as draft:
                draft.write_bytes(hashlib.sha256(compiled).digest() + compiled)
        except OSError as error:
            logger.warning("the compiled model is not cached (%s); set XDG_CACHE_HOME", error)
