"""Turn a Llama model's safetensors weights into a quantised GGUF file, with NumPy alone."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Storage
from numpy.typing import NDArray

from reflexion_core.errors import StoppedError
from reflexion_core.models.local import llama, tensors

# Weights handled at once: few enough to stay in the processor's cache.
_CHUNK_WEIGHTS = 2**18


@dataclass(frozen=True)
class _Part:
    """One tensor of the result, and where it comes from."""

    name: str
    source: str
    shape: tuple[int, ...]
    storage: Storage
    rotary: bool = False

    @property
    def byte_shape(self) -> tuple[int, ...]:
        return gguf.quant_shape_to_byte_shape(self.shape, self.storage)


def convert(
    repo: str,
    small_files: Mapping[str, bytes],
    weights: Sequence[Path],
    output: Path,
    on_fraction: Callable[[float], None],
    cancel: threading.Event,
) -> None:
    """Write `output`, using its folder for scratch. It is whole only if this returns."""
    model = llama.read_config(repo, small_files)
    parts = list(_parts(model))
    sources = _sources(repo, weights, parts)

    writer = gguf.GGUFWriter(output, "llama")
    try:
        writer.add_name(repo)
        _add_dimensions(writer, model)
        _add_tokenizer(writer, repo, small_files, model, scratch=output.parent)
        for part in parts:
            size = math.prod(part.byte_shape)
            writer.add_tensor_info(
                part.name, part.byte_shape, np.dtype(np.uint8), size, part.storage
            )
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()

        done, total = 0, sum(math.prod(part.shape) for part in parts)
        for part in parts:
            on_fraction(done / total)
            writer.write_tensor_data(_encode(part, sources[part.source], model.head_size, cancel))
            done += math.prod(part.shape)
    finally:
        writer.close()


def _parts(model: llama.Llama) -> Iterator[_Part]:
    def matrix(name: str, source: str, rows: int, columns: int, *, rotary: bool = False) -> _Part:
        storage = Storage.Q4_0 if model.four_bit and name.startswith("blk.") else Storage.Q8_0
        # Quantised rows are made of whole blocks of 32.
        storage = Storage.F16 if columns % 32 else storage
        return _Part(f"{name}.weight", f"{source}.weight", (rows, columns), storage, rotary)

    def norm(name: str, source: str) -> _Part:
        return _Part(f"{name}.weight", f"{source}.weight", (model.width,), Storage.F32)

    width, hidden = model.width, model.feed_forward
    queries, keys = model.heads * model.head_size, model.key_value_heads * model.head_size
    yield matrix("token_embd", "model.embed_tokens", model.vocabulary, width)
    for layer in range(model.layers):
        new, old = f"blk.{layer}", f"model.layers.{layer}"
        yield norm(f"{new}.attn_norm", f"{old}.input_layernorm")
        yield matrix(f"{new}.attn_q", f"{old}.self_attn.q_proj", queries, width, rotary=True)
        yield matrix(f"{new}.attn_k", f"{old}.self_attn.k_proj", keys, width, rotary=True)
        yield matrix(f"{new}.attn_v", f"{old}.self_attn.v_proj", keys, width)
        yield matrix(f"{new}.attn_output", f"{old}.self_attn.o_proj", width, queries)
        yield norm(f"{new}.ffn_norm", f"{old}.post_attention_layernorm")
        yield matrix(f"{new}.ffn_gate", f"{old}.mlp.gate_proj", hidden, width)
        yield matrix(f"{new}.ffn_up", f"{old}.mlp.up_proj", hidden, width)
        yield matrix(f"{new}.ffn_down", f"{old}.mlp.down_proj", width, hidden)
    yield norm("output_norm", "model.norm")
    # Without this tensor llama.cpp uses the embedding.
    if not model.tied:
        yield matrix("output", "lm_head", model.vocabulary, width)


def _sources(repo: str, weights: Sequence[Path], parts: list[_Part]) -> dict[str, tensors.Tensor]:
    try:
        found = {name: tensor for path in weights for name, tensor in tensors.index(path).items()}
    except ValueError as error:
        raise llama.CannotConvertError(repo, str(error)) from None
    for part in parts:
        if part.source not in found or found[part.source].shape != part.shape:
            raise llama.CannotConvertError(repo, f"{part.source} is missing or has another shape")
    for name in sorted(found.keys() - {part.source for part in parts}):
        # These two repeat what the embedding and the configuration already say.
        if name != "lm_head.weight" and not name.endswith(".rotary_emb.inv_freq"):
            raise llama.CannotConvertError(repo, f"it has a tensor, {name}, that Llama lacks")
    return found


def _encode(
    part: _Part, source: tensors.Tensor, head_size: int, cancel: threading.Event
) -> NDArray[np.uint8]:
    if len(part.shape) == 1:
        return source.rows(0, part.shape[0]).view(np.uint8)
    count, columns = part.shape
    encoded = np.empty(part.byte_shape, np.uint8)
    step = max(_CHUNK_WEIGHTS // (columns * head_size), 1) * head_size
    for start in range(0, count, step):
        if cancel.is_set():
            raise StoppedError
        rows = source.rows(start, min(start + step, count))
        if part.rotary:
            # transformers rotates a head's two halves against each other, llama.cpp neighbours.
            rows = rows.reshape(-1, 2, head_size // 2, columns).swapaxes(1, 2).reshape(rows.shape)
        encoded[start : start + step] = gguf.quantize(rows, part.storage).view(np.uint8)
    return encoded


def _add_dimensions(writer: gguf.GGUFWriter, model: llama.Llama) -> None:
    kinds = gguf.LlamaFileType
    writer.add_file_type(kinds.MOSTLY_Q4_0 if model.four_bit else kinds.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(model.vocabulary)
    writer.add_context_length(model.context_tokens)
    writer.add_block_count(model.layers)
    writer.add_embedding_length(model.width)
    writer.add_feed_forward_length(model.feed_forward)
    writer.add_head_count(model.heads)
    writer.add_head_count_kv(model.key_value_heads)
    writer.add_key_length(model.head_size)
    writer.add_value_length(model.head_size)
    writer.add_rope_dimension_count(model.head_size)
    writer.add_rope_freq_base(model.rope_base)
    writer.add_layer_norm_rms_eps(model.norm_epsilon)


def _add_tokenizer(
    writer: gguf.GGUFWriter,
    repo: str,
    small_files: Mapping[str, bytes],
    model: llama.Llama,
    scratch: Path,
) -> None:
    known = llama.read_vocabulary(repo, small_files, model.vocabulary)
    tokens = [known.get(id_, (f"[PAD{id_}]", "UNUSED")) for id_ in range(model.vocabulary)]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([gguf.TokenType[kind] for _, kind in tokens])

    # SpecialVocab finds the merges, special tokens and chat template, but only in a folder.
    for name, content in small_files.items():
        (scratch / name).write_bytes(content)
    special = gguf.SpecialVocab(scratch, load_merges=True, n_vocab=model.vocabulary)
    special.add_special_token.setdefault("bos", False)
    special.add_to_gguf(writer, quiet=True)
