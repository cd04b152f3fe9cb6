"""Marks the places where a thread relies on others going on beside it: volatile stores, and loops that wait."""

from npuemu.cuda.declarations import Declaration, Lines
from npuemu.tokens import Source

_STEPS_IN_A_LINE = 1024


def _volatile_names(source: Source, tokens: range) -> set[str]:
    """The names declared volatile, or as pointers to it, and those that a volatile cast initialises."""
    names = set()
    for at in (at for at in tokens if source.words[at] == "volatile"):
        end = at
        while source.word(end) not in ("", ";", ",", "=", "[", "(", ")", "{"):
            end += 1
        if source.word(end - 1).isidentifier():
            names.add(source.words[end - 1])
        start = next((each for each in range(at, max(at - 4, 0), -1) if source.words[each] == "="), None)
        if start is not None:
            names.add(source.words[start - 1])
    return names


def _assignment(source: Source, name: int) -> int | None:
    """The `=` of a statement such as `name[i] += x;`."""
    before = source.word(name - 1 - (source.word(name - 1) == "*"))
    if before not in (";", "{", "}", ")", "else", "="):
        return None
    at = name + 1
    while source.word(at) == "[":
        at = source.closer(at) + 1
    if source.word(at) in ("+", "-", "*", "/", "|", "&", "^"):
        at += 1
    return at if source.word(at) == "=" and source.word(at + 1) not in ("=", "{") else None


def _end_of_value(source: Source, at: int) -> int:
    while source.word(at) not in ("", ";", ",", ")", "}"):
        at = (source.closer(at) if source.words[at] in ("(", "[", "{") else at) + 1
    return at


def keep_in_step(source: Source, found: list[Declaration], on_device: list[Declaration], lines: Lines) -> None:
    """A warp's lanes all read before any stores, and all store before any goes on, as old reductions expect."""
    variables = (each for each in found if each.parameters is None and source.words[each.tokens[-1] - 1] != "}")
    everywhere = {name for each in variables for name in _volatile_names(source, each.tokens)}
    for function in on_device:
        words = set(source.words[function.tokens.start : function.tokens.stop])
        names = _volatile_names(source, function.tokens) | (everywhere & words)
        may_wait = bool(names) or any(
            word.startswith(("atomic", "volatile", "__threadfence", "__ldcv")) for word in words
        )
        stepped = set()
        for at in range(function.body or 0, function.tokens.stop):
            if source.words[at] in names and (equals := _assignment(source, at)):
                end = _end_of_value(source, equals)
                if source.word(end) == ";" and end not in stepped:
                    stepped.add(end)
                    step = lines.of(at)[1] * _STEPS_IN_A_LINE + 2 * len(stepped) % _STEPS_IN_A_LINE
                    source.edited[equals] += f" ::cuda_oracle::in_step({step}, "
                    # The declaration of a name may stand before the store, so no comma can follow it.
                    after = "; " if source.words[at - 1] == "=" else ", "
                    is_safe = after == ", " or source.word(at - 3).isidentifier()
                    source.edited[end] = f"){after if is_safe else ', '}::cuda_oracle::converge({step + 1});"
            elif may_wait and source.words[at] == "while" and source.word(at + 1) == "(":
                test = source.words[at + 2 : at + 5]
                if not (test[0].isidentifier() and (test[1].isidentifier() or test[1] == "*")):
                    source.edited[at + 1] += "::cuda_oracle::take_turns(), "
