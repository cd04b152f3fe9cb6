"""A reviewed tree's `port.toml`, and waivers."""

import os

import pytest

from kernelsrc.bundle import Manifest, write_bundle
from tests.orchestrator.command import Port
from tests.orchestrator.review.scaling import KERNEL, RAW_BARRIER, REFERENCE, errors, lay_out, line_of

WAIVE = "port: waive UNSUPPORTED_ON_TARGET: only A3 builds this"
WAIVER = '[[review.waivers]]\nrule = "unsupported-on-target"\nreason = "only A3 builds this"\n'


def read(port, *flags):
    return port("review", "scale", "--static", "--json", *flags)


def commented(text):
    return RAW_BARRIER, (KERNEL, "pipe_barrier(PIPE_V);", text)


@pytest.mark.parametrize("text", [f"pipe_barrier(PIPE_V);  // {WAIVE}", f"/* {WAIVE} */\npipe_barrier(PIPE_V);"])
def test_a_comment_waives_its_line_and_the_report_gives_the_reason(port, text):
    tree = lay_out(port.folder, *commented(text))
    ended = read(port)
    (waived,) = ended.json["waived"]
    assert (ended.status, waived["reason"]) == (0, "only A3 builds this")
    assert waived["finding"]["line"] == line_of(tree / KERNEL, "pipe_barrier")
    assert "the reason is: only A3 builds this" in ended.err
    assert read(port, "--untrusted").status == 1


@pytest.mark.parametrize(
    "text",
    [
        f"// {WAIVE}\n\npipe_barrier(PIPE_V);",
        f'pipe_barrier(PIPE_V); printf("// {WAIVE}");',
        "pipe_barrier(PIPE_V);  // port: waive RACE: another rule",
    ],
)
def test_a_waiver_covers_only_its_rule_and_its_line(port, text):
    lay_out(port.folder, *commented(text))
    assert read(port).status == 1


def test_a_waiver_with_no_reason_is_refused_at_its_line(port):
    tree = lay_out(port.folder, *commented("pipe_barrier(PIPE_V);  // port: waive UNSUPPORTED_ON_TARGET:"))
    ended = read(port)
    assert (ended.status, ended.json["error"]["line"]) == (2, line_of(tree / KERNEL, "pipe_barrier"))
    assert "no reason" in ended.err


@pytest.mark.parametrize(
    ("scope", "status"),
    [("", 0), ('file = "op_kernel"', 0), ('file = "op_kernel/*.cpp"', 0), ('file = "op_host"', 1), ("line = 1", 1)],
)
def test_a_waiver_in_the_settings_covers_its_files(port, scope, status):
    (lay_out(port.folder, RAW_BARRIER) / "port.toml").write_text(WAIVER + scope)
    assert read(port).status == status


def test_a_bundle_cannot_waive_its_own_findings(port):
    source = (lay_out(port.folder, *commented(f"pipe_barrier(PIPE_V);  // {WAIVE}"), name="from") / KERNEL).read_text()
    manifest = Manifest(op="add", target="a5", cann="9.0.0", library="scale", entry="scale", parameters=())
    write_bundle(port.folder / "scale", manifest, {"scale.asc": source, "port.toml": WAIVER})
    assert [rule for rule, _, _ in errors(read(port).json)] == ["UNSUPPORTED_ON_TARGET"]
    (port.folder / "port.toml").write_text(WAIVER)
    assert errors(read(port).json) == []


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('[review]\nentry = "a"\ncheck = "true"', 3, "cannot name a command"),
        ('[review]\n\nrefrence = "r.py"', 3, "Did you mean 'reference'"),
        ('[review]\nreference = "gone.py"', 2, "does not exist"),
        ('[review]\nreference = "/bin/sh"', 2, "outside the tree"),
        ("[review]\ninclude = 3", 2, "include"),
        ('[review]\ndefines = { A = "1\\n#include <x>" }', 2, "defines takes"),
        ("[review.shapes]\nedge = false", 2, "Did you mean 'edges'"),
        ('\n[[review.waivers]]\nrule = "RACE"', 2, "no reason"),
        ('[[review.waivers]]\nrule = "RAC"\nreason = "why"', 1, "Did you mean 'RACE'"),
        ("[reveiw]", 1, "Did you mean 'review'"),
        ('\nop = "matmul"', 2, "belongs in the [review] table"),
        ('[review]\nop = "matmull"', 2, "Did you mean 'matmul'"),
        ("[review\n", 1, "not valid TOML"),
    ],
)
def test_a_mistake_is_named_with_its_line(port, text, line, cause):
    (lay_out(port.folder) / "port.toml").write_text(text)
    ended = read(port)
    assert (ended.status, ended.json["error"]["line"]) == (2, line) and cause in ended.err


def test_settings_in_the_tree_name_no_program_even_in_the_working_folder(port):
    tree = lay_out(port.folder)
    (tree / "cc").write_text(f"#!/bin/sh\ntouch '{port.folder}/ran'\n")
    (tree / "cc").chmod(0o755)
    (tree / "port.toml").write_text('cxx = "./cc"\nbox = "ssh://box"\nmodel = "m"\ntarget = "a3"\n')
    (port.folder / "ascendc-port").mkdir()
    (port.folder / "ascendc-port/port.toml").write_text(f'cxx = "{os.environ["PORT_CXX"]}"')
    ended = Port(tree)(
        "review",
        ".",
        "--reference",
        "../reference.py",
        "--no-edge-shapes",
        "--json",
        PORT_CXX="",
        XDG_CONFIG_HOME=str(port.folder),
    )
    assert (ended.status, ended.json["target"]) == (0, "a3"), ended.err
    assert ended.err.count("is ignored") == 3 and not (port.folder / "ran").exists()


def test_waiving_a_fault_that_stops_the_run_does_not_pass_it(port):
    tree = lay_out(port.folder, (KERNEL, "    TPipe pipe;", "    if (GetBlockIdx() == 0) SyncAll();\n    TPipe pipe;"))
    (tree / "port.toml").write_text('[[review.waivers]]\nrule = "DEADLOCK"\nreason = "wishful"\n')
    ended = port("review", "scale", *REFERENCE, "--no-edge-shapes", "--json")
    assert (ended.json["verdict"], len(ended.json["waived"])) == ("unchecked", 1)
