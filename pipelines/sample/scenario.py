"""The script of one battle: Blue attacks from the west, and Red defends and counter-attacks."""

from __future__ import annotations

from typing import NamedTuple

PLATOON = 4  # vehicles
WAYPOINTS = 8
SCRIPT_SECONDS = 600  # The routes give believable speeds when driven in this time.


class Role(NamedTuple):
    """A platoon. Even roles are Blue, and each fights the Red one that follows it."""

    call_sign: str
    entity_type: tuple[int, int, int]
    """Country, category and subcategory of a land platform."""
    reach: float
    """How far its weapon carries, in metres."""
    route: tuple[complex, ...]
    """Kilometres from the battle's centre, as east + north j. One point for a fixed position."""
    turret: bool = False
    radar: bool = False


# fmt: off
ROLES = (
    Role("Anvil", (225, 1, 1), 2500, turret=True, route=(
        -3.3-.35j, -2.7-.3j, -2.2+.05j, -1.6+.2j, -1.1-.05j, -.75+0j, -.45+.1j, .05+.2j)),
    Role("Wolf", (222, 1, 2), 2200, turret=True, route=(
        3.1+1.5j, 2.6+1.25j, 2.3+.8j, 1.8+.5j, 1.25+.55j, .85+.4j, .6+.3j, .35+.3j)),
    Role("Sabre", (225, 2, 1), 2000, route=(
        -3.2-.9j, -2.6-1.05j, -2.1-1.55j, -1.4-1.75j, -.7-1.6j, -.1-1.65j, .45-1.4j, .75-.85j)),
    Role("Lynx", (222, 2, 1), 1800, route=(
        -.2-.7j, .1-.75j, .4-.65j, .65-.6j, .85-.65j, 1.15-.55j, 1.6-.3j, 2.2-.35j)),
    Role("Scout", (225, 3, 1), 1500, radar=True, route=(
        -3+.5j, -2.6+1.05j, -2+1.2j, -1.5+1.7j, -.8+1.85j, -.25+1.55j, -.55+1.15j, -1.2+1j)),
    Role("Viper", (222, 3, 1), 2500, route=(.55+1.3j,)),
    Role("Hammer", (225, 4, 3), 15_000, route=(-3.1-1.65j,)),
    Role("Bear", (222, 2, 2), 1800, route=(
        3.4-.7j, 3.1-1.1j, 2.8-1.55j, 2.35-1.7j, 1.95-1.55j, 1.7-1.3j, 1.45-1.2j, 1.2-1.15j)),
)
# fmt: on

BATTLE = PLATOON * len(ROLES)  # vehicles
