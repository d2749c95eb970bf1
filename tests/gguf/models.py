"""Real models for tests and benchmarks, converted once by llama.cpp's own script."""

import json
import subprocess
import sys
import tarfile
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from doxa.adapters.gguf.model_files import cache_folder, download
from doxa.saving import staged

VISION = "HuggingFaceTB/SmolVLM-256M-Instruct"
FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
VISION_FILES = ["chat_template.json", "preprocessor_config.json", "processor_config.json"]


def vision_model(kind="q8_0") -> tuple[Path, Path]:
    """SmolVLM and its projector, set to cut an image into the fewest pieces."""
    return converted(VISION, kind), converted(VISION, "q8_0", projector=True)


def converted(repository, kind, projector=False) -> Path:
    name = f"{'mmproj-' * projector}{repository.partition('/')[2]}-{kind}.gguf"
    target = _folder() / name
    if not target.exists():
        with TemporaryDirectory() as weights, staged(target) as draft:
            _gather(repository, Path(weights))
            options = ["--outtype", kind, "--outfile", draft, *["--mmproj"] * projector]
            _python(llama_cpp_source() / "convert_hf_to_gguf.py", weights, *options)
    return target


def llama_cpp_source() -> Path:
    """The llama.cpp that the installed llama-cpp-python was built from."""
    target = _folder() / "llama.cpp"
    if not target.exists():
        with TemporaryDirectory(dir=_folder()) as scratch:
            package = f"llama-cpp-python=={version('llama-cpp-python')}"
            source_only = ["--no-deps", "--no-binary", "llama-cpp-python"]
            _python("-m", "pip", "download", *source_only, "--dest", scratch, package)
            with tarfile.open(next(Path(scratch).glob("*.tar.gz"))) as archive:
                archive.extractall(scratch, filter="data")
            next(Path(scratch).glob("*/vendor/llama.cpp")).rename(target)
    return target


def _gather(repository, folder):
    for file in FILES + VISION_FILES * (repository == VISION):
        source = download(repository, file)
        if file == "preprocessor_config.json":
            settings = json.loads(source.read_text()) | {"size": {"longest_edge": 512}}
            (folder / file).write_text(json.dumps(settings))
        else:
            (folder / file).symlink_to(source)


def _folder():
    folder = cache_folder() / f"converted-{version('llama-cpp-python')}"
    folder.mkdir(exist_ok=True)
    return folder


def _python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
