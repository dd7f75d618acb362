"""Which rows of a table of predictions are for training, however people spell that."""

import re
from collections.abc import Iterable, Sequence

from fitgauge.data.screening import name_words
from fitgauge.errors import FitgaugeError, listed, option, quoted
from fitgauge.tables.categories import category_key

TRAIN, VALIDATION, TEST = range(3)

_SPELLINGS = {
    TRAIN: r"train(?:ing|ed)?|tr|trn|fit(?:ted|ting)?|learn(?:ing)?|insample|seen"
    r"|estimation|analysis",
    VALIDATION: r"val|valid(?:ate|ation)?|dev|cv|oof|outoffold",
    TEST: r"test(?:ing|ed)?|te|tst|h[oe]ld(?:out|back)|outof(?:sample|time)|oos|oot|unseen"
    r"|eval(?:uation)?|assessment",
}
_FILLERS = frozenset({"is", "set", "data", "split", "rows", "row", "flag", "partition", "for"})


def read_sides(
    name: str, labels: Sequence[str], train: Iterable[str], test: Iterable[str]
) -> list[int]:
    """Each label's side. `train` and `test` are labels that the user named, which come first."""
    named = {category_key(label): TRAIN for label in train}
    named |= {category_key(label): TEST for label in test}
    keys = list(map(category_key, labels))
    sides = {key: named.get(key, _side(label)) for key, label in zip(keys, labels, strict=True)}
    # A column called is_test answers yes or no. In one called split, a 1 could mean either.
    yes = _side(name)
    if not named and yes is not None and set(keys) <= {"0", "1", "y", "n", "t", "f"}:
        no = TEST if yes == TRAIN else TRAIN
        sides = {key: yes if key in "1yt" else no for key in keys}
    unknown = [label for key, label in zip(keys, labels, strict=True) if sides[key] is None]
    if len(unknown) == 1 and len(set(named.values())) == 1 and len(keys) <= len(named) + 1:
        sides[category_key(unknown.pop())] = TEST if TRAIN in named.values() else TRAIN
    if unknown:
        raise FitgaugeError(
            f"Column {quoted(name)} should mark each row train or test, but it has "
            f"{listed(unknown, 4)}. Say what marks which with {option('train_label')} and "
            f"{option('test_label')}."
        )
    return [side for key in keys if (side := sides[key]) is not None]


def _side(text: str) -> int | None:
    """From a label or a column's name: "Training set", "2_Testing", "in-sample", "is_test"."""
    words = [word for word in name_words(text) if word not in _FILLERS and not word.isdecimal()]
    for spelled in ("".join(words), "".join(word for word in words if word != "in")):
        for side, spelling in _SPELLINGS.items():
            if re.fullmatch(f"(?:is)?(?:{spelling})(?:set|data)?", spelled):
                return side
    return None
