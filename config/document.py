"""YAML text to plain values, with the line of each key.

YAML's own typing is not used: it reads the serial number `0123` as 83 and the word `off` as
false, and its tags build objects. A value is a number only if it reads back as it was written.
"""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from gaitbench.config.errors import ProfileError
from gaitbench.config.origins import KeyPath
from gaitbench.config.units import THOUSANDS_OR_DECIMAL

MAX_DEPTH = 8
MAX_VALUES = 2000
"""Counted with aliases expanded."""

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}


def key_name(written: str) -> str:
    """Return the schema's spelling of a key: `Focal Length` is `focal_length`."""
    return re.sub(r"[\s-]+", "_", written.strip().lower())


@dataclass
class Document:
    """Reads one text, and notes in `places` where its keys stand."""

    name: str
    numbered: bool = True
    places: dict[KeyPath, str] = field(default_factory=dict)
    _count: int = 0

    def read(self, text: str, under: KeyPath = ()) -> Any:
        text = text.expandtabs(4).replace("\N{NO-BREAK SPACE}", " ")
        self.places[under] = self.name
        try:
            too_deep = _first_too_deep(text)
            root = None if too_deep else yaml.compose(text, yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        except (yaml.YAMLError, ValueError, OverflowError):
            raise ProfileError(f"{self.name} holds characters that YAML forbids.") from None
        if too_deep is not None:
            raise self._too_deep(too_deep)
        return None if root is None else self._value(root, under)

    def _place(self, mark: Any) -> str:
        return f"{self.name}, line {mark.line + 1}" if self.numbered else self.name

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> ProfileError:
        # A line without its colon is only noticed on the next one.
        unfinished_key = error.context == "while scanning a simple key"
        mark = error.context_mark if unfinished_key else error.problem_mark
        return ProfileError(
            f"{self._place(mark)}: this is not valid YAML ({error.problem}). "
            "Write `key: value`, and indent the keys of a section alike (tabs or spaces)."
        )

    def _too_deep(self, mark: Any) -> ProfileError:
        return ProfileError(f"{self._place(mark)}: nested more than {MAX_DEPTH} levels deep.")

    def _value(self, node: yaml.Node, key: KeyPath) -> Any:
        self._count += 1
        if self._count > MAX_VALUES:
            raise ProfileError(f"{self.name} has over {MAX_VALUES} values, counting aliases.")
        if len(key) > MAX_DEPTH:
            raise self._too_deep(node.start_mark)
        if isinstance(node, yaml.ScalarNode):
            value = _number_or_text(node.value)
            return value if node.style else _WORDS.get(node.value.lower(), value)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*key, str(i))) for i, item in enumerate(node.value)]
        return self._section(node, key)

    def _section(self, node: yaml.Node, section: KeyPath) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for key_node, value_node in node.value:
            place = self._place(key_node.start_mark)
            if not isinstance(key_node, yaml.ScalarNode):
                raise ProfileError(f"{place}: a key must be a word.")
            name = key_name(key_node.value)
            key = (*section, name)
            if name in values:
                raise ProfileError(
                    f"{place}: {'.'.join(key)} is given twice (first at {self.places[key]})."
                )
            self.places[key] = place
            values[name] = self._value(value_node, key)
        return {name: value for name, value in values.items() if value is not None}


def _first_too_deep(text: str) -> Any:
    """Return where nesting passes the limit, found from the events since composing recurses."""
    depth = 0
    for event in yaml.parse(text, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            return event.start_mark
    return None


def _number_or_text(text: str) -> str | int | float:
    if re.fullmatch(r"0|-?[1-9][0-9]{0,29}", text):
        return int(text)
    if re.fullmatch(r"-?[0-9]+\.[0-9]+", text) and repr(float(text)) == text:
        return float(text)
    if re.fullmatch(r"-?[0-9]+,[0-9]+", text) and not THOUSANDS_OR_DECIMAL.fullmatch(text):
        return text.replace(",", ".")
    return text
