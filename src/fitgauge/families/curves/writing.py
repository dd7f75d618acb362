"""A formula as text to read, and as an expression to export."""

from collections.abc import Mapping, Sequence

from fitgauge.families.curves.formula import Operation, Tree
from fitgauge.predictor.expression import Branch, Call, Node, Power, Product, Quotient, Sum
from fitgauge.tables.categories import number_label

_SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(5)
# Databases and Python's math module raise an error where an exponential overflows.
_LARGEST_EXPONENT = 700.0


def as_text(tree: Tree, inputs: Sequence[str], values: Mapping[str, float]) -> str:
    """Parameters that have no value keep their names."""

    def inside(tree: Tree, least: int) -> str:
        text, strength = written(tree)
        return text if strength >= least else f"({text})"

    def written(tree: Tree) -> tuple[str, int]:
        match tree:
            case str() if tree not in values:
                return tree, _ATOM
            case int():
                return inputs[tree], _ATOM
            case str() | float():
                number = values[tree] if isinstance(tree, str) else tree
                return number_label(number), _SIGN if number < 0 else _ATOM
            case Operation("+" | "-" as operator, (left, right)):
                return f"{inside(left, _SUM)} {operator} {inside(right, _PRODUCT)}", _SUM
            case Operation("*" | "/" as operator, (left, right)):
                return f"{inside(left, _PRODUCT)}{operator}{inside(right, _POWER)}", _PRODUCT
            case Operation("^", (base, exponent)):
                return f"{inside(base, _ATOM)}^{inside(exponent, _ATOM)}", _POWER
            case Operation("negate", (operand,)):
                text = inside(operand, _SIGN)
                return text[1:] if text[0] == "-" else f"-{text}", _SIGN
        return f"{tree.operator}({inside(tree.operands[0], _SUM)})", _ATOM

    return inside(tree, _SUM).replace(" + -", " - ").replace(" - -", " + ")


def as_expression(tree: Tree, inputs: Sequence[Node], values: Mapping[str, float]) -> Node:
    if isinstance(tree, str):
        return values[tree]
    if not isinstance(tree, Operation):
        return inputs[tree] if isinstance(tree, int) else tree
    first, *rest = (as_expression(operand, inputs, values) for operand in tree.operands)
    match tree.operator:
        case "+":
            return Sum((first, *rest))
        case "-":
            return Sum((first, _negated(*rest)))
        case "negate":
            return _negated(first)
        case "*":
            return Product((first, *rest))
        case "/":
            return Quotient(first, *rest)
        case "^":
            return Power(first, *rest)
        case "exp":
            return Call("exp", Branch(first, _LARGEST_EXPONENT, first, _LARGEST_EXPONENT))
    return Call("ln" if tree.operator == "log" else tree.operator, first)


def _negated(node: Node) -> Node:
    return -node if isinstance(node, float) else Product((-1.0, node))
