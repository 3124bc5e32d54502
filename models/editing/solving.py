"""An equation among the edit rules, turned round to give one of its terms."""

from ...schemas.rules.expressions import Node, Token, Tree, column_name

OPPOSITES = {"+": "-", "*": "/"}


def solved_for(name: str, side: Tree, value: Tree) -> Tree | None:
    """What column `name` is if `side` equals `value`. None unless it stands there once, in plain arithmetic."""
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
    else:
        return None
    return solved_for(name, holding[0], value)
