"""A cache for functions of untrusted text. Messages from one sender repeat most of their CSS."""

from collections.abc import Callable, Hashable


class BoundedCache[Key: Hashable, Value](dict[Key, Value]):
    """`cache[key]` is `function(key)`. Unlike `lru_cache`, it bounds the total size of its keys."""

    def __init__(
        self, function: Callable[[Key], Value], measure_key: Callable[[Key], int], max_size: int
    ) -> None:
        self._function, self._measure_key, self._max_size = function, measure_key, max_size
        self._size = 0

    def __missing__(self, key: Key) -> Value:
        self._size += (size := self._measure_key(key))
        if self._size > self._max_size:
            self.clear()
            self._size = size
        value = self[key] = self._function(key)
        return value
