"""A parsed rule as text again."""

from .expressions import COMPARISONS, Node, Token, Tree, column_name
from .parser import quote_name

BINDING = {"if": 0, "within": 0, "or": 1, "and": 2, "not": 3, **dict.fromkeys([*COMPARISONS, "empty"], 4)}
BINDING |= {"+": 5, "*": 6, "-": 7, "/": 7, "^": 8}
"""From the loosest operator to the tightest. A function binds tighter still."""
TIGHTEST = 9


def spell_rule(tree: Tree, inside: int = -1) -> str:
    """`inside` is the binding of the operator that `tree` is a part of."""
    if isinstance(tree, Token):
        if tree.kind == "number":
            return f"({tree.text})" if tree.text.startswith("-") and inside == BINDING["^"] else tree.text
        return quote_name(tree.text) if tree.kind == "column" else "'" + tree.text.replace("'", "''") + "'"
    if tree.verb in ("or", "and") and len(tree.parts) == 1:
        return spell_rule(tree.parts[0], inside)
    if listed := _as_list(tree):
        return listed
    binding = BINDING.get(tree.verb, TIGHTEST)
    parts = [spell_rule(part, binding if tree.verb in BINDING else -1) for part in tree.parts]
    match tree.verb:
        case "if":
            text = f"if {parts[0]} then {parts[1]}"
        case "not":
            text = f"not {parts[0]}"
        case "empty":
            text = f"{parts[0]} is empty"
        case "-" | "/":
            text = f"{tree.verb} {parts[0]}"
        case "+" | "*":
            inverse = "-" if tree.verb == "+" else "/"
            signs = ["" if isinstance(one, Node) and one.verb == inverse else f"{tree.verb} " for one in tree.parts]
            text = " ".join([parts[0], *(sign + part for sign, part in zip(signs[1:], parts[1:], strict=True))])
        case verb if verb in BINDING:
            text = f" {verb} ".join(parts)
        case function:
            return f"{function}({', '.join(parts)})"
    return f"({text})" if binding <= inside else text


def _as_list(node: Node) -> str | None:
    """`a = 1 or a = 2` as `a in [1, 2]`."""
    tests = [_unwrapped(part) for part in node.parts]
    pairs = [test.parts for test in tests if isinstance(test, Node) and test.verb == "="]
    names = {column_name(left) for left, _ in pairs}
    if node.verb != "or" or len(pairs) < len(tests) or len(names) > 1 or None in names:
        return None
    return f"{spell_rule(pairs[0][0])} in [{', '.join(spell_rule(right) for _, right in pairs)}]"


def _unwrapped(tree: Tree) -> Tree:
    return tree.parts[0] if isinstance(tree, Node) and tree.verb == "and" and len(tree.parts) == 1 else tree
