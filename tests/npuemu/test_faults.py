"""Each kernel in faults/ is clean as it stands, and faulty when its program is given a fault's name.

A comment marks the line that each fault must be reported at, and may mark a second line that the finding relates to:

    // NAME: RULE "words of the message"        // NAME: related

The first line of a file names its targets, if they are not just A5: `// targets: a3 a5`.
"""

import re
from pathlib import Path

import pytest

import kb

FOLDER = Path(__file__).parent / "faults"
MARK = re.compile(r'(\w+): (?:(related)|(warning )?([A-Z][A-Z_]+)(?: "([^"]*)")?)')


def marks(source):
    for number, line in enumerate(source.read_text().splitlines(), 1):
        code, _, comment = line.partition("//")
        yield from ((number, *match) for match in MARK.findall(comment) if code.strip())


def targets(source):
    named = re.match(r"// targets: (.*)", source.read_text())
    return named[1].split() if named else ["a5"]


PROGRAMS = [
    pytest.param(source, target, id=f"{source.stem}-{target}", marks=pytest.mark.xdist_group(f"{source.stem}-{target}"))
    for source in sorted(FOLDER.glob("*.asc"))
    for target in targets(source)
]
FAULTS = [
    pytest.param(*program.values, name, id=f"{program.id}-{name}", marks=program.marks)
    for program in PROGRAMS
    for _, name, related, *_ in marks(program.values[0])
    if not related
]


def check_fault(kernels, source, target, name):
    outcome = kernels(f"faults/{source.name}", name, target=target)
    own = [mark for mark in marks(source) if mark[1] == name]
    line, _, _, warning, rule, words = next(mark for mark in own if not mark[2])
    assert outcome.verdict.findings, outcome
    first = outcome.verdict.findings[0]
    assert (first.rule, first.file, first.line) == (rule, f"faults/{source.name}", line), outcome.verdict
    assert first.severity == ("warning" if warning else "error")
    assert words in first.message
    assert f"rules: [{rule}]" in (Path(kb.__file__).with_name("cards") / f"{first.card}.md").read_text("utf-8")
    assert {mark[0] for mark in own if mark[2]} <= {place.line for place in first.related}


@pytest.mark.parametrize(("source", "target"), PROGRAMS)
def test_the_twin_is_clean(kernels, source, target):
    outcome = kernels(f"faults/{source.name}", target=target)
    assert (outcome.verdict.findings, outcome.verdict.not_checked, outcome.status) == ((), (), 0), outcome.output


@pytest.mark.parametrize(("source", "target", "name"), FAULTS)
def test_the_fault_is_found_at_its_line(kernels, source, target, name):
    check_fault(kernels, source, target, name)


@pytest.mark.xdist_group("simt_threads-a5")
@pytest.mark.parametrize("remedy", ["uncached", "dropped_line", "dropped_all"])
def test_each_remedy_cures_a_stale_load(kernels, remedy):
    outcome = kernels("faults/simt_threads.asc", remedy)
    assert (outcome.verdict.findings, outcome.status) == ((), 0), outcome.output


@pytest.mark.parametrize("stem", ["pipes", "crashes"])
def test_every_compiler_gives_the_same_lines(each_compilers_kernels, stem):
    source = FOLDER / f"{stem}.asc"
    for name in {mark[1] for mark in marks(source)}:
        check_fault(each_compilers_kernels, source, "a5", name)
