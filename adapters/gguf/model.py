"""A model's weights, loaded by llama.cpp."""

import ctypes
from collections import deque
from pathlib import Path

import llama_cpp as llama
from joblib import cpu_count

from doxa.adapters.models import GgufModel
from doxa.adapters.types import SetupError

LOG_LEVEL_ERROR = 4
_errors: deque[str] = deque(maxlen=16)


@llama.llama_log_callback  # type: ignore[untyped-decorator]
def log(level: int, text: bytes, _: object) -> None:
    """Keeps llama.cpp quiet, and its errors at hand."""
    if level == LOG_LEVEL_ERROR:
        _errors.append(" ".join(text.decode(errors="replace").split()))


def failure(what: str) -> SetupError:
    """An error with llama.cpp's first complaint, which is the cause of its later ones."""
    cause = f" llama.cpp says: {_errors[0]}" if _errors else ""
    _errors.clear()
    return SetupError(f"{what}.{cause}")


class Model:
    def __init__(self, settings: GgufModel) -> None:
        llama.llama_log_set(log, ctypes.c_void_p())
        llama.llama_backend_init()
        params = llama.llama_model_default_params()
        params.n_gpu_layers = -1 if settings.gpu_layers is None else settings.gpu_layers
        handle = llama.llama_model_load_from_file(settings.gguf.encode(), params)
        if not handle:
            raise failure(f"{settings.gguf} cannot be loaded as a language model")
        if llama.llama_model_has_encoder(handle) or llama.llama_model_is_diffusion(handle):
            raise SetupError(f"{settings.gguf} is not a model that continues text.")
        self.handle = handle
        vocabulary = llama.llama_model_get_vocab(handle)
        assert vocabulary is not None
        self.vocabulary = vocabulary
        self.name = Path(settings.gguf).name
        self.threads: int = settings.threads or cpu_count(only_physical_cores=True)
        self.longest = settings.context or llama.llama_model_n_ctx_train(handle)
        self.recurrent = llama.llama_model_is_recurrent(handle) or llama.llama_model_is_hybrid(
            handle
        )
        self.has_window = llama.llama_model_n_swa(handle) > 0
        """Whether some layers attend only to the latest tokens, and forget the others."""
        self.on_gpu = settings.gpu_layers != 0 and llama.llama_supports_gpu_offload()

    def chat_template(self) -> str | None:
        template = llama.llama_model_chat_template(self.handle, None)
        return template.decode() if template else None

    def cell_bytes(self) -> int:
        """About what one token takes in the cache: a 16-bit key and value per layer and head."""
        heads = max(llama.llama_model_n_head(self.handle), 1)
        shared_heads = max(llama.llama_model_n_head_kv(self.handle), 1)
        width = llama.llama_model_n_embd(self.handle) * shared_heads // heads
        return int(4 * width * llama.llama_model_n_layer(self.handle))
