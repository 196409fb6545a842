"""Finding a profile, reading it and applying overrides."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gaitbench.config.document import Document, key_name
from gaitbench.config.errors import ProfileError
from gaitbench.config.origins import KeyPath, Origins
from gaitbench.config.profile import VERSION, Profile

MAX_BYTES = 64 * 1024


def shipped_profiles() -> dict[str, Path]:
    """Return the file of each profile that comes with gaitbench, by name."""
    files = Path(__file__).with_name("profiles").glob("*.yaml")
    return dict(sorted((file.stem, file) for file in files))


def shipped_text(name: str) -> str:
    """Return a shipped profile as it is written, with its comments."""
    shipped = shipped_profiles()
    if name not in shipped:
        raise ProfileError(f"{name} is not a shipped profile. They are {', '.join(shipped)}.")
    return shipped[name].read_text(encoding="utf-8")


def load_profile(bench: str | Path = "sim", overrides: Sequence[str] | str = ()) -> Profile:
    """Read a shipped profile by name, or a YAML file, and apply `KEY=VALUE` overrides.

    An override with no value removes its key. Raises `ProfileError`, naming each key and line.
    A driver's own keys are checked when the rig is opened.
    """
    document = Document(str(bench))
    values = document.read(_read_text(bench))
    if not isinstance(values, dict):
        raise ProfileError(f"{bench} is not a bench profile. `gaitbench init` writes one.")
    listed = [overrides] if isinstance(overrides, str) else overrides
    return _overridden(values, Origins(document.places), listed)


def with_overrides(profile: Profile, overrides: Sequence[str]) -> Profile:
    """Return a profile with more `KEY=VALUE` overrides, as if it had been loaded with them."""
    values = profile.model_dump(mode="json", exclude_unset=True)
    return _overridden(values, profile.origins, overrides)


def _overridden(values: dict[str, Any], origins: Origins, overrides: Sequence[str]) -> Profile:
    places = dict(origins.places)
    for override in overrides:
        places |= _apply(override, values)
    origins = Origins(places, origins.overridden.union(map(_overridden_key, overrides)))
    if values.get("version", VERSION) != VERSION:
        problem = f"is {values['version']}, and this gaitbench reads version {VERSION}. Upgrade it"
        raise ProfileError(origins.describe(("version",), problem))
    return origins.validate(Profile, values).written_at(origins)


def _read_text(bench: str | Path) -> str:
    shipped = shipped_profiles()
    if isinstance(bench, str) and bench in shipped:
        return shipped[bench].read_text("utf-8")
    from bs4 import UnicodeDammit

    path = Path(bench)
    if not path.is_file():
        raise ProfileError(
            f"{bench} is neither a file nor a shipped profile ({', '.join(shipped)})."
        )
    if path.stat().st_size > MAX_BYTES:
        raise ProfileError(f"{bench} is over {MAX_BYTES // 1024} KB, too large for a profile.")
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise ProfileError(f"{bench} is not a text file. A profile is YAML, saved as UTF-8.")
    return text


def _overridden_key(override: str) -> KeyPath:
    return tuple(key_name(part) for part in override.partition("=")[0].split("."))


def _apply(override: str, values: dict[str, Any]) -> dict[KeyPath, str]:
    """Set one key in `values`, and return the places of what was set."""
    _, equals, text = override.partition("=")
    key = _overridden_key(override)
    document = Document(f"--set {override:.80}", numbered=False)
    if not equals or not all(key) or len(override) > MAX_BYTES:
        raise ProfileError(f"{document.name}: write KEY=VALUE, such as sim.seed=3.")
    value = document.read(text, under=key)
    for depth, name in enumerate(key[:-1], start=1):
        if name not in values:
            document.places[key[:depth]] = document.name
        values = values.setdefault(name, {})
        if not isinstance(values, dict):
            raise ProfileError(f"{document.name}: {'.'.join(key[:depth])} has no keys under it.")
    if value is not None:
        values[key[-1]] = value
    elif values.pop(key[-1], None) is None:
        raise ProfileError(f"{document.name}: give a value; there is no such key to remove.")
    return document.places
