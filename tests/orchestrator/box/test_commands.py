"""`--box` and `port box`, from the command line, through a real sshd."""

import json
import secrets
import sys
from pathlib import Path

import pytest

from npubox.probes.catalogue import probes
from npuemu.libraries import PACKAGE
from tests.npubox.sshd import USER, Sshd, append
from tests.npubox.test_binding import STAND_INS
from tests.orchestrator.box.lab import REVIEW, errors, gaps
from tests.orchestrator.command import SMALL
from tests.orchestrator.review.scaling import lay_out

pytestmark = pytest.mark.xdist_group("box")


def unchecked(result):
    return {gap["check"]: gap["reason"] for gap in result["not_checked"]}


def test_a_run_and_a_review_pass_directly_and_through_a_jump_host(lab, port, tmp_path):
    packages = tmp_path / "packages"
    append(packages / "torch_npu-2.10.0.dist-info" / "METADATA", "Name: torch_npu", "Version: 2.10.0")
    lab.arrange(PYTHONPATH=f"{STAND_INS}:{packages}")
    lab.set(python=sys.executable)
    ended = port(*SMALL, "--box", "lab", "--out", "out", "--json")
    result, box = ended.json, ended.json["box"]
    assert (ended.status, result["evidence"], box["checked"], box["facts"]["runtime"]) == (
        0,
        "emulated",
        "run",
        "emulator",
    )
    assert [(case["phase"], case["verdict"]) for case in box["cases"]] == [("practice", "passed"), ("final", "passed")]
    assert [case["verdict"] for case in box["binding_cases"]] == ["passed"] and not box["timings"]
    assert {"device build", "device run", "speed"} <= unchecked(result).keys() - {"torch_npu binding"}
    report = (port.folder / "out" / "REPORT.md").read_text()
    assert "Evidence: **emulated**" in report and "Its toolkit is the emulator" in report and "--box lab" in report
    assert "torch\\_npu binding\n\n1 of 1 passed" in report and "## Speed" not in report
    stored = b"".join(file.read_bytes() for file in lab.root.glob("store/*"))
    assert (port.folder / "out" / "CMakeLists.txt").read_bytes() in stored and b"def reference" not in stored
    assert port(*REVIEW, "--box", "lab").status == 0

    with Sshd(tmp_path / "gate") as gate:
        gate.admit(tmp_path / "home", "gate")
        lab.sshd.admit(tmp_path / "home", "behind", config=["ProxyJump gate"])
        lab.set(host="behind")
        for command in (SMALL, REVIEW):
            ended = port(*command, "--box", "lab", "--json")
            box = ended.json["box"]
            assert (ended.status, ended.json["evidence"], box["checked"]) == (0, "emulated", "run")
            assert (box["source_bytes"], box["builds"]) == (0, 0)
        assert gate.log.read_text().count("Accepted publickey") == 2


def test_a_run_takes_the_boxs_chip_and_goes_on_there_after_a_fault(lab, port):
    assert port("box", "stand-in", str(lab.script.parent), "--soc", "950pr-28").out == f"{lab.script}\n"
    lab.locks.mkdir()
    (lab.locks / "card-emulator-3.lock").mkdir()
    lab.set(cards=[3], patience=0)
    ended = port(*SMALL, "--box", "lab", "--out", "out", "--json")
    result = ended.json
    assert (ended.status, result["soc"], result["findings"]) == (3, "950pr-28", [])
    assert "lock cannot be made" in unchecked(result)["box"] and not (port.folder / "out").exists()

    lab.set(cards=[2])
    ended = port("resume", "last", "--json")
    assert (ended.status, ended.json["box"]["card"], ended.json["cases_sha256"]) == (0, 2, result["cases_sha256"])
    assert "run_gates" not in ended.err and (port.folder / "out" / "REPORT.md").exists()

    refused = port(*SMALL, "--box", "lab", "--soc", "950pr", "--json")
    assert refused.status == 3 and "its chip is Ascend 950PR, 28 cube cores" in unchecked(refused.json)["box"]


def test_odd_text_reaches_the_box_as_text_and_secrets_go_nowhere(lab, port, tmp_path):
    odd, secret = "a b'c\"d $(touch made) `touch made` 中文;*", secrets.token_hex(8)
    (tmp_path / odd).mkdir()
    lab.script.rename(tmp_path / odd / "set_env.sh")
    lab.write_cases(64, note=odd)
    (lab.work / "twice" / f"{odd}.txt").write_text("travels")
    noting = 'printf "%s\\n" "$NOTE" "$ODD" "$OUTER" "$TOKEN" >> "$NOTES"; '
    noting += 'cat /proc/[0-9]*/cmdline > "$NOTES.commands"; true'
    lab.set(
        {"ODD": odd, "TOKEN": secret, "ON_CALL": noting},
        **{"folder": f"~/{odd}", "cann": str(tmp_path / odd), "locks": str(tmp_path / odd / odd)},
        prefix=["env", f"OUTER={odd}"],
    )
    lab.config.write_text(lab.config.read_text().replace("boxes.lab", f"boxes.{json.dumps(odd)}"))
    ended = port(*REVIEW, "--box", odd, "--json", PORT_SSH_PASSWORD=secret)
    assert (ended.status, ended.json["box"]["name"], lab.noted()) == (0, odd, [odd, odd, odd, secret]), ended.err
    (copy,) = [file for file in (lab.sshd.home / odd).glob("*/builds/*/project/source/*") if file.name == f"{odd}.txt"]
    assert copy.read_text() == "travels" and not list(tmp_path.rglob("made"))
    assert (tmp_path / odd / odd / "card-emulator.lock").exists()
    kept = [*(tmp_path / "port-home").rglob("*"), lab.sshd.log, Path(f"{lab.notes}.commands")]
    seen = (ended.out + ended.err).encode() + b"".join(file.read_bytes() for file in kept if file.is_file())
    assert b"port_runner" in seen and secret.encode() not in seen


def test_box_check_says_what_is_there_and_what_is_missing(lab, port):
    url = f"ssh://{USER}@127.0.0.1:{lab.sshd.port}"
    unknown = port("box", "check", url)
    assert unknown.status == 3 and "SHA256:" in unknown.out and "--accept-host-key" in unknown.out
    ended = port("box", "check", url, "--accept-host-key", "--json")
    facts = ended.json["facts"]
    assert (ended.status, ended.json["ready"], facts["runtime"], facts["cube_cores"]) == (0, True, "emulator", 32)
    assert "without  msprof" in ended.err and "can build and run for a5" in ended.err
    other = port("box", "check", url, "--target", "a3")
    assert other.status == 3 and "MISSING  chip       its chip is Ascend950PR_9589, which is a5" in other.out
    lab.set(locks="/proc/none")
    assert "MISSING  locks" in port("box", "check", "lab").out
    lab.script.unlink()
    bare = port("box", "check", "lab")
    assert bare.status == 3 and "MISSING  CANN" in bare.out


def test_the_box_may_be_this_machine(lab, port):
    lab.set(host="", cann=str(lab.script))
    lab.arrange(ON_CALL='echo "key=$OPENAI_API_KEY" >> "$NOTES"')
    ended = port(*REVIEW, "--json", PORT_BOX="lab", OPENAI_API_KEY="s3cret")
    assert (ended.status, ended.json["box"]["checked"], lab.noted(), lab.relay.connections) == (0, "run", ["key="], 0)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--box", "lba"), "unknown box 'lba'. Did you mean 'lab'?"),
        (("--box", "ssh://me:s3cret@host"), "may not hold a password"),
        (("--box", "lab", "--static"), "give one"),
    ],
)
def test_a_box_that_is_misnamed(lab, port, tmp_path, arguments, words):
    ended = port(*REVIEW, *arguments)
    assert ended.status == 2 and words in ended.err and "s3cret" not in ended.err
    assert not (tmp_path / "port-home").exists()


def test_a_program_is_judged_on_the_box_by_its_own_check(lab):
    program = (PACKAGE / "probe.asc").read_text()
    only_there = 'int main() {\n    if (std::getenv("SPOIL")) return 1;'
    (lab.work / "reference.py").unlink()
    (lab.work / "own.asc").write_text("#include <cstdlib>\n" + program.replace("int main() {", only_there))
    result = lab.review("own.asc", None)
    assert (result.verdict, result.evidence, result.box.checked) == ("passed", "emulated", "run")
    assert "your account's rights" in gaps(result)["containment on the box"]
    lab.arrange(SPOIL=1)
    result = lab.review("own.asc", None)
    assert [(finding.rule, finding.message[:11]) for finding in errors(result)] == [("PRECISION", "on the box,")], (
        result
    )
    lab.set(cards=[])
    result = lab.review("own.asc", None)
    assert (result.verdict, result.box.checked) == ("passed", "build")


def test_a_hand_written_operator_has_its_kernel_run_on_the_box(lab):
    lay_out(lab.work)
    result = lab.review("scale")
    assert (result.verdict, [case.verdict for case in result.box.cases]) == ("passed", ["passed"])
    assert "ran only on the emulator" in gaps(result)["host code on the box"]


def test_probes_are_asked_for_by_name(lab, port):
    name = next(probe.name for probe in probes("a5") if not probe.risk)
    ended = port("box", "check", "lab", "--probe", name, "--json")
    assert (ended.status, [(probe["name"], probe["asked"]) for probe in ended.json["probes"]]) == (0, [(name, True)])
    assert port("box", "check", "lab", "--probe", "nonsense").status == 2
