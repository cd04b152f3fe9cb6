"""Lets g++ take a member template that is specialised inside its class, as C++17 allows and only clang implements.

`template <> void run<AIC>()` becomes an overload of its primary template, constrained to that argument.
"""

from dataclasses import dataclass

from npuemu.tokens import Source

_CLASS_KEYS = ("struct", "class", "union")


@dataclass(frozen=True)
class _Head:
    """A function template's declaration. The numbers are those of tokens."""

    name: str
    parameters: list[range]
    closing: int  # Of the template parameters.
    arguments: range  # After the name, with their angle brackets.
    signature: range


def _closing_angle(source: Source, opening: int) -> int:
    at, depth = opening, 0
    while source.word(at) not in ("", ";"):
        depth += (source.words[at] == "<") - (source.words[at] == ">")
        if depth == 0:
            break
        at = (source.closer(at) if source.words[at] in "([{" else at) + 1
    return at


def _read_head(source: Source, template: int) -> _Head | None:
    closing = _closing_angle(source, template + 1)
    at = closing + 1
    while source.word(at) not in ("", ";", "{", "=", *_CLASS_KEYS):
        if source.words[at] in ("__attribute__", "decltype"):
            at = source.closer(at + 1) + 1
            continue
        is_call = source.words[at : at + 3] == ["operator", "(", ")"]
        after = at + (3 if is_call else 1)
        end = _closing_angle(source, after) + 1 if source.word(after) == "<" else after
        if source.word(end) == "(":
            parameters = source.split(template + 2, closing) if closing > template + 2 else []
            return _Head(source.words[at], parameters, closing, range(after, end), range(end, source.closer(end)))
        at = end
    return None


def _members(source: Source, brace: int) -> list[_Head]:
    """The function templates that stand directly inside a pair of braces."""
    heads, at = [], brace + 1
    while at < source.closer(brace):
        if source.words[at : at + 2] == ["template", "<"]:
            heads += filter(None, [_read_head(source, at)])
            at = _closing_angle(source, at + 1)
        at = (source.closer(at) if source.word(at) == "{" else at) + 1
    return heads


def _opens_a_class(source: Source, brace: int) -> bool:
    at = brace - 1
    while at > 0 and source.words[at] not in (";", "{", "}", "namespace", "extern"):
        at -= 1
    return source.word(at) not in ("namespace", "extern")


def _text(source: Source, first: int, end: int) -> str:
    spaced = (" " * (source.spans[at][0] > source.spans[at - 1][1]) + source.words[at] for at in range(first, end))
    return "".join(spaced).strip()


def _constrain(source: Source, special: _Head, primary: _Head, arguments: list[range]) -> None:
    declared, conditions = [], []
    for index, parameter in enumerate(primary.parameters):
        equals = min(source.find(parameter.start, "="), parameter.stop)
        name, default = source.words[equals - 1], _text(source, equals + 1, parameter.stop)
        given = _text(source, arguments[index].start, arguments[index].stop) if index < len(arguments) else default
        # An argument that a call deduces from the primary's signature cannot be deduced from this one.
        is_deduced = name in source.words[primary.signature.start : primary.signature.stop]
        if not given or (is_deduced and index >= len(arguments)):
            return
        declared.append(
            f"{_text(source, parameter.start, equals)} = {default if default and not is_deduced else given}"
        )
        is_type = source.words[parameter.start] in ("class", "typename") and equals - parameter.start == 2
        conditions.append(f"::std::is_same_v<{name}, {given}>" if is_type else f"({name} == ({given}))")
    source.take(special.arguments.start, special.arguments.stop - 1)
    source.edited[special.closing] = f"{', '.join(declared)}> requires ({' && '.join(conditions)}) "


def as_constrained_overloads(source: Source) -> None:
    """What this cannot rewrite stays as it is, for g++ to reject."""
    opened: list[int] = []
    classes = set()
    for at, word in enumerate(source.words):
        if word == "{":
            opened.append(at)
        elif word == "}":
            del opened[-1:]
        elif word == "template" and opened and source.words[at + 1 : at + 3] == ["<", ">"]:
            classes.add(opened[-1])
    for heads in (_members(source, brace) for brace in classes if _opens_a_class(source, brace)):
        for special in (head for head in heads if not head.parameters and len(head.arguments) > 2):
            arguments = source.split(special.arguments.start + 1, special.arguments.stop - 1)
            count = len(source.split(special.signature.start + 1, special.signature.stop))
            primaries = [
                head
                for head in heads
                if head.name == special.name
                and len(head.parameters) >= len(arguments)
                and len(source.split(head.signature.start + 1, head.signature.stop)) == count
            ]
            if len(primaries) == 1:
                _constrain(source, special, primaries[0], arguments)
