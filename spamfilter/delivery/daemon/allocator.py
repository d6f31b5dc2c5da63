"""Tunes glibc's allocator for processes that run for long, and meet an occasional huge message."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_MAX_REUSED_BLOCK_BYTES = 2**22


def limit_retained_memory() -> None:
    """Return large blocks to the system as soon as they are freed.

    By default, each thread's arena would keep several blocks of the largest size that it has freed.
    """
    if platform.libc_ver()[0] == "glibc":
        set_option = ctypes.CDLL(None).mallopt
        set_option(_M_MMAP_THRESHOLD, _MAX_REUSED_BLOCK_BYTES)
        set_option(_M_TRIM_THRESHOLD, 2 * _MAX_REUSED_BLOCK_BYTES)
