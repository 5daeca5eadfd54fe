"""Tones shaped like speech: a wavering pitch, vowels, syllables and pauses."""

from __future__ import annotations

from functools import cache

import numpy as np

SAMPLE_RATE = 8000
VOICE_SAMPLES = 48_000
PITCHES = (105, 128, 150, 196)  # Hz

_SYLLABLE = 1500  # samples
_CYCLE = 256  # points in one period of a vowel
_FORMANTS = np.array([(730, 1090), (530, 1840), (300, 2290), (570, 840), (320, 900)])  # Hz


@cache
def voices() -> np.ndarray:
    """VOICE_SAMPLES of mu-law for each pitch, end to end."""
    return np.concatenate([mu_law(_babble(pitch)) for pitch in PITCHES])


def _babble(pitch: int) -> np.ndarray:
    random = np.random.default_rng(pitch)
    syllable, within = np.divmod(np.arange(VOICE_SAMPLES), _SYLLABLE)
    count = VOICE_SAMPLES // _SYLLABLE
    tune = np.interp(syllable + within / _SYLLABLE, range(count), random.uniform(0.85, 1.2, count))
    phase = (np.cumsum(tune) * pitch / SAMPLE_RATE * _CYCLE).astype(np.int64) % _CYCLE
    vowel = random.integers(len(_FORMANTS), size=count)[syllable]
    stress = random.uniform(0.4, 1, count) * (random.random(count) > 0.15)
    loudness = stress[syllable] * np.sin(np.pi * within / _SYLLABLE)
    return 16_000 * loudness * _vowels(pitch)[vowel, phase] + random.normal(0, 60, VOICE_SAMPLES)


def _vowels(pitch: int) -> np.ndarray:
    """One period of each vowel, with a peak of 1."""
    harmonics = np.arange(1, 3200 // pitch)
    gains = (1 / (1 + ((harmonics * pitch - _FORMANTS[..., None]) / 110) ** 2)).sum(axis=1)
    waves = gains @ np.sin(np.outer(harmonics, np.arange(_CYCLE)) * 2 * np.pi / _CYCLE)
    return waves / abs(waves).max(axis=1, keepdims=True)


def mu_law(samples: np.ndarray) -> np.ndarray:
    """G.711 codes for samples on a 16-bit scale."""
    biased = np.minimum(abs(samples), 32_635).astype(np.int32) + 0x84
    segment = np.frexp(biased)[1] - 8
    code = (samples < 0) << 7 | segment << 4 | biased >> (segment + 3) & 0xF
    return (~code).astype(np.uint8)
