"""Tunes glibc's allocator for large buffers that are made and freed on several threads."""

import ctypes

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # as in malloc.h


def reuse_freed_images() -> None:
    """Call before other threads allocate.

    Otherwise each thread hoards a heap of its own, and gives the kernel back pages that the next
    image must fault in again.
    """
    mallopt = ctypes.CDLL("libc.so.6").mallopt
    mallopt(_ARENA_MAX, 1)
    mallopt(_MMAP_THRESHOLD, 32 * 2**20)  # the most that it allows
    mallopt(_TRIM_THRESHOLD, 64 * 2**20)
