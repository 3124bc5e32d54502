"""An equation among the edit rules, turned round to give one of its terms."""

import math

from ...schemas.rules.expressions import Node, Token, Tree, column_name

OPPOSITES = {"+": "-", "*": "/"}
E = Token("number", repr(math.e), 0)


def solved_for(name: str, side: Tree, value: Tree, negative_root: bool = False) -> Tree | None:
    """What column `name` is if `side` equals `value`. None unless it stands there once, in arithmetic that inverts.

    An even power has two roots. The other one, which `negative_root` asks for, may not meet the equation: check it.
    """
    if isinstance(side, Token):
        return value if column_name(side) == name else None
    holding = [part for part in side.parts if name in Node("", (part,)).columns]
    if len(holding) != 1:
        return None
    others = [part for part in side.parts if part is not holding[0]]
    if side.verb in OPPOSITES:
        value = Node(side.verb, (value, *(Node(OPPOSITES[side.verb], (other,)) for other in others)))
    elif side.verb in OPPOSITES.values():  # a negative or a reciprocal is its own inverse
        value = Node(side.verb, (value,))
    elif side.verb == "^" and holding[0] is side.parts[0]:
        value = Node("^", (value, Node("/", (side.parts[1],))))
        value = Node("-", (value,)) if negative_root else value
    elif side.verb == "log":
        value = Node("^", (E, value))
    else:
        return None
    return solved_for(name, holding[0], value, negative_root)
