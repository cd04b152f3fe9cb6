"""A program that chooses its kernel by its arguments gets those of the ported kernel as its default."""

from kernelsrc.syntax import declarators, text
from workers.translate.program import Program
from workers.translate.step import Answers, Edit, Pass, Plan


def _literal(word: str) -> str:
    data = word.encode(errors="surrogateescape")
    return (
        '"' + "".join(chr(each) if 32 <= each < 127 and each not in b'"\\?' else f"\\{each:03o}" for each in data) + '"'
    )


def _default(program: Program, plan: Plan) -> Answers:
    for main in (each for each in program.functions if each.name == "main" and plan.arguments):
        declared = (declarators(each.child_by_field_name("declarator")) for each in main.parameters.named_children)
        names = [text(chain[-1]) for chain in declared if chain and chain[-1].type == "identifier"]
        if main.body and main.body.named_children and len(names) > 1:
            indent, at = main.file.indent(main.body.named_children[0].start_byte), main.body.start_byte + 1
            words = ", ".join(map(_literal, plan.arguments))
            yield Edit(main.file, at, at, f"\n{indent}A5Port::DefaultArguments({names[0]}, {names[1]}, {{{words}}});")


PASS = Pass("arguments", "Given no arguments, `main` takes those that launch the ported kernel.", _default)
