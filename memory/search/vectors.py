"""How vectors are stored: in 16 bits in the catalog, and in 8 in a sketch."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memory.records import Vectors


def pack(vector: Vectors) -> bytes:
    return vector.astype("<f2").tobytes()


def unpack(blobs: Sequence[bytes]) -> Vectors:
    if not blobs:
        return np.zeros((0, 1), np.float32)
    return np.frombuffer(b"".join(blobs), "<f2").reshape(len(blobs), -1).astype(np.float32)


def quantise(vectors: Vectors) -> tuple[NDArray[np.int8], Vectors]:
    """Codes, and for each row the scale that turns them back into its vector."""
    scales = np.abs(vectors).max(axis=1, initial=1e-12) / np.float32(127)
    return np.rint(vectors / scales[:, None]).astype(np.int8), scales
