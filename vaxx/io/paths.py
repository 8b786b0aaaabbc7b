"""Following a JMESPath expression into many records."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jmespath
from jmespath.visitor import TreeInterpreter

from vaxx.exceptions import VaxxError

Follow = Callable[[Any], Any]
_visit = TreeInterpreter().visit


def path(expression: str) -> Follow:
    """A function that follows the expression into a record."""
    try:
        return _function(jmespath.compile(expression).parsed)
    except jmespath.exceptions.JMESPathError as error:
        raise VaxxError(f"{expression!r} is not a path. Write one like items[0].text.") from error


def _function(node: Any) -> Follow:
    """The library walks its parsed tree anew for each record, which is most of a large read.

    So the steps that nearly every path takes become plain functions, and it does the rest.
    """
    kind, value = node["type"], node.get("value")
    if kind == "slice":  # its children are numbers
        return partial(_visit, node)
    match kind, [_function(child) for child in node["children"]]:
        case "field", _:
            return lambda at: at.get(value) if type(at) is dict else None
        case "subexpression", [first, *_]:
            rest = node["children"][1:]
            then = _function(node | {"children": rest} if rest[1:] else rest[0])
            return lambda at: then(first(at))
        case "or_expression", [left, right]:
            return lambda at: found if _true(found := left(at)) else right(at)
        case "comparator", [left, _] if value == "eq" and _is_text(node["children"][1]):
            text = node["children"][1]["value"]
            return lambda at: left(at) == text
        case "filter_projection", [items, then, keep]:
            return lambda at: _each(items(at), then, keep)
        case "projection", [items, then]:
            return lambda at: _each(items(at), then)
        case "flatten", [items]:
            return lambda at: _flat(items(at))
        case "multi_select_list", parts:
            return lambda at: None if at is None else [part(at) for part in parts]
        case "identity", _:
            return lambda at: at
    return partial(_visit, node)


def _is_text(node: Any) -> bool:
    return bool(node["type"] == "literal" and isinstance(node["value"], str))


def _true(value: Any) -> bool:
    return bool(value) or type(value) in (int, float)  # in JMESPath, zero is true


def _each(items: Any, then: Follow, keep: Follow | None = None) -> list[Any] | None:
    if type(items) is not list:
        return None
    kept = [item for item in items if _true(keep(item))] if keep else items
    return [found for item in kept if (found := then(item)) is not None]


def _flat(items: Any) -> list[Any] | None:
    if type(items) is not list:
        return None
    return [x for item in items for x in (item if type(item) is list else [item])]
