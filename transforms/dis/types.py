"""The numbers and names of PDU types. It imports nothing heavy, for configuration checks."""

from __future__ import annotations

from collections.abc import Iterable

from transforms.config.options import did_you_mean, plain
from transforms.errors import ConfigError

_IN_ORDER = """
    Other EntityState Fire Detonation Collision ServiceRequest ResupplyOffer ResupplyReceived
    ResupplyCancel RepairComplete RepairResponse CreateEntity RemoveEntity StartResume StopFreeze
    Acknowledge ActionRequest ActionResponse DataQuery SetData Data EventReport Comment
    ElectromagneticEmission Designator Transmitter Signal Receiver IFF UnderwaterAcoustic
    SupplementalEmissionEntityState IntercomSignal IntercomControl AggregateState IsGroupOf
    TransferOwnership IsPartOf MinefieldState MinefieldQuery MinefieldData MinefieldResponseNack
    EnvironmentalProcess GriddedData PointObjectState LinearObjectState ArealObjectState TSPI
    Appearance ArticulatedParts LEFire LEDetonation CreateEntityReliable RemoveEntityReliable
    StartResumeReliable StopFreezeReliable AcknowledgeReliable ActionRequestReliable
    ActionResponseReliable DataQueryReliable SetDataReliable DataReliable EventReportReliable
    CommentReliable RecordReliable SetRecordReliable RecordQueryReliable CollisionElastic
    EntityStateUpdate DirectedEnergyFire EntityDamageStatus InformationOperationsAction
    InformationOperationsReport Attribute
"""

NAMES: dict[int, str] = dict(enumerate(_IN_ORDER.split()))

ENTITY_STATE, FIRE, DETONATION = 1, 2, 3
TRANSMITTER, SIGNAL, RECEIVER, INTERCOM_SIGNAL = 25, 26, 27, 31
ENTITY_STATE_UPDATE = 67

# What the standard, its earlier editions and Open-DIS also call them.
_OTHER_NAMES = {
    "ElectromagneticEmissions": 23,
    "ElectronicEmissions": 23,
    "EE": 23,
    "IFF/ATC/NAVAIDS": 28,
    "UA": 29,
    "SEES": 30,
    "TransferControl": 35,
    "TransferControlRequest": 35,
    "TimeSpacePositionInformation": 46,
    "LiveEntityFire": 49,
    "LiveEntityDetonation": 50,
    "DEFire": 68,
    "IOAction": 70,
    "IOReport": 71,
} | {name.removesuffix("eliable"): n for n, name in NAMES.items() if name.endswith("Reliable")}


def type_name(number: int) -> str:
    """Such as "EntityState", or "Type137" for one that the standard does not define."""
    return NAMES.get(number) or f"Type{number}"


def _spelling(name: str) -> str:
    return plain(name).replace("/", "").removesuffix("pdu")


_NUMBERS = {
    _spelling(name): number
    for name, number in ({type_name(n): n for n in range(256)} | _OTHER_NAMES).items()
}


def type_number(value: int | str, key: str = "The PDU type") -> int:
    """A type from its number, or from its name in any case and spacing. `key` is for errors."""
    text = str(value).strip()
    if text.isdecimal() and len(text) < 10 and int(text) < 256:
        return int(text)
    if _spelling(text) in _NUMBERS:
        return _NUMBERS[_spelling(text)]
    hint = did_you_mean(_spelling(text), NAMES.values())
    advice = hint or " Give a number from 0 to 255, or a name such as EntityState."
    raise ConfigError(f"{key} cannot be {value!r}.{advice}")


def kept_types(include: Iterable[int | str], exclude: Iterable[int | str]) -> frozenset[int]:
    """The types that includePduTypes (by default, all) and excludePduTypes leave."""
    included = {type_number(value, "includePduTypes") for value in include} or set(range(256))
    return frozenset(included - {type_number(value, "excludePduTypes") for value in exclude})
