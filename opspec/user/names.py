"""Pairs the names of one list with those of another, as forgivingly as is safe."""

import re
from collections.abc import Callable, Iterable

_SYNONYMS = (
    ("eps", "epsilon"),
    ("dim", "axis"),
    ("dims", "axes"),
    ("keepdim", "keepdims"),
    ("weight", "gamma", "w"),
    ("bias", "beta"),
    ("query", "q"),
    ("key", "k"),
    ("value", "v"),
    ("index", "indices", "idx"),
    ("x", "input", "self"),
    ("out", "output", "result"),
)
_MEANINGS = {word: words[0] for words in _SYNONYMS for word in words}


def folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _stem(name: str) -> str:
    return folded(re.sub(r"(?<=.)(_(?i:gm|ptr|tensor|opt|optional)|Gm|GM|Ptr|Tensor|Opt|Optional)_?$|^gm_", "", name))


def _meaning(name: str) -> str:
    return _MEANINGS.get(_stem(name), _stem(name))


def pair_names(
    wanted: Iterable[str], given: Iterable[str], fits: Callable[[str, str], bool] = lambda wanted, given: True
) -> dict[str, str]:
    """The given name for each wanted one. Closer spellings pair first, and a synonym only if it `fits`."""
    pairs: dict[str, str] = {}
    wanted, free = list(wanted), list(given)
    spellings: tuple[Callable[[str], str], ...] = (str, folded, _stem, _meaning)
    for spelling in spellings:
        for name in wanted:
            alike = [other for other in free if spelling(other) == spelling(name)]
            if name not in pairs and len(alike) == 1 and (spelling is not _meaning or fits(name, alike[0])):
                pairs[name] = alike[0]
                free.remove(alike[0])
    return pairs


def sounds_like_output(name: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    return any(word.casefold() in ("out", "output", "result", "dst") for word in words)


def by_order_warning(pairs: dict[str, str], whose: str) -> list[str]:
    listed = ", ".join(f"{given} as {wanted}" for wanted, given in pairs.items())
    return [f"{whose} has other names than the case, so inputs are passed by order: {listed}"] if pairs else []
