import stat
import threading

import pytest

from ess import files
from ess.errors import NotTextError


def test_readers_share_a_lock_and_a_writer_waits_for_them(tmp_path):
    path, stop = tmp_path / "lock", threading.Event()
    path.touch()
    stop.set()
    with path.open() as writer:
        with path.open() as one, path.open() as other:
            assert files.lock(one, shared=True) and files.lock(other, shared=True, timeout=0)
            assert not files.lock(writer, timeout=0)
            assert not files.lock(writer, stop=stop)
        assert files.lock(writer, timeout=0)


def test_the_line_of_a_bad_byte_is_named():
    with pytest.raises(NotTextError, match=r"^menu:3: not UTF-8"):
        files.decode(b"\xef\xbb\xbfa\n\n\xe9", "menu")


@pytest.mark.parametrize("has_nameless_files", [True, False])
def test_a_write_keeps_the_permissions_or_fails_without_a_trace(has_nameless_files, tmp_path, monkeypatch):
    if not has_nameless_files:
        monkeypatch.delattr("os.O_TMPFILE", raising=False)
    path = tmp_path / "file"
    path.touch()
    path.chmod(0o754)
    files.write_atomically(path, "kept")
    assert stat.S_IMODE(path.stat().st_mode) == 0o754
    with pytest.raises(ZeroDivisionError):
        files.write_atomically(path, (bytes(1 // each) for each in (1, 0)))
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "kept")
    files.write_atomically(path, "secret", private=True)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
