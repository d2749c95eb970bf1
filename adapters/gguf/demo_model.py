"""The demo's model, written as a GGUF file from its published weights, with no need for torch."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from doxa.adapters.gguf.model_files import cache_folder, download
from doxa.saving import staged

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
NAME = REPOSITORY.partition("/")[2]

Weights = NDArray[np.float32]


def demo_model(quantised: bool = True) -> Path:
    """The model in Q8_0, or else F32. It is made on first use."""
    kind = gguf.GGMLQuantizationType.Q8_0 if quantised else gguf.GGMLQuantizationType.F32
    target = cache_folder() / f"{NAME}-{kind.name}.gguf"
    if not target.exists():
        sys.stderr.write(f"Fetching {REPOSITORY} (270 MB) and writing {target}, this once.\n")
        with staged(target) as draft:
            _convert(draft, kind)
    return target


def _convert(target: Path, kind: gguf.GGMLQuantizationType) -> None:
    config = _json("config.json")
    writer = gguf.GGUFWriter(target, "llama")
    _add_shape(writer, config)
    _add_tokenizer(writer, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for source, weights in _tensors(download(REPOSITORY, "model.safetensors")):
        if source.endswith(("q_proj.weight", "k_proj.weight")):
            weights = _pair_rotations(weights, head_size)
        stored = kind if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        name = names.get_name(source, try_suffixes=(".weight",))
        assert name is not None
        writer.add_tensor(name, gguf.quantize(weights, stored), raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_name(NAME)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    tokenizer = _json("tokenizer.json")
    ids = tokenizer["model"]["vocab"]
    special = {token["id"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(ids, key=ids.get))
    writer.add_token_types(
        [gguf.TokenType.CONTROL if i in special else gguf.TokenType.NORMAL for i in range(len(ids))]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_json("tokenizer_config.json")["chat_template"])


def _json(file: str) -> Any:
    return json.loads(download(REPOSITORY, file).read_bytes())


def _tensors(path: Path) -> Iterator[tuple[str, Weights]]:
    """Read by hand, because the safetensors package cannot give bfloat16 to NumPy."""
    content = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    header = json.loads(content[8:start].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        halves = content[start:][slice(*entry["data_offsets"])].view("<u2")
        # A bfloat16 is the upper half of a float32.
        yield name, (np.array(halves, np.uint32) << 16).view(np.float32).reshape(entry["shape"])


def _pair_rotations(weights: Weights, head_size: int) -> Weights:
    """Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    rows = np.arange(len(weights)).reshape(-1, 2, head_size // 2)
    return weights[rows.transpose(0, 2, 1).ravel()]
