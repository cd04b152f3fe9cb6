import pytest

from kernelsrc.bundle import Manifest, write_bundle
from orchestrator.delivery import claim_folder, deliver, write_report
from portio.errors import InputError
from tests.orchestrator.command import contents

MANIFEST = Manifest(op="add", target="a5", cann="9.0.0", library="add", entry="add", parameters=())


@pytest.fixture
def out(tmp_path):
    return tmp_path / "new" / "out"


@pytest.fixture
def home(out):
    return out / ".port"  # As with `--out .`.


def reported(root, files):
    bundle = write_bundle(root, MANIFEST, files)
    write_report(bundle, "# Passed\n")
    return bundle


@pytest.fixture
def first(tmp_path, out, home):
    bundle = reported(tmp_path / "first", {"kernel/add.asc": "one", "old.h": "gone later"})
    deliver(bundle, out, claim_folder(out, home), home)
    return bundle


def test_claiming_a_new_folder_leaves_nothing_behind(tmp_path, out, home):
    assert claim_folder(out, home) == {}
    assert list(tmp_path.iterdir()) == []


def test_an_untouched_delivery_is_replaced_whole(tmp_path, first, out, home):
    assert contents(out) == contents(first.root)
    home.mkdir()
    (home / "run.json").write_text("{}")
    second = reported(tmp_path / "second", {"kernel/add.asc": "two"})
    deliver(second, out, claim_folder(out, home), home)
    assert contents(out) == contents(second.root) | {".port/run.json": b"{}"}


CHANGES = {
    "edited": lambda out: (out / "kernel" / "add.asc").write_text("mine"),
    "added": lambda out: (out / "kernel" / ".notes").write_text("mine"),
    "annotated": lambda out: (out / "REPORT.md").write_text("Mine.\n" + (out / "REPORT.md").read_text()),
    "linked": lambda out: (out / "link").symlink_to(out.parent),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_touched_delivery_is_refused_before_and_after_the_run(tmp_path, first, out, home, change):
    replaceable = claim_folder(out, home)
    CHANGES[change](out)
    before = contents(out)
    with pytest.raises(InputError, match="not an untouched delivery"):
        claim_folder(out, home)
    with pytest.raises(InputError, match="not an untouched delivery"):
        deliver(reported(tmp_path / "second", {"kernel/add.asc": "two"}), out, replaceable, home)
    assert contents(out) == before


def test_a_dangling_link_is_not_a_folder(tmp_path, home):
    (tmp_path / "link").symlink_to("nowhere")
    with pytest.raises(InputError, match="is not a folder"):
        claim_folder(tmp_path / "link", home)
