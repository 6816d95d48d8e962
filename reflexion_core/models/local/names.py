"""What a local model's name means, and where its file lives."""

import os
import re
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from reflexion_core import paths
from reflexion_core.errors import InputError

# No part may be "." or "..": these names become paths in the cache.
_PART = r"\w(?:[\w.+-]*\w)?"
_HUB_NAME = re.compile(
    rf"local/(?P<repo>{_PART}/{_PART})(?::(?P<file>(?:{_PART}/)*{_PART}\.(?i:gguf)))?", re.ASCII
)
_SPLIT_FILE = re.compile(r"-\d{5}-of-\d{5}\.gguf$")


@dataclass(frozen=True)
class FileModel:
    """A GGUF file of the user's own."""

    path: Path


@dataclass(frozen=True)
class HubModel:
    """A GGUF `file` in a hub repository or, without one, its weights after conversion."""

    repo: str
    file: str | None = None
    revision: str = "main"

    @property
    def label(self) -> str:
        return _last_part(self.file or self.repo)

    @property
    def path(self) -> Path:
        folder = paths.cache() / "models" / self.repo.replace("/", "--")
        return folder / "files" / self.file if self.file else folder / "converted.gguf"


# Pinned, so that the sizes which the user agrees to are true without asking the hub.
DEFAULT = HubModel(
    "HuggingFaceTB/SmolLM2-1.7B-Instruct", revision="31b70e2e869a7173562077fd711b654946d38674"
)
DEFAULT_DOWNLOAD_BYTES = 3_422_777_952
DEFAULT_INSTALLED_BYTES = 1_015_000_000


def is_local(name: str) -> bool:
    """Whether the name is one of ours, well formed or not, rather than one of litellm's."""
    return name == "local" or name.startswith("local/") or _is_path(name)


def label(name: str) -> str:
    """A short name for people, such as "SmolLM2-1.7B-Instruct"."""
    return DEFAULT.label if name == "local" else _last_part(name) or name


def parse(name: str) -> HubModel | FileModel:
    """The model that a name stands for."""
    if name in ("local", f"local/{DEFAULT.repo}"):
        return DEFAULT
    if match := _HUB_NAME.fullmatch(name):
        if _SPLIT_FILE.search(name):
            raise InputError(
                f"{label(name)} is one part of a split model. Choose a single-file model, or "
                "download all the parts yourself and give the path of the first."
            )
        return HubModel(match["repo"], match["file"])
    if _is_path(name):
        # Unlike Path.expanduser, this does not raise for an unknown user.
        return FileModel(Path(os.path.expanduser(name)).absolute())  # noqa: PTH111
    raise InputError(
        f"{name!r} does not name a local model. Use local, local/<owner>/<repository>, "
        "local/<owner>/<repository>:<file.gguf> or the path of a .gguf file."
    )


def hub_address() -> str:
    """Hugging Face, or the mirror in HF_ENDPOINT."""
    return (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")


def hub_host() -> str:
    """The hub's address for messages, without any password in it."""
    return hub_address().split("://")[-1].rpartition("@")[2]


def _is_path(name: str) -> bool:
    if not name.lower().endswith(".gguf"):
        return False
    if "/" not in name or name.startswith(("/", "\\", "~", ".")) or PureWindowsPath(name).drive:
        return True
    # "openai/model.gguf" is how litellm names a model on someone's llama.cpp server.
    return os.path.isdir(Path(name).parent)  # noqa: PTH112  Path.is_dir can raise.


def _last_part(name: str) -> str:
    return re.sub(r"(?i)\.gguf$", "", re.split(r"[/\\:]", name)[-1])
