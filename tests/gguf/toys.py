"""Tiny models with random weights, one for each kind of memory that llama.cpp has."""

from itertools import pairwise, product

import gguf
import numpy as np

WIDTH = 64
CONTROLS = ["<unk>", "<s>", "</s>", "<|turn|>"]
WORDS = ["▁", "▁A", "▁B", "▁5", "▁50", "50", "10", "100", "▁1", "▁10", "\n\n"]
TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}</s>{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>assistant:{% endif %}"
)
SQUARE, ROW = (WIDTH, WIDTH), (WIDTH,)
ATTENTION = {f"attn_{name}.weight": SQUARE for name in ("q", "k", "v", "output")}
HEAD_NORMS = {"attn_q_norm.weight": (WIDTH // 2,), "attn_k_norm.weight": (WIDTH // 2,)}
FORWARD = {"attn_norm.weight": ROW, "ffn_norm.weight": ROW} | {
    f"ffn_{name}.weight": SQUARE for name in ("gate", "up", "down")
}
POST_NORMS = {"post_attention_norm.weight": ROW, "post_ffw_norm.weight": ROW}
CONVOLUTION = {
    "shortconv.conv.weight": (WIDTH, 3),
    "shortconv.in_proj.weight": (3 * WIDTH, WIDTH),
    "shortconv.out_proj.weight": SQUARE,
}
STATE_SPACE = {
    "attn_norm.weight": ROW,
    "ssm_in.weight": (4 * WIDTH, WIDTH),
    "ssm_conv1d.weight": (2 * WIDTH, 4),
    "ssm_conv1d.bias": (2 * WIDTH,),
    "ssm_x.weight": (4 + 2 * 16, 2 * WIDTH),
    "ssm_dt.weight": (2 * WIDTH, 4),
    "ssm_dt.bias": (2 * WIDTH,),
    "ssm_a": (2 * WIDTH, 16),
    "ssm_d": (2 * WIDTH,),
    "ssm_out.weight": (WIDTH, 2 * WIDTH),
}
KINDS = {
    "attention": ("llama", ATTENTION | FORWARD, ATTENTION | FORWARD),
    "sliding": ("gemma2", *[ATTENTION | FORWARD | POST_NORMS] * 2),
    "hybrid": ("lfm2", CONVOLUTION | FORWARD, ATTENTION | HEAD_NORMS | FORWARD),
    "recurrent": ("mamba", STATE_SPACE, STATE_SPACE),
}


def toy(folder, kind="attention", template=TEMPLATE, context=1_000_000, parts=1):
    architecture, *layers = KINDS[kind]
    shapes = {f"blk.{i}.{n}": shape for i, layer in enumerate(layers) for n, shape in layer.items()}
    tokens = [*CONTROLS, *(f"<0x{byte:02X}>" for byte in range(256)), *WORDS, *"AB015\n"]
    last_norm = "token_embd_norm.weight" if kind == "hybrid" else "output_norm.weight"
    shapes |= {"token_embd.weight": (len(tokens), WIDTH), last_norm: ROW}
    path = folder / f"{kind}.gguf"
    writer = gguf.GGUFWriter(path, architecture, split_max_tensors=-(-len(shapes) // parts))
    _add_shape(writer, kind, context)
    _add_vocabulary(writer, tokens, template)
    random = np.random.default_rng(1)
    for name, shape in shapes.items():
        weights = random.normal(0, 1.5 / shape[-1] ** 0.5, shape) + ("norm" in name)
        writer.add_tensor(name, (-abs(weights) / 9 if "ssm_a" in name else weights).astype("f4"))
    _finish(writer)
    return writer.format_shard_names(path)[0]


def reciter(folder, text, template=TEMPLATE):
    """A model that follows each letter of the text with the next, and the last with its end."""
    tokens = [*CONTROLS, *(f"<0x{byte:02X}>" for byte in range(256))]
    said = [len(CONTROLS) + byte for byte in text.encode()] + [CONTROLS.index("</s>")]
    inward, outward = np.zeros((2, len(tokens), WIDTH), "f4")
    inward[:, -1] = 0.01
    for place, (token, following) in enumerate(pairwise(said)):
        inward[token, place] = outward[following, place] = 3
    writer = gguf.GGUFWriter(path := folder / "reciter.gguf", "llama")
    _add_shape(writer, "attention", 4096)
    _add_vocabulary(writer, tokens, template)
    for layer, (name, shape) in product(range(2), (ATTENTION | FORWARD).items()):
        writer.add_tensor(f"blk.{layer}.{name}", np.zeros(shape, "f4"))
    writer.add_tensor("token_embd.weight", inward)
    writer.add_tensor("output_norm.weight", np.ones(ROW, "f4"))
    writer.add_tensor("output.weight", outward)
    _finish(writer)
    return path


def _finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer, kind, context):
    writer.add_block_count(2)
    writer.add_context_length(context)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_head_count(0 if kind == "recurrent" else 2)
    writer.add_layer_norm_rms_eps(1e-5)
    if kind == "sliding":
        writer.add_sliding_window(24)
    if kind == "hybrid":
        writer.add_head_count_kv([0, 2])
        writer.add_shortconv_l_cache(3)
    if kind == "recurrent":
        writer.add_ssm_conv_kernel(4)
        writer.add_ssm_inner_size(2 * WIDTH)
        writer.add_ssm_state_size(16)
        writer.add_ssm_time_step_rank(4)


def _add_vocabulary(writer, tokens, template):
    types = [gguf.TokenType.CONTROL] * len(CONTROLS) + [gguf.TokenType.BYTE] * 256
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_scores([float(len(token)) for token in tokens])
    writer.add_token_types(types + [gguf.TokenType.NORMAL] * (len(tokens) - len(types)))
    if template:
        writer.add_chat_template(template)
