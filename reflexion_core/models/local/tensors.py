"""Read safetensors files a few rows at a time."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# NumPy has no bfloat16, so those are read as integers.
_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
_MAX_HEADER_BYTES = 10**8


@dataclass(frozen=True)
class Tensor:
    path: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]

    def rows(self, start: int, stop: int) -> NDArray[np.float32]:
        """These rows as float32. They are read, not mapped, so that memory stays flat."""
        stored = np.dtype(_STORED_AS[self.dtype])
        row_bytes = math.prod(self.shape[1:]) * stored.itemsize
        with self.path.open("rb") as file:
            file.seek(self.offset + start * row_bytes)
            values = np.frombuffer(file.read((stop - start) * row_bytes), stored)
        values = values.reshape(stop - start, *self.shape[1:])
        if self.dtype == "BF16":
            # A bfloat16 is the top half of a float32.
            return (values.astype(np.uint32) << 16).view(np.float32)
        return values.astype(np.float32)


def index(path: Path) -> dict[str, Tensor]:
    """The file's tensors by name. A ValueError says why they cannot be read."""
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        header = file.read(min(length, _MAX_HEADER_BYTES))
    try:
        tensors = {
            name: Tensor(
                path, 8 + length + entry["data_offsets"][0], entry["dtype"], tuple(entry["shape"])
            )
            for name, entry in json.loads(header).items()
            if name != "__metadata__"
        }
    except (AttributeError, LookupError, TypeError, ValueError):
        raise ValueError("its weights are not in the safetensors format") from None
    size = path.stat().st_size
    for tensor in tensors.values():
        if tensor.dtype not in _STORED_AS:
            raise ValueError(f"it has weights of type {tensor.dtype}")
        stored = np.dtype(_STORED_AS[tensor.dtype])
        if tensor.offset + math.prod(tensor.shape) * stored.itemsize > size:
            raise ValueError("its weights are cut short")
    return tensors
