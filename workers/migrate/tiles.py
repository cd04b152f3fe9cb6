"""Turns the loads that lay a tile of A out in ZZ order into one call, which knows the whole tile."""

from collections.abc import Iterator

from tree_sitter import Node

from workers.migrate.loops import CountedLoop, NotShown, only_loads
from workers.migrate.products import Product, product_of
from workers.migrate.rewrite import Answer, Remark, leave, on_a5
from workers.migrate.source import Call, ancestors, stands_in_a_block, statement_of
from workers.migrate.values import LOOPS, Members, names_in

RUN = ("startIndex", "repeatTimes", "srcStride")
RUN_FORMS = ("LoadData2DParams", "LoadData2dParams")
_FRACTAL_ROWS = 16


def is_a_run(call: Call, form: str | None) -> bool:
    """Whether it takes a LoadData2DParams. No other form is given in braces with seven values."""
    last = call.arguments[-1] if len(call.arguments) == 3 else None
    return last is not None and (form in RUN_FORMS or (last.type == "initializer_list" and last.named_child_count == 7))


def _loop_of(call: Call, statement: Node) -> CountedLoop | None:
    """The loop whose rounds fill one tile."""
    found = [each for each in ancestors(statement) if each.type in LOOPS]
    if not found or not only_loads(call.source, found[0]):
        return None
    if statement.parent != found[0] and (statement.parent is None or statement.parent.parent != found[0]):
        raise NotShown("it is not made in every round of its loop")
    if any(word in call.source.text(found[0]) for word in ("break;", "continue;", "return;")):
        raise NotShown("its loop may be left early")
    return CountedLoop(call.source, found[0])


def _rounds(call: Call, loop: CountedLoop, members: Members) -> str:
    dst, src, parameters = call.arguments
    start = members.value("startIndex")
    moving = {name.partition(".")[2] for name in loop.moving if name.startswith(f"{members.name}.")}
    moving |= {member for member, value in members.made.items() if loop.moves(value)}
    if moving - {"startIndex"} or (moving and start is None) or (loop.moves(parameters) and not moving):
        raise NotShown("its parameters change from round to round")
    strides = [loop.stride(dst), loop.stride(src), *([loop.stride(start)] if moving and start else [])]
    if strides[0] == "0":
        raise NotShown("each round of its loop writes the same place")
    outer = next((each for each in ancestors(loop.node) if each.type in LOOPS), None)
    if outer and members.number("repeatTimes") == 1 and only_loads(call.source, outer):
        raise NotShown("two loops place its fractals one by one")
    return f"A5Port::Rounds({', '.join([loop.count, *strides])})"


def _assumption(call: Call, loop: CountedLoop, product: Product) -> Iterator[Remark]:
    given = names_in(call.source, loop.node)
    if product.m is None and not (product.names and product.names <= given):
        message = (
            "The A5 branch takes the Mmad's m to cover just the rows that this loop loads. Only the cases that ran show"
            " that. If m can be less, give it as the next argument."
        )
        yield Remark(call.source.name, call.line, message, is_left=False)


def load_tile(call: Call, function: str, needs: str, *, is_needed_anyway: bool = False) -> Iterator[Answer]:
    """`is_needed_anyway` means that A5 lacks the call, even for a tile that lies the same way in both orders."""
    statement, product = statement_of(call.node), product_of(call)
    members = Members(call, call.arguments[2], RUN)
    is_one_row = product.rows is not None and product.rows <= _FRACTAL_ROWS
    if is_one_row and not is_needed_anyway and members.number("startIndex") == 0:
        return
    try:
        if statement is None or statement.named_children != [call.node]:
            raise NotShown("it is not a statement of its own")
        loop = _loop_of(call, statement)
        if loop is None and not (product.m and product.k) and not is_needed_anyway:
            if members.number("repeatTimes") == 1:
                return
            raise NotShown("no loop beside it, and no Mmad of a fixed shape, says how large the tile is")
        rounds = _rounds(call, loop, members) if loop else "A5Port::Rounds()"
    except NotShown as why:
        yield leave(
            call,
            f"This load into L0A was left alone, since {why}. A5 reads L0A as NZ, so it is right only for a tile of one"
            " row or one column of fractals.",
        )
        return
    shape = [each for each in (product.m, None if loop else product.k) if each and product.m]
    arguments = [*call.written[:2], call.written[2], rounds, *shape]
    indent = call.source.indent_at(statement.start_byte).decode()
    if loop is None:
        yield on_a5(call, statement, _wrapped(function, arguments, indent), needs)
        return
    inner = f"{indent}    "
    text = f"if ({loop.counter} == {loop.start}) {{\n{inner}{_wrapped(function, arguments, inner)}\n{indent}}}"
    # Without braces, an `else` after the loop would belong to the new `if`.
    yield on_a5(call, statement, text if stands_in_a_block(statement) else f"{{ {text} }}", needs)
    yield from _assumption(call, loop, product)


def _wrapped(function: str, arguments: list[str], indent: str) -> str:
    head, tail = f"A5Port::{function}({', '.join(arguments[:3])},", f"{', '.join(arguments[3:])});"
    return f"{head} {tail}" if len(indent + head + tail) < 120 else f"{head}\n{indent}    {tail}"
