"""Rewrites the class members that the vendor's clang takes, and g++ does not.

Only clang lets a member template be specialised inside its class. And g++ builds kernels as C++20, in which a
constructor that is `= default` keeps a struct from being an aggregate. What cannot be rewritten stays as it is.
"""

from dataclasses import dataclass

from npuemu.tokens import Source

_AFTER_A_NAME = (";", "{", "=", ":", "final")


@dataclass(frozen=True)
class _Head:
    """A member template's declaration. The numbers are those of tokens."""

    name: str
    parameters: list[range]
    closing: int  # Of the template parameters.
    arguments: range  # After the name, with their angle brackets.
    signature: range  # Empty for a class or a variable.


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
    parameters = source.split(template + 2, closing) if closing > template + 2 else []
    at = closing + 1
    while source.word(at) not in ("", *_AFTER_A_NAME):
        if source.words[at] in ("__attribute__", "decltype", "alignas"):
            at = source.closer(at + 1) + 1
            continue
        after = at + (3 if source.words[at : at + 3] == ["operator", "(", ")"] else 1)
        end = _closing_angle(source, after) + 1 if source.word(after) == "<" else after
        if source.word(end) in ("(", *_AFTER_A_NAME):
            signature = range(end, source.closer(end) if source.words[end] == "(" else end)
            return _Head(source.words[at], parameters, closing, range(after, end), signature)
        at = end
    return None


def _members(source: Source, brace: int) -> list[_Head]:
    """The templates that stand directly inside a pair of braces."""
    heads: list[_Head] = []
    at = brace + 1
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


def _text(source: Source, tokens: range, renamed: dict[str, str]) -> str:
    words = (
        " " * (source.spans[at][0] > source.spans[at - 1][1]) + renamed.get(source.words[at], source.words[at])
        for at in tokens
    )
    return "".join(words).strip()


def _as_overload(source: Source, special: _Head, primary: _Head, arguments: list[range]) -> None:
    """`template <> void run<AIC>()` becomes an overload of its primary, constrained to that argument."""
    # The parameters get new names, since the specialisation's body may use the primary's for something else.
    renamed: dict[str, str] = {}
    declared, conditions = [], []
    for index, parameter in enumerate(primary.parameters):
        equals = min(source.find(parameter.start, "="), parameter.stop)
        last = equals - (equals - parameter.start > 1 and source.words[equals - 1].isidentifier())
        kind = _text(source, range(parameter.start, last), renamed)
        default = _text(source, range(equals + 1, parameter.stop), renamed)
        given = _text(source, arguments[index], {}) if index < len(arguments) else default
        # An argument that a call deduces from the primary's signature cannot be deduced from this one.
        is_deduced = last < equals and source.words[last] in (source.words[at] for at in primary.signature)
        if not given or "..." in kind or (is_deduced and index >= len(arguments)):
            return
        name = f"__npuemu_{special.name}_{index}"
        renamed |= {source.words[at]: name for at in range(last, equals)}
        declared.append(f"{kind} {name} = {default if default and not is_deduced else given}")
        is_type = kind in ("class", "typename")
        conditions.append(f"::std::is_same_v<{name}, {given}>" if is_type else f"({name} == ({given}))")
    source.take(special.arguments.start, special.arguments.stop - 1)
    source.edited[special.closing] = f"{', '.join(declared)}> requires ({' && '.join(conditions)}) "


def _as_partial(source: Source, special: _Head, primaries: list[_Head], arguments: list[range]) -> None:
    """A class or a variable gets one more parameter, which the specialisation leaves open."""
    parameters = primaries[0].parameters
    if "..." in _text(source, parameters[-1], {}):
        return
    defaults = [range(source.find(each.start, "=") + 1, each.stop) for each in parameters[len(arguments) :]]
    for primary in primaries:
        source.edited[primary.closing] = ", class = void>" if primary is primaries[0] else ", class>"
    name = f"__npuemu_{special.name}"
    source.edited[special.closing] = f"class {name}>"
    source.edited[special.arguments.stop - 1] = (
        "".join(f", {_text(source, each, {})}" for each in defaults) + f", {name}>"
    )


def _rewrite_specialisations(source: Source, brace: int) -> None:
    heads = _members(source, brace)
    for special in (head for head in heads if not head.parameters and len(head.arguments) > 2):
        arguments = source.split(special.arguments.start + 1, special.arguments.stop - 1)
        count = len(source.split(special.signature.start + 1, special.signature.stop))
        primaries = [
            head
            for head in heads
            if head.name == special.name
            and not head.arguments
            and len(head.parameters) >= len(arguments)
            and len(source.split(head.signature.start + 1, head.signature.stop)) == count
        ]
        if primaries and not special.signature:
            _as_partial(source, special, primaries, arguments)
        elif len(primaries) == 1:
            _as_overload(source, special, primaries[0], arguments)


def _drop_if_only_constructor(source: Source, brace: int, name: int) -> None:
    if source.words[name - 1] in ("~", "::"):
        return
    at = brace + 1
    while at < source.closer(brace):
        if at != name and source.words[at : at + 2] == [source.words[name], "("] and source.words[at - 1] != "~":
            return
        at = (source.closer(at) if source.words[at] == "{" else at) + 1
    first = name
    while source.words[first - 1] not in (";", "{", "}", ":"):
        first -= 1
    source.take(first, name + 4)


def rewrite_members(source: Source) -> None:
    opened: list[int] = []
    with_specialisations = set()
    for at, word in enumerate(source.words):
        if word == "{":
            opened.append(at)
        elif word == "}":
            del opened[-1:]
        elif word == "template" and opened and source.words[at + 1 : at + 3] == ["<", ">"]:
            with_specialisations.add(opened[-1])
        elif word == "default" and opened and source.words[at - 3 : at] == ["(", ")", "="]:
            _drop_if_only_constructor(source, opened[-1], at - 4)
    for brace in with_specialisations:
        if _opens_a_class(source, brace):
            _rewrite_specialisations(source, brace)
