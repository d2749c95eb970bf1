import hashlib
import os

import pytest
from huggingface_hub import constants

from doxa.adapters.gguf.model_files import digest, fetch
from doxa.errors import InputError
from tests.gguf.oracle import completion
from tests.gguf.toys import toy


@pytest.fixture(autouse=True)
def caches(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)


def test_a_split_model_is_found_by_any_part_and_needs_them_all(tmp_path, toy_path, load):
    first = toy(tmp_path, parts=2)
    second = tmp_path / "attention-00002-of-00002.gguf"
    assert fetch(second.name, tmp_path) == first
    request = [completion("x", " A")]
    assert load(first)(request)[0].probabilities == load(toy_path)(request)[0].probabilities
    before = digest(first)
    second.write_bytes(b"GGUF")
    assert digest(first) != before
    second.unlink()
    with pytest.raises(InputError, match=second.name):
        fetch(first.name, tmp_path)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent.gguf", "No such file"),
        ("page.gguf", "not a GGUF file"),
        (".", "Is a directory"),
        ("hf:owner/repo", "hf:OWNER/REPO/FILE.gguf"),
        ("hf:owner/repo/model.gguf", "Could not download model.gguf from owner/repo"),
    ],
)
def test_a_bad_name_gets_its_cause(tmp_path, name, cause):
    (tmp_path / "page.gguf").write_text("<html>")
    with pytest.raises(InputError, match=cause):
        fetch(name, tmp_path)


def test_a_downloaded_file_needs_no_network(tmp_path):
    repository = tmp_path / "hub/models--owner--repo"
    file = repository / "snapshots" / ("a" * 40) / "q8/model.gguf"
    file.parent.mkdir(parents=True)
    file.write_bytes(b"GGUF")
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text("a" * 40)
    assert fetch("hf:owner/repo/q8/model.gguf", tmp_path) == file


def test_a_digest_is_remembered_until_the_file_changes(tmp_path, monkeypatch):
    path = tmp_path / "model.gguf"
    path.write_bytes(b"GGUF one")
    assert digest(path) == hashlib.sha256(b"GGUF one").hexdigest()
    with monkeypatch.context() as patch:
        patch.delattr(hashlib, "file_digest")
        assert digest(path) == hashlib.sha256(b"GGUF one").hexdigest()
    path.write_bytes(b"GGUF two")
    os.utime(path, (1, 1))
    assert digest(path) == hashlib.sha256(b"GGUF two").hexdigest()
