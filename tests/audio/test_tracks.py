"""The ZIP's tracks against the wall clock."""

import hashlib
import random
import subprocess

import numpy as np
import pytest

from tests.support import outside, sound
from tests.support.captures import START, packet
from tests.support.pdus import signal, transmitter


def level(value, ms=20, rate=8000, **radio):
    count = ms * rate // 1000
    return signal(np.full(count, value, ">i2").tobytes(), 4, rate, count, **radio)


@pytest.mark.slow
def test_clicks_keep_their_times_over_an_hour():
    chance, sent, clicks = random.Random(0), [], {"a": [], "b": [], "c": []}
    for (origin, own), rate in zip(clicks.items(), (8000, 11_025, 16_000), strict=True):
        for minute in range(0, 61, 5):
            own.append(START + 60_000 * minute + chance.randrange(30_000))
            sent.append(packet(level(9000, 40, rate), own[-1], origin))
            for n in range(1, 10):
                jittered = own[-1] + 40 * n + chance.randrange(-30, 150)
                sent.append(packet(level(1, 40, rate), jittered, origin))
    archive, _ = sound.hydrated(sent, ".zip")
    assert archive == sound.hydrated(sent, ".zip", batch_bytes=5000)[0]
    manifest, members = sound.unzipped(archive)
    for track in manifest["origins"]:
        samples, rate = sound.samples(members[track["path"]])
        edges = np.flatnonzero(np.diff(samples > 5000, prepend=False))[::2]
        heard = track["streamStartUnixMs"] + edges * 1000 / rate
        np.testing.assert_allclose(heard, clicks[track["originUuid"]], rtol=0, atol=0.1)
        assert np.count_nonzero(np.diff(samples > 0)) == 2 * len(edges) - 2  # no gap inside one
    spoken = [(t["startUnixMs"], t["endUnixMs"]) for t in manifest["transmissions"]]
    assert spoken == sorted((t, t + 400) for own in clicks.values() for t in own)


def test_200_ms_late_joins_and_more_does_not():
    for late, length in ((200, 40), (201, 241)):
        sent = [packet(level(1), START), packet(level(1), START + 20 + late)]
        (track,) = sound.unzipped(sound.hydrated(sent, ".zip")[0])[0]["origins"]
        assert track["streamEndUnixMs"] - track["streamStartUnixMs"] == length


def test_the_manifest_and_8_bit_silence():
    sent = [packet(signal(b"\1" * 8, 5), time, "") for time in (START, START + 1000)]
    manifest, members = sound.unzipped(sound.hydrated(sent, ".zip")[0])
    wav = members["origins/unknown.wav"]
    assert sound.samples(wav)[0].tobytes() == b"\1" * 8 + b"\x80" * 7992 + b"\1" * 8
    assert (manifest["version"], manifest["mode"], manifest["groupByOrigin"]) == (1, "full", True)
    assert manifest["origins"] == [
        {
            "originUuid": "unknown",
            "sampleRate": 8000,
            "sampleWidth": 1,
            "streamStartUnixMs": START,
            "streamEndUnixMs": START + 1001,
            "path": "origins/unknown.wav",
            "md5": hashlib.md5(wav).hexdigest(),
            "pcmBytes": 8008,
        }
    ]


TWO_RADIOS = [
    packet(transmitter(30_000_000, radio=1)),
    packet(transmitter(45_500_000, radio=2)),
    *(packet(level(100 * r, radio=r), START + 20 * n + 10 * r) for n in range(3) for r in (1, 2)),
]


def test_two_radios_on_one_host_are_mixed():
    (wav,) = sound.unzipped(sound.hydrated(TWO_RADIOS, ".zip")[0])[1].values()
    assert list(sound.samples(wav)[0]) == [100] * 80 + [300] * 400 + [200] * 80


def test_one_wav_has_the_chunks_in_input_order():
    samples, _ = sound.samples(sound.hydrated(TWO_RADIOS)[0])
    assert list(samples) == ([100] * 160 + [200] * 160) * 3


def test_a_track_for_each_radio_with_its_frequency():
    manifest, members = sound.unzipped(sound.hydrated(TWO_RADIOS, ".zip", group_by_radio=True)[0])
    for entries in (manifest["origins"], manifest["transmissions"]):
        found = [(entry["radio"], entry["frequencyHz"]) for entry in entries]
        assert found == [("1:2:1:1", 30_000_000), ("1:2:1:2", 45_500_000)]
    assert [list(sound.samples(wav)[0]) for wav in members.values()] == [[100] * 480, [200] * 480]


def test_a_radio_that_runs_ahead_loses_nothing_and_gets_a_warning():
    archive, tally = sound.hydrated([level(1, 400)] * 5, ".zip")
    assert sound.unzipped(archive)[0]["origins"][0]["pcmBytes"] == 2 * 16_000
    assert any("faster than it plays" in warning for warning in tally.warnings)


def test_any_origin_stays_inside_the_folder_and_other_programs_read_it_all(tmp_path):
    origins = ["../x", "/etc/x", "fe80::1", "a\\b", "A\\B", "nul", "é" * 300, "."]
    sent = [packet(level(1), START + t, origin) for origin in origins for t in (0, 9000)]
    (tmp_path / "radio.zip").write_bytes(archive := sound.hydrated(sent, ".zip")[0])
    subprocess.run([outside.program("unzip"), "-q", "radio.zip"], cwd=tmp_path, check=True)
    tracks = sound.unzipped(archive)[0]["origins"]
    assert sorted(track["originUuid"] for track in tracks) == sorted(origins)
    assert len({track["path"].lower() for track in tracks}) == len(origins)
    wavs = list((tmp_path / "origins").iterdir())
    lengths = subprocess.check_output([outside.program("sox"), "--i", "-s", *wavs]).split()
    assert lengths == [b"72160"] * len(origins)
