"""Settings: flags, then PORT_* variables, then `port.toml` here, then the one in the user's config folder."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from pydantic import BaseModel, Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict

from npubox.remote.settings import BoxSettings
from npubox.ssh.destination import parse_destination
from orchestrator.options import read_share
from portio.errors import InputError, unknown_name
from portio.process import cpu_count
from portio.tables import line_of_key, read_table
from workers.model.settings import Limits, ModelSettings

FILE_NAME = "port.toml"
EMULATOR, THIS_MACHINE = "emulator", "local"
NO_MODEL = "none"
_LIMITS = Limits()
_TABLES = ("boxes", "models")
# The rest name a program, a server, or a folder that programs are run from or written to.
_SAFE_IN_A_TREE = ("format", "target", "soc", "jobs", "timeout", "min_roofline")

Table = TypeVar("Table", bound=BaseModel)


def _user_folder(variable: str, fallback: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / fallback) / "ascendc-port"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PORT_", env_ignore_empty=True, coerce_numbers_to_str=True, frozen=True
    )

    format: Literal[1] = 1
    home: Path = Path(".port")
    cache: Path = Field(default_factory=lambda: _user_folder("XDG_CACHE_HOME", ".cache"))
    target: str = "a5"
    soc: str | None = None
    cxx: str | None = None
    jobs: int = Field(default_factory=lambda: min(cpu_count(), 8), ge=1, le=1024)
    timeout: float = Field(600, gt=0, le=1e6)
    min_roofline: float | None = Field(None, gt=0, le=1)
    families: Annotated[tuple[Path, ...], NoDecode] = ()
    cards: Annotated[tuple[Path, ...], NoDecode] = ()
    box: str | None = None
    boxes: Annotated[dict[str, BoxSettings], NoDecode] = {}
    queue: str | None = Field(None, repr=False)
    lease: float = Field(60, ge=2, le=1e6)
    retry_pause: float = Field(30, ge=0, le=1e6)
    model: str | None = None
    models: Annotated[dict[str, ModelSettings], NoDecode] = {}
    max_rounds: int = Field(_LIMITS.rounds, ge=1, le=10_000)
    max_requests: int = Field(_LIMITS.requests, ge=1, le=100_000)
    max_idle: int = Field(18, ge=1, le=100_000)
    max_tokens: int = Field(_LIMITS.tokens, ge=1)
    max_cost: float | None = Field(_LIMITS.cost, gt=0, allow_inf_nan=False)
    max_minutes: float = Field(_LIMITS.minutes, gt=0, le=1e6)

    @field_validator("families", "cards", mode="before")
    @classmethod
    def _as_folders(cls, value: object) -> object:
        return [part for part in value.split(os.pathsep) if part] if isinstance(value, str) else value

    @field_validator("min_roofline", mode="before")
    @classmethod
    def _as_a_share(cls, value: object) -> object:
        return value if value is None else read_share(str(value))

    @property
    def family_places(self) -> list[Path]:
        return _places("families", self.families)

    @property
    def card_places(self) -> list[Path]:
        return _places("cards", self.cards)

    @field_validator("jobs", "timeout", *(f"max_{name}" for name in (*Limits.model_fields, "idle")), mode="before")
    @classmethod
    def _not_a_boolean(cls, value: object) -> object:
        return str(value) if isinstance(value, bool) else value  # Which would otherwise count as 1.


class _Given(NamedTuple):
    """A value, and what a message calls the place that it came from."""

    value: Any
    name: str
    file: Path | None = None
    line: int | None = None


def _expanded(path: str | Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111  (Path.expanduser raises on `~nobody`)


def _places(kind: str, named: tuple[Path, ...]) -> list[Path]:
    """Best first. The last is the usual one, which need not exist."""
    for place in (place for place in named if not _expanded(place).is_dir()):
        raise InputError(f"is not a folder, and is named as one of {kind}", place)
    return [*(_expanded(place).absolute() for place in named), _user_folder("XDG_CONFIG_HOME", ".config") / kind]


def _read_file(path: Path, *, is_trusted: bool = True) -> dict[str, _Given]:
    if not path.exists():
        return {}
    text, table = read_table(path)
    values = {}
    for written, value in table.items():
        key, line_number = written.lower(), line_of_key(text, written)
        if key == "review":
            continue
        if not is_trusted and key not in _SAFE_IN_A_TREE and key in Settings.model_fields:
            home = _user_folder("XDG_CONFIG_HOME", ".config") / FILE_NAME
            note = f"{key} is ignored in a tree that is reviewed. Your own settings go in {home}"
            print(f"{path}:{line_number}: note: {note}", file=sys.stderr)
            continue
        if key not in Settings.model_fields:
            raise InputError(unknown_name("setting", written, Settings.model_fields), path, line_number)
        if value == "":  # Unset, as an empty variable is.
            continue
        if key in ("home", "cache") and isinstance(value, str):
            value = path.parent / _expanded(value)
        if key in ("families", "cards") and isinstance(value, str | list):
            value = [path.parent / _expanded(str(each)) for each in ([value] if isinstance(value, str) else value)]
        if key == "queue" and (not isinstance(value, str) or re.search(r"://[^/@]*:.*@|password=", value)):
            cause = "queue is a URL with no password. Set PGPASSWORD, use ~/.pgpass, or put the URL in PORT_QUEUE"
            raise InputError(cause, path, line_number)
        if key == "boxes":
            value = _read_boxes(value, path, text)
        if key == "models":
            value = _read_models(value, path, text)
        values[key] = _Given(value, key, path, line_number)
    return values


def _tables(
    kind: str, plural: str, tables: object, path: Path, text: str
) -> Iterator[tuple[str, dict[str, Any], Callable[[str, str], InputError]]]:
    """Each named table, with what makes an error at one of its keys. No message quotes a value: it may be a secret."""
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise InputError(f"each {kind} is a table of its own, such as [{plural}.lab]", path, line_of_key(text, plural))
    for name, table in tables.items():
        header = re.search(rf"(?im)^[ \t\[]*({plural}\s*\.\s*)?[\"']?{re.escape(name)}[\"']?\s*[\].=]", text)
        start = header.start() if header else 0

        def refusal(key: str, cause: str, start: int = start, name: str = name) -> InputError:
            line = text.count("\n", 0, start) + (line_of_key(text[start:], key) or 1)
            return InputError(f"{kind} {name}: {cause}", path, line)

        yield name, {key.lower(): value for key, value in table.items() if value != ""}, refusal


def _validated(model: type[Table], values: dict[str, Any], refusal: Callable[[str, str], InputError]) -> Table:
    if unknown := next((key for key in values if key not in model.model_fields), None):
        raise refusal(unknown, unknown_name("key", unknown, model.model_fields))
    try:
        return model.model_validate(values)
    except ValidationError as error:
        key, cause = str(error.errors()[0]["loc"][0]), error.errors()[0]["msg"].removeprefix("Value error, ")
        raise refusal(key, f"{key}: {cause[:1].lower()}{cause[1:]}") from None


def _read_models(tables: object, path: Path, text: str) -> dict[str, ModelSettings]:
    models = {}
    for name, values, refusal in _tables("model", "models", tables, path, text):
        if secret := next((key for key in values if key in ("key", "api_key", "token")), None):
            raise refusal(secret, "a key is not kept in a file. Put it in a variable, and name that as `key_variable`")
        models[name] = _validated(ModelSettings, {"id": name} | values, refusal)
    return models


def find_model(settings: "Settings", name: str | None) -> ModelSettings | None:
    """A name with no table of its own is a model's id on the server that the variables name."""
    if name is None or not name.strip() or name.strip().casefold() == NO_MODEL:
        return None
    by_folded = {known.casefold(): model for known, model in settings.models.items()}
    return settings.models.get(name) or by_folded.get(name.casefold()) or ModelSettings(id=name.strip())


def _read_boxes(tables: object, path: Path, text: str) -> dict[str, BoxSettings]:
    boxes = {}
    for name, values, refusal in _tables("box", "boxes", tables, path, text):
        if secret := next((key for key in values if key in ("password", "passphrase")), None):
            raise refusal(
                secret, f"a {secret} is not kept in a file. Set PORT_SSH_{secret.upper()}, or be asked for it"
            )
        if part := next((key for key in values if key in ("user", "port", "hostname")), None):
            raise refusal(part, f'{part} is a part of `host`, as in host = "USER@HOST:PORT"')
        if isinstance(values.get("ssh_config"), str):
            values["ssh_config"] = (path.parent / _expanded(values["ssh_config"])).absolute()
        boxes[name] = _validated(BoxSettings, values, refusal)
    return boxes


def find_box(settings: "Settings", name: str | None) -> BoxSettings | None:
    """None for the emulator."""
    if name is None:
        return None
    by_folded = {known.casefold(): box for known, box in settings.boxes.items()}
    if box := settings.boxes.get(name) or by_folded.get(name.casefold()):
        return box
    if name.casefold() in (EMULATOR, THIS_MACHINE):
        return BoxSettings() if name.casefold() == THIS_MACHINE else None
    if "://" in name or "@" in name:
        parse_destination(name)
        return BoxSettings(host=name.strip())
    known = unknown_name("box", name, (*settings.boxes, THIS_MACHINE, EMULATOR))
    raise InputError(f"{known} For a host or an SSH alias, write ssh://HOST")


def load_settings(reviewed: Path | None = None, **flags: object) -> Settings:
    """`reviewed` is the top of a tree under review. A `port.toml` in it is its author's, and not the user's."""
    is_trusted = reviewed is None or not Path.cwd().resolve().is_relative_to(reviewed)
    values = _read_file(_user_folder("XDG_CONFIG_HOME", ".config") / FILE_NAME)
    users_tables = {key: values[key].value for key in _TABLES if key in values}
    values |= _read_file(Path(FILE_NAME), is_trusted=is_trusted)
    values |= {key: values[key]._replace(value=tables | values[key].value) for key, tables in users_tables.items()}
    variables = EnvSettingsSource(Settings)().items()
    values |= {key: _Given(value, f"PORT_{key.upper()}") for key, value in variables if key not in _TABLES}
    values |= {key: _Given(value, f"--{key.replace('_', '-')}") for key, value in flags.items() if value is not None}
    try:
        settings = Settings(**{key: given.value for key, given in values.items()})
    except ValidationError as error:
        first = error.errors()[0]
        given = values[str(first["loc"][0])]
        raise InputError(
            f"{given.name} is {given.value!r}: {first['msg'].removeprefix('Value error, ').lower()}",
            given.file,
            given.line,
        ) from error
    return settings.model_copy(update={key: _expanded(getattr(settings, key)).absolute() for key in ("home", "cache")})
