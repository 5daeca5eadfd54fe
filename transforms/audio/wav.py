"""Mono PCM WAV files, whose length is known before their samples are."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from transforms.audio import encodings
from transforms.audio.clips import Clip
from transforms.errors import LimitError

_HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")
HEADER_BYTES = _HEADER.size
MAX_PCM_BYTES = (1 << 32) - HEADER_BYTES - 2  # with its header and pad byte, under 4 GiB


class Format(NamedTuple):
    rate: int = 8000
    width: int = 2
    """Bytes to a sample."""

    def pcm(self, samples: np.ndarray) -> np.ndarray:
        """16-bit samples as the file's bytes."""
        if self.width == 1:
            return ((samples >> 8) + 128).astype(np.uint8)
        return samples.astype("<i2", copy=False).view(np.uint8)

    def milliseconds(self, samples: int) -> int:
        return (samples * 1000 + self.rate // 2) // self.rate

    def samples(self, milliseconds: int) -> int:
        return (milliseconds * self.rate + 500) // 1000

    def header(self, pcm_bytes: int) -> bytes:
        riff_bytes = HEADER_BYTES - 8 + pcm_bytes + len(padding(pcm_bytes))
        fmt = (1, 1, self.rate, self.rate * self.width, self.width, 8 * self.width)
        return _HEADER.pack(b"RIFF", riff_bytes, b"WAVE", b"fmt ", 16, *fmt, b"data", pcm_bytes)

    def check_length(self, samples: int, what: str, remedy: str) -> None:
        if samples * self.width > MAX_PCM_BYTES:
            hours, most = samples / self.rate / 3600, MAX_PCM_BYTES / self.width / self.rate / 3600
            raise LimitError(
                f"{what} would last {hours:.1f} hours, and a WAV's 4 GiB holds {most:.1f}"
                f" at {self.rate} Hz. {remedy}"
            )


def padding(pcm_bytes: int) -> bytes:
    """RIFF pads data of odd length with a byte that it does not count."""
    return bytes(pcm_bytes % 2)


def choose_format(clips: Sequence[Clip]) -> Format:
    """The first chunk's rate, and 16 bits unless everything is 8-bit PCM."""
    first = min(clips, key=lambda clip: (clip.batch, clip.order))
    narrow = all(clip.encoding.codec == encodings.PCM8 for clip in clips)
    return Format(first.encoding.rate, 1 if narrow else 2)
