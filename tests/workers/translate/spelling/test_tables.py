"""What the tables and our headers name is the vendor's, or ours."""

import re
from pathlib import Path

from kb.catalogue import api_names, look_up
from kb.platform import find_platform
from kernelsrc.parsed import Reader
from workers.translate import layout
from workers.translate.file import File
from workers.translate.passes.spelling import tables, vectors

HEADERS = {
    path.name: File.of(path.name, path.read_text()).code
    for path in Path(layout.__file__).with_name(layout.SUPPORT).glob("*.h")
}
OF_C = {"static_cast", "void", "float", "long", "unsigned", "uint8_t", "uint16_t", "int16_t", "M_PI"}
TABLES = (
    *(tables.TYPES, tables.PAIR_MAKERS, tables.INTRINSICS, tables.WITH_OUR_FLOAT2, tables.ON_HOST, tables.ON_DEVICE),
    *(tables.ADVICE, tables.MASKED, tables.GROUP_SHUFFLES, tables.GROUPS, tables.CUB, tables.STANDARD, tables.LIBCUDA),
)
TARGETS = [
    *(target for table in TABLES for target in table.values()),
    *(each for table in (tables.SHUFFLES, tables.ATOMICS, tables.HINTS) for pair in table.values() for each in pair),
    *tables.BIT_COUNTS,
    *(f"make_{name}" for name in vectors.ALIKE),
    *(f"A5Port::{name.title()}" for name in vectors.TYPES),
]
EMITTED = {name for target in TARGETS for name in re.findall(r"[A-Za-z_][\w:]*", target)}


def is_on_a5(name):
    row = api_names().get(name)
    return bool(row and "a5" in row.targets and row.modelled != "no")


def test_each_name_of_the_vendors_is_in_its_catalogue_and_modelled():
    assert sorted(name for name in EMITTED - OF_C if not name.startswith("A5Port::") and not is_on_a5(name)) == []
    assert [name for name in tables.GROUPS_KEPT if not look_up(name, ("cooperative_groups",))] == []


def test_each_name_of_ours_brings_its_header():
    ours = {name.removeprefix("A5Port::") for name in EMITTED if name.startswith("A5Port::")}
    assert sorted(ours - layout.provided_names()) == []


def test_our_headers_call_only_the_vendors_intrinsics():
    called = {name for code in HEADERS.values() for name in re.findall(r"\b(?:asc_\w+|__\w*[^_\W])(?=\s*[()])", code)}
    assert "asc_ldcg" in called
    assert sorted(name for name in called - {"__x"} if not name.startswith("__builtin_") and not is_on_a5(name)) == []


def test_cudas_overloads_are_there_for_each_name_that_is_promised():
    assert set(re.findall(r"^A5_PORT_ON_\w+\((\w+),", HEADERS["overloads.h"], re.MULTILINE)) == tables.OVERLOADED


def test_the_gates_can_read_every_header():
    """One that they cannot read would leave each port that uses it unchecked."""
    files = layout.support_for([File.of("all", " ".join(layout.provided_names()))], find_platform("a5"))
    reader = Reader(files, files.__getitem__, 3510)
    reader.add(layout.UMBRELLA)
    assert reader.parsed().failures == {}
