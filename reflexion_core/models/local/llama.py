"""Which models can be converted, as told by the small files beside their weights."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from reflexion_core.errors import InputError

# Smaller models lose too much at 4 bits, and are small enough at 8.
_FOUR_BITS_FROM_PARAMETERS = 10**9


class CannotConvertError(InputError):
    def __init__(self, repo: str, reason: str) -> None:
        super().__init__(
            f"{repo} cannot be converted here because {reason}. Choose a ready-made GGUF file "
            "instead, as local/<owner>/<repository>:<file.gguf>."
        )


@dataclass(frozen=True)
class Llama:
    """The dimensions of a plain Llama model."""

    vocabulary: int
    context_tokens: int
    layers: int
    width: int
    feed_forward: int
    heads: int
    key_value_heads: int
    head_size: int
    norm_epsilon: float
    rope_base: float
    tied: bool

    @property
    def four_bit(self) -> bool:
        return self._layer_parameters + self._embedding_parameters >= _FOUR_BITS_FROM_PARAMETERS

    @property
    def converted_bytes(self) -> int:
        """An estimate. A block of 32 weights takes 18 bytes at 4 bits and 34 at 8."""
        layers = self._layer_parameters * (18 if self.four_bit else 34)
        return (layers + self._embedding_parameters * 34) // 32 + self.vocabulary * 40

    @property
    def _layer_parameters(self) -> int:
        attention = 2 * (self.heads + self.key_value_heads) * self.head_size
        return self.layers * self.width * (attention + 3 * self.feed_forward)

    @property
    def _embedding_parameters(self) -> int:
        return self.vocabulary * self.width * (1 if self.tied else 2)


def read_json(repo: str, files: Mapping[str, bytes], name: str) -> dict[str, Any]:
    """The JSON object in one of the repository's files."""
    if name not in files:
        raise CannotConvertError(repo, f"it has no {name}")
    try:
        content = json.loads(files[name])
    except ValueError:
        content = None
    if not isinstance(content, dict):
        raise CannotConvertError(repo, f"its {name} is unreadable")
    return content


def read_config(repo: str, files: Mapping[str, bytes]) -> Llama:
    """The model's dimensions, unless it has a feature that conversion would lose."""
    config = read_json(repo, files, "config.json")
    try:
        # transformers 5 moved rope_theta and rope_scaling into rope_parameters.
        rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
        if reason := _unsupported(config, rope):
            raise CannotConvertError(repo, reason)
        heads, width = int(config["num_attention_heads"]), int(config["hidden_size"])
        return Llama(
            vocabulary=int(config["vocab_size"]),
            context_tokens=int(config["max_position_embeddings"]),
            layers=int(config["num_hidden_layers"]),
            width=width,
            feed_forward=int(config["intermediate_size"]),
            heads=heads,
            key_value_heads=int(config.get("num_key_value_heads") or heads),
            head_size=int(config.get("head_dim") or width // heads),
            norm_epsilon=float(config.get("rms_norm_eps", 1e-6)),
            rope_base=float(rope.get("rope_theta") or config.get("rope_theta", 10000)),
            tied=bool(config.get("tie_word_embeddings")),
        )
    except (AttributeError, KeyError, TypeError, ValueError, ZeroDivisionError):
        raise CannotConvertError(repo, "its config.json is incomplete") from None


def read_vocabulary(repo: str, files: Mapping[str, bytes], size: int) -> dict[int, tuple[str, str]]:
    """Each token's text and GGUF type by id, if llama.cpp will split text as the model expects."""
    tokenizer = read_json(repo, files, "tokenizer.json")
    settings = read_json(repo, files, "tokenizer_config.json")
    if not settings.get("chat_template") and "chat_template.jinja" not in files:
        raise CannotConvertError(repo, "it has no chat template, so it is not a chat model")
    try:
        if not _splits_like_smollm(tokenizer):
            raise CannotConvertError(repo, "its tokenizer is not of the SmolLM kind")
        tokens = {int(id_): (text, "NORMAL") for text, id_ in tokenizer["model"]["vocab"].items()}
        for added in tokenizer.get("added_tokens", []):
            kind = "CONTROL" if added.get("special") else "USER_DEFINED"
            tokens[int(added["id"])] = (added["content"], kind)
        if max(tokens) >= size:
            raise CannotConvertError(repo, "its tokenizer has more tokens than the model")
    except (AttributeError, KeyError, TypeError, ValueError):
        raise CannotConvertError(repo, "its tokenizer.json is incomplete") from None
    return tokens


def _unsupported(config: dict[str, Any], rope: dict[str, Any]) -> str | None:
    if config.get("model_type") != "llama":
        return f"its architecture is {config.get('model_type', 'unknown')}, not llama"
    if config.get("architectures") not in (None, ["LlamaForCausalLM"]):
        return "it is not a text generator"
    if rope.get("rope_type", rope.get("type", "default")) != "default" or "factor" in rope:
        return "it uses RoPE scaling"
    if config.get("quantization_config"):
        return "its weights are already quantised"
    if (
        config.get("attention_bias")
        or config.get("mlp_bias")
        or config.get("rope_interleaved")
        or config.get("hidden_act", "silu") != "silu"
        or (config | rope).get("partial_rotary_factor", 1) != 1
    ):
        return "its layers differ from Llama's"
    return None


def _splits_like_smollm(tokenizer: dict[str, Any]) -> bool:
    # llama.cpp has each family's splitting rules built in, and the wrong ones fail silently.
    model = tokenizer["model"]
    if model.get("type") != "BPE" or model.get("ignore_merges") or tokenizer.get("normalizer"):
        return False
    match (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers"):
        case [
            {"type": "Digits", "individual_digits": True},
            {"type": "ByteLevel", "add_prefix_space": False} as byte_level,
        ]:
            return bool(byte_level.get("use_regex", True) and model["merges"])
    return False
