import os

import pytest

from portio import text
from portio.atomic import is_draft, locked, write_atomically
from portio.errors import InputError, unknown_name


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "gbk"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_text_as_people_save_it(encoding, end):
    assert text.decode(f"// 核函数{end}x{end}".encode(encoding)) == "// 核函数\nx\n"


def test_any_bytes_decode():
    assert text.decode(b"caf\xe9") == "café"
    assert text.decode(b"\xff\xfe\x00") == "ÿþ\0"


def test_a_file_that_cannot_be_read_is_named(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=f"{tmp_path}: cannot be read: Is a directory"):
        text.read_text(tmp_path)
    monkeypatch.setattr(text, "MAX_TEXT_BYTES", 1 << 20)
    (tmp_path / "large").write_bytes(b"x" * ((1 << 20) + 1))
    with pytest.raises(InputError, match="larger than the limit of 1 MiB"):
        text.read_text(tmp_path / "large")


def test_a_reader_keeps_the_whole_old_file(tmp_path):
    path = tmp_path / "new" / "script"
    write_atomically(path, "旧")
    with path.open("rb") as reader:
        write_atomically(path, b"new", executable=True)
        assert (reader.read().decode(), path.read_text()) == ("旧", "new")
    assert os.access(path, os.X_OK) and list(path.parent.iterdir()) == [path]


def test_a_failed_write_leaves_no_draft(tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(IsADirectoryError):
        write_atomically(tmp_path / "folder", "text")
    assert list(tmp_path.iterdir()) == [tmp_path / "folder"]
    assert is_draft(tmp_path / f".{'0' * 32}.part") and not is_draft(tmp_path / ".video.part")


def test_a_lock_is_held_until_its_block_ends(tmp_path):
    with locked(tmp_path / "lock"), pytest.raises(BlockingIOError), locked(tmp_path / "lock", wait=False):
        pass
    with locked(tmp_path / "lock", wait=False):
        assert (tmp_path / "lock").exists()


def test_messages():
    assert [str(InputError("bad", *place)) for place in ((), ("f",), ("f", 3))] == ["bad", "f: bad", "f:3: bad"]
    assert unknown_name("op", "GELU2", ["add", "Gelu"]) == "unknown op 'GELU2'. Did you mean 'Gelu'? Known: add, Gelu."
    assert unknown_name("op", "x", []) == "unknown op 'x'. Known: none."
