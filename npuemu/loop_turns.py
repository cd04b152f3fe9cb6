"""Tells `asc_update_addr_reg_*` which turn each loop around it is in.

The call names only strides. On a card the loops of a vector function are the hardware's, which multiplies each stride
by its loop's counter. Here each such loop gets a counter, and the call gets them as a first argument.
"""

import re

from npuemu.tokens import Source

_CALL = re.compile(r"asc_(?:update_addr|create_iter)_reg_b\d+")


def end_of_statement(source: Source, first: int) -> int:
    word = source.word(first)
    if word == "{":
        return source.closer(first)
    if word in ("for", "while", "if"):
        last = end_of_statement(source, source.closer(source.find(first, "(")) + 1)
        return end_of_statement(source, last + 2) if word == "if" and source.word(last + 1) == "else" else last
    return source.find(first, ";")


def pass_loop_turns(source: Source) -> None:
    calls = [at for at, word in enumerate(source.words) if _CALL.fullmatch(word) and source.word(at + 1) == "("]
    if not calls:
        return
    heads = {at: source.closer(at + 1) for at, word in enumerate(source.words) if word == "for"}
    bodies = source.bodies()
    counted = set()
    for call in calls:
        start = max((body.first for body in bodies if body.first < call < body.last), default=0)
        around = [at for at, head in heads.items() if start < at and head < call < end_of_statement(source, head + 1)]
        counted.update(around)
        turns = ", ".join(f"__npuemu_turn_{at}" for at in around)
        source.edited[call + 1] += f"::npuemu::c_api::Turns{{{{{turns}}}}}, "
    for at in counted:
        # An `if` that has its `else` leaves any later `else` to the statement that it belonged to.
        source.edited[at] = f"if (unsigned __npuemu_turn_{at} = -1; false) {{}} else {source.edited[at]}"
        source.edited[heads[at]] += f" if (++__npuemu_turn_{at}; false) {{}} else"
