import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import vaxx
from vaxx.data.fetch import fetch, fetch_if_missing
from vaxx.exceptions import ModifiedFileError

DATA = b"tweet_id,text,label\n1,a,NONE\n"


@pytest.fixture
def server(write, tmp_path, monkeypatch):
    """Serves each path's answers in turn; None is an error. Yields them, and a way to fetch."""
    answers = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = (answers.get(self.path) or [None]).pop(0)
            self.send_response(503 if body is None else 200)
            self.end_headers()
            self.wfile.write(body or b"")

    monkeypatch.setenv("VAXX_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("time.sleep", lambda _: None)
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{http.server_port}"
        row = f"vaxxstance/eu_train.csv,{len(DATA)},{hashlib.sha256(DATA).hexdigest()},{url}/file"
        manifest = write(f"path,bytes,sha256,url\n{row}\n")
        monkeypatch.setattr("vaxx.data.manifest.MANIFEST", manifest)
        monkeypatch.setattr("vaxx.data.fetch.ARCHIVE", f"{url}/archive")
        yield answers, lambda *args, **kwargs: " ".join(fetch(*args, **kwargs))
        http.shutdown()


def test_retries_then_keeps_the_file(server, tmp_path):
    answers, run = server
    answers["/file"] = [None, b"corrupt", DATA]
    assert "retweet graph will stand in" in run()
    assert (tmp_path / "data/vaxxstance/eu_train.csv").read_bytes() == DATA
    assert "right checksums" in run()  # the server would now refuse


@pytest.mark.parametrize(("body", "cause"), [(b"corrupt", "checksum is wrong"), (None, "failed")])
def test_a_bad_download_leaves_nothing(server, tmp_path, body, cause):
    answers, run = server
    answers["/file"] = [body] * 3
    with pytest.raises(vaxx.VaxxError, match=f"eu_train.csv: .*{cause}"):
        run()
    assert not [path for path in (tmp_path / "data").rglob("*") if path.is_file()]


def test_modified_file_is_replaced_only_with_overwrite(server, write):
    responses, run = server
    responses["/file"] = [DATA]
    path = write("edited", "data/vaxxstance/eu_train.csv")
    with pytest.raises(ModifiedFileError, match="eu_train.csv.*--overwrite"):
        run()
    assert path.read_text() == "edited"
    run(overwrite=True)
    assert path.read_bytes() == DATA


def test_failed_download_keeps_modified_file_despite_overwrite(server, write):
    path = write("edited", "data/vaxxstance/eu_train.csv")
    with pytest.raises(vaxx.VaxxError, match="download failed"):
        server[1](overwrite=True)
    assert path.read_text() == "edited"


def test_first_use_downloads_missing_files_and_keeps_modified_ones(server, write, caplog):
    rows = vaxx.data.manifest.MANIFEST.read_text()
    write(rows + rows.splitlines()[1].replace("eu_train", "es_train"))
    server[0]["/file"] = [DATA, DATA]
    path = write("edited", "data/vaxxstance/eu_train.csv")
    fetch_if_missing("vaxxstance")
    assert path.read_text() == "edited" and "eu_train.csv" in caplog.text
    assert path.with_name("es_train.csv").read_bytes() == DATA


@pytest.mark.parametrize("has_own_file", [False, True])
def test_follower_files_come_from_the_archive(server, tmp_path, write, has_own_file):
    answers, run = server
    path = tmp_path / "data/vaxxstance/es_train/es_friend_train.csv"
    if has_own_file:
        write("edited", path)
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as tar:
        for name in ("any/where/es_friend_train.csv", "../es_friend_test.csv", "other.csv"):
            member = tarfile.TarInfo(name)
            member.size = len(DATA)
            tar.addfile(member, io.BytesIO(DATA))
    answers |= {"/file": [DATA], "/archive": [archive.getvalue()]}
    assert "came from the organisers' archive" in run("vaxxstance")
    found = sorted(
        p.relative_to(tmp_path / "data/vaxxstance").as_posix() for p in tmp_path.rglob("es_*.csv")
    )
    assert found == ["es_test/es_friend_test.csv", "es_train/es_friend_train.csv"]
    assert path.read_bytes() == (b"edited" if has_own_file else DATA)


def test_unknown_name(server):
    with pytest.raises(vaxx.VaxxError, match="Choose from: vaxxstance"):
        server[1]("sardistance")


def test_a_corpus_downloads_on_first_use_and_offline_the_demo_is_named(server):
    with pytest.raises(vaxx.VaxxError, match='corpus = "demo"') as caught:
        vaxx.load_corpus("vaxxstance")
    assert len(caught.value._render_traceback_()) == 1
    server[0]["/file"] = [DATA]
    for _ in range(2):  # the server answers once
        assert vaxx.load_corpus("vaxxstance").train["text"].tolist() == ["a"]
