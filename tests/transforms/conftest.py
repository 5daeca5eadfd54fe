import pytest

from tests.support.captures import START, bundle, entity, frame, packet
from tests.support.pdus import entity_state, transmitter


@pytest.fixture
def capture(tmp_path):
    """Two bundles, over 30 s. Entities 1:2:1 to 1:2:3 report every 5 s, and 1:2:2 dies at 20 s.

    There are also two Transmitter PDUs, a frame, and a datagram that is no PDU.
    """

    def states(seconds):
        return [
            packet(
                entity_state(n, (4e6 + second, 1e6 * n, 5e6), damage=3 * (n == 2 and second >= 20)),
                START + 1000 * second,
            )
            for second in seconds
            for n in (1, 2, 3)
        ]

    radios = [packet(transmitter(hertz), START + n) for n, hertz in enumerate((30_000, 45_000))]
    bundle(tmp_path / "in" / "1", [*states((0, 5, 10)), *radios, packet(b"not a PDU", START + 7)])
    bundle(tmp_path / "in" / "2", [*states((15, 20, 25)), packet(frame(entity("f", health=9)))])
    return tmp_path / "in"
