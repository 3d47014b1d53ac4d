"""Archives that match their checksum, and still must not be trusted."""

import tarfile

import pytest

from panewatch.stack.install import unpack
from panewatch.stack.parts import PROMETHEUS
from tests.install.support import archive_of, failure, get, link, member, release_archive

# An archive is unpacked four folders below HOME.
TO_HOME = "../../../.."
UNSAFE = {
    "traversal": lambda home: [member(f"top/{TO_HOME}/victim", b"new")],
    "absolute path": lambda home: [member(f"{home}/victim", b"new")],
    "absolute link": lambda home: [link("top/out", home)],
    "relative link": lambda home: [link("top/out", TO_HOME)],
    "chain of links": lambda home: [link("top/a/b", ".."), link("top/out", "a/b/..")],
    "file through a link": lambda home: [link("top/out", home), member("top/out/victim", b"new")],
    "file over a link": lambda home: [link("top/out", home / "victim"), member("top/out", b"new")],
    "link through a link": lambda home: [link("top/out", home), link("top/out/planted", "victim")],
    "hard link": lambda home: [link("top/out", home / "victim", tarfile.LNKTYPE), member("top/out", b"new")],
    "device": lambda home: [member("top/null", type=tarfile.CHRTYPE, devmajor=1, devminor=3)],
    "pipe with a name that steers": lambda home: [member("top/\x1b[2J\npipe", type=tarfile.FIFOTYPE)],
}


@pytest.mark.parametrize("members", UNSAFE.values(), ids=UNSAFE)
def test_an_unsafe_archive_is_refused_and_touches_nothing(mirror, home, members):
    (home / "victim").write_text("old")
    mirror.publish(PROMETHEUS, release_archive(PROMETHEUS, *members(home)))
    line = failure(PROMETHEUS)
    assert "the archive holds" in line
    assert line.isprintable()
    assert (home / "victim").read_text() == "old"
    assert {path.name for path in home.iterdir()} == {"victim", "apt", ".cache"}


@pytest.mark.parametrize(
    ("limit", "extra"), [("MOST_BYTES", [member("top/a", bytes(101))]), ("MOST_FILES", [member("top/a")] * 101)]
)
def test_a_bomb_is_refused(mirror, monkeypatch, limit, extra):
    monkeypatch.setattr(unpack, limit, 100)
    mirror.publish(PROMETHEUS, release_archive(PROMETHEUS, *extra))
    assert "far more" in failure(PROMETHEUS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<html>", "damaged"),
        (release_archive(PROMETHEUS, member("top/a", bytes(range(256)) * 4000))[:-2000], "damaged"),
        (release_archive(PROMETHEUS, link("top/a", "top/absent", tarfile.LNKTYPE)), "damaged"),
        (release_archive(PROMETHEUS, member("top/a"), member("top/a/b")), "damaged"),
        (archive_of(member("top/README")), "holds no prometheus"),
    ],
    ids=["no archive", "half an archive", "hard link to nothing", "file as a folder", "no program"],
)
def test_a_useless_archive_is_refused(mirror, content, cause):
    mirror.publish(PROMETHEUS, content)
    assert cause in failure(PROMETHEUS)


def test_links_inside_are_kept_and_modes_are_not(mirror):
    extra = [
        member("top/shut", type=tarfile.DIRTYPE, mode=0),
        member("./top/shut/tool", b"text", mode=0o6777, uid=12345),
        link("top/soft", "shut/tool"),
        link("top/hard", "top/shut/tool", tarfile.LNKTYPE),
    ]
    mirror.publish(PROMETHEUS, release_archive(PROMETHEUS, *extra))
    folder = get(PROMETHEUS).parent
    assert (folder / "soft").read_text() == (folder / "hard").read_text() == "text"
    tool = (folder / "shut/tool").stat()
    assert (tool.st_mode & 0o7722, tool.st_uid) == (0o700, folder.stat().st_uid)
    assert (folder / "shut").stat().st_mode & 0o700 == 0o700
