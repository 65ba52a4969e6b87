"""Collections that compute an item on each access, for audio that does not fit in memory all at once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")


class LazyList(Sequence[Item]):
    """The sequence of `load(source)` for each of `sources`."""

    def __init__(self, load: Callable[[Any], Item], sources: Sequence[Any]) -> None:
        self._load, self._sources = load, sources

    def __len__(self) -> int:
        return len(self._sources)

    def __getitem__(self, index: Any) -> Any:
        source = self._sources[index]
        return LazyList(self._load, source) if isinstance(index, slice) else self._load(source)


class LazyMap(Mapping[str, Item]):
    """The mapping from each key of `sources` to `load` of its value."""

    def __init__(self, load: Callable[[Any], Item], sources: Mapping[str, Any]) -> None:
        self._load, self._sources = load, sources

    def __len__(self) -> int:
        return len(self._sources)

    def __iter__(self) -> Iterator[str]:
        return iter(self._sources)

    def __contains__(self, name: object) -> bool:
        return name in self._sources

    def __getitem__(self, name: str) -> Item:
        return self._load(self._sources[name])
