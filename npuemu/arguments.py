"""Makes a kernel name its arguments as it is launched. See include/npuemu/arguments.h."""

from npuemu.tokens import Source

_QUALIFIERS = {"const", "volatile", "struct", "class", "enum", "union", "typename", "__restrict", "__restrict__"}
_TYPE_WORDS = {"bool", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "_Float16"}


def note_arguments(source: Source, parameters: int) -> str:
    """Statements for the top of the kernel whose parameter list opens at `parameters`."""
    names = []
    for part in source.split(parameters + 1, source.closer(parameters)):
        words = source.words[part.start : min(source.find(part.start, "=", "["), part.stop)]
        typed = [word for word in words if word not in _QUALIFIERS and not word.startswith("__npuemu_")]
        # A parameter may have no name, and then it ends with its type.
        if (
            len(typed) > 1
            and typed[-1].isidentifier()
            and typed[-1] not in _TYPE_WORDS
            and typed[-2] not in ("::", ".")
        ):
            names.append(typed[-1])
    return "".join(f' ::npuemu::note_argument("{name}", {name});' for name in names)
