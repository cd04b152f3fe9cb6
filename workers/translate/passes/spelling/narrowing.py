"""Device code has no double, so a double constant in it becomes a float."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from kernelsrc.findings import Rule
from kernelsrc.syntax import name_of, text
from workers.translate.file import File
from workers.translate.passes.spelling.kinds import INTEGERS, number_kind
from workers.translate.passes.spelling.survey import Side, Survey, survey_of
from workers.translate.passes.spelling.tables import MATHS
from workers.translate.program import WORD, Program
from workers.translate.step import Answers, Edit, Plan, Remark

_LITERAL = (
    r"(?<![\w.])(?:0[xX][\da-fA-F.]+[pP][+-]?\d+|(?:\d[\d']*\.[\d']*|\.\d[\d']*)(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+)"
    r"[lL]?(?![\w.])"
)
_NUMBER = re.compile(r"(?<![\w.])\.?\d(?:[eEpP][+-]|[\w.'])*")
_LIBRARY = r"M_(?:E|LOG2E|LOG10E|LN2|LN10|PI|PI_[24]|[12]_PI|2_SQRTPI|SQRT2|SQRT1_2)|HUGE_VAL|DBL_EPSILON"
CUDA_DOUBLES = frozenset(
    f"CUDART_{name}" for name in ("PI", "PIO2", "PIO4", "INF", "NAN", "SQRT_TWO", "SQRT_HALF", "LN2", "L2E")
)
_LEAST, _MOST = 1.5e-45, 3.4028235e38
_OPERATORS = ("+", "-", "*", "/")


class _Constants:
    """Named constants are narrowed where they are used, since the host may want all their digits."""

    def __init__(self, survey: Survey) -> None:
        self.survey, kinds = survey, survey.kinds
        self.doubles: set[str] = set()
        self.numbers: set[str] = set()
        for name, places in kinds.variables.items():
            kind = kinds.written(*places[0])
            if kind and not kind.depth and not kind.qualifiers.isdisjoint(("const", "constexpr")):
                is_double = kind.base == "double" or (kind.base == "auto" and self._holds_double(text(places[0][1])))
                (self.doubles if is_double else self.numbers).add(name)
        for name in survey.macro_names & set(kinds.aliases):
            body = survey.program.branches.expand(name)
            if _NUMBER.search(body) or re.search(_LIBRARY, body):
                used = WORD.findall(_NUMBER.sub("0", body))
                if not re.search("[,;{]", body) and all(map(self._is_named, used)):
                    (self.doubles if self._holds_double(body) else self.numbers).add(name)
        names = "|".join([_LIBRARY, *sorted(self.doubles | CUDA_DOUBLES)])
        self.pattern = re.compile(rf"{_LITERAL}|(?<![\w.>])(?:{names})\b")

    def _is_named(self, name: str) -> bool:
        return name in self.doubles or name in self.numbers or bool(re.fullmatch(_LIBRARY, name))

    def _holds_double(self, code: str) -> bool:
        return bool(re.search(rf"{_LITERAL}|\b(?:{_LIBRARY})\b", code)) or not self.doubles.isdisjoint(
            WORD.findall(code)
        )

    def is_constant(self, node: Node) -> bool:
        if node.type == "identifier":
            return self._is_named(text(node)) and not self.is_hidden(node)
        operator = text(node.child_by_field_name("operator"))
        is_arithmetic = node.type == "parenthesized_expression" or (
            node.type in ("binary_expression", "unary_expression") and operator in _OPERATORS
        )
        return node.type == "number_literal" or (is_arithmetic and all(map(self.is_constant, node.named_children)))

    def is_hidden(self, node: Node) -> bool:
        """Whether a local variable has the constant's name."""
        found = self.survey.kinds.declaration_of(node)
        return bool(found and found not in self.survey.kinds.variables.get(text(node), ()))

    def root(self, file: File, offset: int) -> Node | None:
        program = self.survey.program
        if not file.in_directive(offset):
            return program.root(file)
        macro = next((each for each in program.macros if each.file is file and each.start <= offset < each.end), None)
        return macro.root if macro and macro.name not in self.doubles else None


def _converted_to(survey: Survey, constant: Node) -> str | None:
    """The type that the constant takes at once, which the compiler works out as CUDA's does."""
    user, kinds = constant.parent, survey.kinds
    if user is None:
        return None
    kind = None
    if user.type == "init_declarator":
        kind = kinds.written(user.parent, user)
    elif user.type == "assignment_expression" and text(user.child_by_field_name("operator")) == "=":
        kind = kinds.of(user.child_by_field_name("left"))
    elif user.type == "cast_expression":
        kind = kinds.of(user)
    elif user.type == "argument_list" and user.parent and user.parent.type == "call_expression":
        name = name_of(user.parent.child_by_field_name("function"))
        if name.endswith("f") and name[:-1] in MATHS:
            return "float"
        kind = kinds.of(user.parent) if name in ("static_cast", "float", *INTEGERS) else None
    return kind.base if kind else None


def _narrow(survey: Survey, file: File, whole: Node | None, found: re.Match[str]) -> Iterator[Edit | Remark]:
    start, end = (whole.start_byte, whole.end_byte) if whole else found.span()
    target = _converted_to(survey, whole) if whole else None
    written = " ".join(file.code[start:end].replace("\\", " ").split())
    is_literal = written.strip("+-() ") == found[0] and number_kind(found[0]) and not found[0][0].isalpha()
    is_cast = whole and whole.parent and (whole.parent.type == "cast_expression" or _is_named_cast(whole.parent.parent))
    if target in (*INTEGERS, "double") or (target == "float" and is_cast and not is_literal):
        return
    if is_literal:
        digits = found[0].replace("'", "").rstrip("lL")
        value = float.fromhex(digits) if digits[:2].lower() == "0x" else float(digits)
        if value and not _LEAST <= value <= _MOST:
            if target != "float":
                yield Remark(file, start, f"`{written}` is a double that no float can hold", stops=True)
            return
        yield Edit(file, found.start() + len(found[0].rstrip("lL")), found.end(), "f")
    elif file.code[start] == "(" and file.closer(start) == end - 1:
        yield Edit(file, start, start, "static_cast<float>")
    else:
        yield Edit(file, start, start, "static_cast<float>(")
        yield Edit(file, end, end, ")")
    if target != "float":
        message = f"`{written}` is a double, which A5 lacks; it is narrowed to float, and so is the arithmetic on it"
        yield Remark(file, start, message, rule=Rule.PRECISION)


def _is_named_cast(call: Node | None) -> bool:
    return call is not None and name_of(call.child_by_field_name("function")) in ("static_cast", "float")


def narrow_constants(program: Program, _: Plan) -> Answers:
    survey = survey_of(program)
    constants = _Constants(survey)
    for file, found in program.find(constants.pattern):
        root = survey.side(file, found.start()) & Side.DEVICE and constants.root(file, found.start())
        if not root:
            continue
        if found[0] in CUDA_DOUBLES:
            yield Edit(file, found.end(), found.end(), "_F")
            yield Remark(file, found.start(), f"`{found[0]}` is narrowed to float", rule=Rule.PRECISION)
            continue
        whole = root.named_descendant_for_byte_range(*found.span())
        if found[0] in constants.doubles and whole and (whole.type != "identifier" or constants.is_hidden(whole)):
            continue
        if whole and whole.parent and whole.parent.type == "qualified_identifier":
            whole = whole.parent
        elif whole and not constants.is_constant(whole):
            whole = None
        while whole and whole.parent and constants.is_constant(whole.parent):
            whole = whole.parent
        yield from _narrow(survey, file, whole, found)
