"""JSON Lines, with the line of every value and of every mistake."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from portio.errors import InputError
from portio.text import read_text

MAX_FILE_BYTES = 8 << 20
MAX_NESTING = 16

_GAP = re.compile(r"\s*")


def read_values(path: Path) -> Iterator[tuple[int, Any]]:
    """Each top-level value with the line it starts on. A value may run over several lines."""
    text = read_text(path)
    if len(text) > MAX_FILE_BYTES:
        raise InputError(f"is larger than the limit of {MAX_FILE_BYTES >> 20} MiB", path)
    # Joining files that each begin with a byte order mark leaves marks in the middle.
    text = text.replace("\n\ufeff", "\n")
    decoder = json.JSONDecoder(object_pairs_hook=_object)
    line, previous, position = 1, 0, 0
    while (gap := _GAP.match(text, position)) and (start := gap.end()) < len(text):
        line += text.count("\n", previous, start)
        previous = start
        try:
            value, position = decoder.raw_decode(text, start)
            _check_value(value, MAX_NESTING)
        except json.JSONDecodeError as error:
            raise InputError(_syntax_cause(error, line), path, line) from error
        except RecursionError as error:
            raise InputError(f"nests deeper than the limit of {MAX_NESTING} levels", path, line) from error
        except UnicodeEncodeError as error:
            raise InputError("a string holds half of a Unicode surrogate pair", path, line) from error
        except ValueError as error:
            raise InputError("a number has too many digits", path, line) from error
        except InputError as error:
            raise InputError(error.cause, path, line) from error
        yield line, value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        folded = key.strip().casefold()
        if folded in found:
            raise InputError(f"the key {key!r} is given twice")
        found[folded] = value
    return found


def _check_value(value: Any, levels: int) -> None:
    if isinstance(value, str):
        value.encode()
    elif isinstance(value, dict | list):
        if levels == 0:
            raise RecursionError
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            _check_value(item, levels - 1)


def _syntax_cause(error: json.JSONDecodeError, line: int) -> str:
    rest = error.doc[error.pos : error.pos + 20].partition("\n")[0]
    if not error.doc[error.pos :].strip():
        return "not valid JSON: the file ends before this line's brackets are closed"
    where = f"column {error.colno}" if error.lineno == line else f"line {error.lineno}, column {error.colno}"
    hint = ""
    if rest.startswith(("'", "True", "False", "None", "(")):
        hint = "; JSON has double quotes, square brackets, true, false and null"
    elif rest.startswith(("#", "//", "/*")):
        hint = "; JSON has no comments"
    elif rest.startswith(("}", "]")) and error.doc[: error.pos].rstrip().endswith(","):
        hint = "; remove the comma before it"
    return f"not valid JSON at {where}, near {rest!r}: {error.msg.removesuffix(' at')}{hint}"
