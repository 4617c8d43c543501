"""Checked access to the fields of a JSON report."""

import json
from collections.abc import Iterator
from typing import Any


class Node:
    """An object of a report. Reading a field checks it."""

    def __init__(self, fields: Any, place: str) -> None:
        if not isinstance(fields, dict):
            raise ValueError(f"{place.rstrip('.') or 'its content'} is not a JSON object")  # noqa: TRY004
        self.fields = fields
        self.place = place

    def _read(self, key: str, kinds: tuple[type, ...], expected: str, required: bool) -> Any:
        value = self.fields.get(key)
        if value is None and required:
            raise ValueError(f"{self.place}{key} is missing")
        is_number = type(value) in (int, float)
        if value is not None and (type(value) not in kinds or is_number and not 0 <= value < 2**64):
            raise ValueError(f"{self.place}{key} is {json.dumps(value)[:40]}, not {expected}")
        return value

    def count(self, key: str) -> int:
        value = self.fields.get(key)
        # JSON does not tell 1.0 from 1, and tools that rewrite a report may write either.
        kinds = (float,) if isinstance(value, float) and value.is_integer() else (int,)
        return int(self._read(key, kinds, "a whole number from 0", True))

    def number(self, key: str) -> Any:
        return self._read(key, (int, float), "a number from 0", False)

    def flag(self, key: str) -> bool:
        return bool(self._read(key, (bool,), "true or false", True))

    def text(self, key: str, required: bool = True) -> str:
        return self._read(key, (str,), "a string", required) or ""

    def texts(self, key: str) -> list[str]:
        items: list[str] = self._read(key, (list,), "a list", True)
        if not all(isinstance(item, str) for item in items):
            raise ValueError(f"{self.place}{key} is not a list of strings")
        return items

    def child(self, key: str) -> "Node":
        """Empty if it is absent."""
        return Node(self._read(key, (dict,), "an object", False) or {}, f"{self.place}{key}.")

    def children(self, key: str, required: bool = True) -> Iterator["Node"]:
        for index, item in enumerate(self._read(key, (list,), "a list", required) or ()):
            yield Node(item, f"{self.place}{key}[{index}].")
