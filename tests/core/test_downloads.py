import hashlib
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import DATA, needs_shared, write

from bench.core.downloads import RemoteFile, fetch, fetch_all, stocking
from bench.core.errors import UnavailableError
from bench.core.pinned import data_sets

BODY = b"some content\n" * 1000
HASH = hashlib.sha256(BODY).hexdigest()


def remote(*urls, sha256=HASH, path="owner/repo/a.txt"):
    return RemoteFile(path, urls, sha256, "CC0")


def test_a_file_is_downloaded_once_even_by_several_callers(server):
    file = remote(server.serve("/a", BODY))
    with ThreadPoolExecutor(4) as pool:
        assert [path.read_bytes() for path in pool.map(fetch, [file] * 4)] == [BODY] * 4
    assert server.requests == ["/a"]


def test_the_mirror_comes_first_unless_its_copy_is_wrong(server, caplog):
    file = remote(server.serve("/a", BODY))
    mirrored = write("mirror/owner/repo/a.txt", BODY)
    assert fetch(file) == mirrored
    assert server.requests == []
    mirrored.write_bytes(BODY[:-1])
    assert fetch(file).read_bytes() == BODY
    assert "a.txt is not used" in caplog.text


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ({"body": b"", "status": 404}, "HTTP 404"),
        ({"body": b"", "status": 429}, "HTTP 429"),
        ({"body": b"", "status": 500}, "HTTP 500"),
        ({"body": b"something else"}, "wrong content"),
        ({"body": BODY[:50], "Content_Length": len(BODY)}, "cut short"),
    ],
)
def test_a_bad_address_leaves_nothing_and_the_next_is_tried(server, monkeypatch, answer, reason):
    monkeypatch.setattr("urllib3.util.retry.Retry.sleep", lambda *_: None)
    bad = remote(server.serve("/bad", **answer))
    with pytest.raises(UnavailableError, match=reason):
        fetch(bad)
    assert [p.name for p in bad.stored_at.parent.iterdir() if p.suffix != ".lock"] == []
    assert fetch(remote(*bad.urls, server.serve("/good", BODY))).read_bytes() == BODY


def test_redirects_are_followed_and_a_busy_server_is_asked_again(server):
    server.answers["/new"] = [(429, b"", {}), (200, BODY, {})]
    assert fetch(remote(server.serve("/old", b"", 302, Location="/new"))).read_bytes() == BODY


def test_without_a_published_hash_the_one_seen_is_recorded_and_kept_to(server, caplog):
    file = remote(server.serve("/a", BODY), sha256=None)
    path = fetch(file)
    assert f"no published hash. Recorded the SHA-256 seen: {HASH}" in caplog.text
    path.write_bytes(BODY[:10])
    assert fetch(file).read_bytes() == BODY


@pytest.mark.parametrize(
    "headers",
    [{"Content_Length": len(BODY)}, {"Content_Length": None}, {"Content_Type": "text/html"}],
)
def test_without_a_hash_half_a_file_is_still_refused(server, headers):
    file = remote(server.serve("/a", BODY[:50], **headers), sha256=None)
    with pytest.raises(UnavailableError):
        fetch(file)
    assert not file.stored_at.exists()


def test_with_no_network_the_message_says_what_whence_and_whither(server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        file = remote(f"http://127.0.0.1:{closed.getsockname()[1]}/a.txt")
        with pytest.raises(UnavailableError) as caught:
            fetch(file)
    for part in (
        "a.txt is not on",
        file.urls[0],
        "no connection",
        str(file.stored_at),
        HASH,
        "CC0",
    ):
        assert part in str(caught.value)


def test_offline_asks_nobody(server, monkeypatch):
    monkeypatch.setenv("BENCH_OFFLINE", "1")
    with pytest.raises(UnavailableError, match="BENCH_OFFLINE"):
        fetch(remote(server.serve("/a", BODY)))
    assert server.requests == []


def test_many_files_keep_their_order_and_stop_at_the_first_failure(server):
    files = [remote(server.url + f"/{i}", path=f"{i}.txt") for i in range(20)]
    with pytest.raises(UnavailableError):
        fetch_all(files, "many")
    assert server.requests == ["/0"]
    for i in range(20):
        server.serve(f"/{i}", BODY)
    assert [path.name for path in fetch_all(files, "many")] == [file.name for file in files]


def test_stocking_copies_from_the_mirror(server):
    file, mirrored = remote(server.url + "/a"), write("mirror/owner/repo/a.txt", BODY)
    with stocking():
        fetch(file)
    mirrored.unlink()
    assert fetch(file).read_bytes() == BODY


@needs_shared
def test_every_pinned_address_and_hash_agrees_with_the_manifest():
    rows = [line.split("\t") for line in (DATA / "MANIFEST.tsv").read_text().splitlines()]
    manifest = {path: rest for path, _, *rest in rows}
    files = [file for files in data_sets().values() for file in files]
    assert len(files) > 450
    for file in files:
        sha256, repository, commit, _ = manifest[file.path]
        inside = file.path.removeprefix(repository)
        assert file.urls == (f"https://raw.githubusercontent.com/{repository}/{commit}{inside}",)
        assert file.sha256 == sha256
