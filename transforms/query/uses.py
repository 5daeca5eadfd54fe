"""Which parts of a JSON document a JMESPath expression can look at, and which it can return.

The expression is followed once with places in the document standing for values. The answer errs
towards more, so that it is safe to leave out whatever it does not name.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

ITEM, ANY_MEMBER = 0, 1
"""The steps into an array and into an object, besides a member's name."""


@dataclass(eq=False)
class Use:
    """What an expression does with the values at one place in the document."""

    inside: dict[str | int, Use] = field(default_factory=dict)
    examined: bool = False
    """Their type, length or keys matter."""
    returned: bool = False
    """They may be in the result, with all that they hold."""
    whole: bool = False
    """All that they hold matters, as when they are compared."""

    def of(self, step: str | int) -> Use | None:
        """The use of a member or of the items. None if they make no difference."""
        if self.whole:
            return self
        found = self.inside.get(step) or (None if step == ITEM else self.inside.get(ANY_MEMBER))
        return found or (_ONLY_RETURNED if self.returned else None)

    def only_returned(self) -> bool:
        return self.returned and not (self.inside or self.examined or self.whole)


_ONLY_RETURNED = Use(returned=True)

Value: TypeAlias = "list[Use | dict[str | int, Value]]"
"""All that a value may be: a place in the document, or an array or object that was built."""


def document_use(parsed: dict[str, Any]) -> Use:
    """From an expression as jmespath parses it."""
    root = Use()
    for use in _places(_follow(parsed, [root])):
        use.returned = True
    _hand_down(root)
    return root


def _follow(node: dict[str, Any], current: Value) -> Value:
    kind, children = node["type"], node["children"]
    match kind:
        case "identity" | "current":
            return current
        case "literal":
            return []
        case "field":
            return _step(current, node["value"])
        case "index":
            return _step(current, ITEM)
        case "slice":
            return [{ITEM: _step(current, ITEM)}]
        case "subexpression" | "index_expression" | "pipe":
            for child in children:
                current = _follow(child, current)
            return current
        case "flatten":
            items = _step(_follow(children[0], current), ITEM)
            return [{ITEM: items + _step(items, ITEM)}]
        case "projection" | "filter_projection" | "value_projection":
            step = ANY_MEMBER if kind == "value_projection" else ITEM
            items = _step(_follow(children[0], current), step)
            for condition in children[2:]:
                _examine(_follow(condition, items))
            return [{ITEM: _follow(children[1], items)}]
        case "multi_select_list":
            return [{ITEM: [value for child in children for value in _follow(child, current)]}]
        case "multi_select_dict":
            return [{pair["value"]: _follow(pair["children"][0], current) for pair in children}]
        case "or_expression" | "and_expression" | "not_expression":
            either = _examine([value for child in children for value in _follow(child, current)])
            return [] if kind == "not_expression" else either
        case "function_expression":
            return _call(node["value"], children, current)
        case "comparator":
            return _whole([value for child in children for value in _follow(child, current)])
    return _whole(current)


def _call(name: str, arguments: list[dict[str, Any]], current: Value) -> Value:
    references = [node["children"][0] for node in arguments if node["type"] == "expref"]
    plain = (node for node in arguments if node["type"] != "expref")
    given = _examine([value for node in plain for value in _follow(node, current)])
    match name:
        case "length" | "keys" | "type":
            return []
        case "not_null":
            return given
        case "merge":  # jmespath also lets it take an array of pairs.
            _whole(_step(given, ITEM))
            return given
        case "values":
            return [{ITEM: _step(given, ANY_MEMBER)}]
        case "to_array":
            return [*given, {ITEM: given}]
        case "map" | "sort_by" | "max_by" | "min_by" | "reverse":
            items = _step(given, ITEM)
            keys = [value for reference in references for value in _follow(reference, items)]
            if name == "map":
                return [{ITEM: keys}]
            _examine(keys)
            return items if name in ("max_by", "min_by") else [{ITEM: items}]
    return _whole(given)


def _step(value: Value, step: str | int) -> Value:
    found: Value = []
    for option in value:
        if isinstance(option, Use):
            found.append(option.inside.setdefault(step, Use()))
        else:
            keys = [key for key in option if key == step or (step == ANY_MEMBER and key != ITEM)]
            found += [inner for key in keys for inner in option[key]]
    return list({id(option): option for option in found}.values())


def _examine(value: Value) -> Value:
    for option in value:
        if isinstance(option, Use):
            option.examined = True
    return value


def _whole(value: Value) -> Value:
    """Whatever is made of the value needs nothing more from the document."""
    for use in _places(value):
        use.whole = True
    return []


def _places(value: Value) -> Iterator[Use]:
    for option in value:
        if isinstance(option, Use):
            yield option
        else:
            for inner in option.values():
                yield from _places(inner)


def _hand_down(use: Use) -> None:
    """Gives each place what holds for the one around it, and each member what holds for any."""
    for step, inner in use.inside.items():
        inner.returned |= use.returned
        if isinstance(step, str) and ANY_MEMBER in use.inside:
            _add(inner, use.inside[ANY_MEMBER])
    for inner in use.inside.values():
        _hand_down(inner)


def _add(use: Use, other: Use) -> None:
    use.examined |= other.examined
    use.returned |= other.returned
    use.whole |= other.whole
    for step, inner in other.inside.items():
        _add(use.inside.setdefault(step, Use()), inner)
