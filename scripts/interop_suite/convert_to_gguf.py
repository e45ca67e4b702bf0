"""Downloads a SmolLM2 model and writes it as 8-bit GGUF: convert_to_gguf.py REPOSITORY DOWNLOAD_DIR OUT.

Runs in its own virtual environment. conda-forge's llama.cpp has no converter, and the upstream one needs PyTorch.
"""

# mypy: disable-error-code="import-not-found"

import json
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy
from huggingface_hub import hf_hub_download

Json = dict[str, Any]


def describe_network(writer: Any, config: Json) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def describe_tokenizer(writer: Any, tokenizer: Json, settings: Json) -> None:
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    types = [gguf.TokenType.NORMAL] * len(tokens)
    for added in tokenizer["added_tokens"]:
        types[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(ids[settings["bos_token"]])
    writer.add_eos_token_id(ids[settings["eos_token"]])
    writer.add_add_bos_token(False)
    writer.add_chat_template(settings["chat_template"])


def read_tensors(safetensors: Path) -> Iterator[tuple[str, Any]]:
    with safetensors.open("rb") as file:
        (header_bytes,) = struct.unpack("<Q", file.read(8))
        header = json.loads(file.read(header_bytes))
        data = memoryview(file.read())
    for name, entry in header.items():
        if name == "__metadata__":
            continue
        if entry["dtype"] != "BF16":
            sys.exit(f"{name} in {safetensors} is {entry['dtype']}; choose a model with BF16 weights")
        # A bfloat16 is the upper half of a float32.
        halves = numpy.frombuffer(data[slice(*entry["data_offsets"])], numpy.uint16)
        yield name, numpy.left_shift(halves, 16, dtype=numpy.uint32).view(numpy.float32).reshape(entry["shape"])


def pair_rotary_rows(weights: Any, head_size: int) -> Any:
    """Transformers rotates each row of a head with the one half a head later; llama.cpp, with its neighbour."""
    half = head_size // 2
    starts = range(0, len(weights), head_size)
    return weights[[start + row + shift for start in starts for row in range(half) for shift in (0, half)]]


def convert(repository: str, downloads: str, out: str) -> None:
    def fetch(name: str) -> Path:
        return Path(hf_hub_download(repository, name, local_dir=downloads))

    config, tokenizer, settings = (
        json.loads(fetch(f"{name}.json").read_bytes()) for name in ("config", "tokenizer", "tokenizer_config")
    )
    writer = gguf.GGUFWriter(out, "llama")
    describe_network(writer, config)
    describe_tokenizer(writer, tokenizer, settings)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in read_tensors(fetch("model.safetensors")):
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weights = pair_rotary_rows(weights, config["hidden_size"] // config["num_attention_heads"])
        precision = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        gguf_name = names.get_name(name.removesuffix(".weight")) + ".weight"
        writer.add_tensor(gguf_name, gguf.quantize(weights, precision), raw_dtype=precision)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(*sys.argv[1:])
