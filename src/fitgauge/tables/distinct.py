"""A column's distinct texts, so that each is parsed once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitgauge.arrays import Flags, Integers, evenly_spread
from fitgauge.tables.cells import MISSING, WIDE_FORMS, Texts, flags, strings

# So many cells of one kind at the start of a column make any other kind an error.
LEAD = 200


@dataclass(frozen=True, eq=False)
class Distinct:
    """In the order of their first rows. `written[codes]` are the cells, or the first of them."""

    written: Texts
    codes: Integers
    # How often each text occurs, where `codes` are not all of the cells.
    totals: Integers | None = None

    @classmethod
    def of(cls, cells: Texts) -> "Distinct":
        filled = pc.fill_null(cells, "") if cells.null_count else cells
        encoded = filled.dictionary_encode().combine_chunks()
        written, codes = encoded.dictionary.cast(pa.string()), np.asarray(encoded.indices)
        # A slice of a column that was encoded already keeps the texts of the other rows.
        if pa.types.is_dictionary(cells.type):
            used = np.bincount(codes, minlength=len(written)) > 0
            if not used.all():
                written, codes = written.filter(used), (np.cumsum(used) - 1)[codes]
        return cls(written, codes)

    @cached_property
    def counts(self) -> Integers:
        return np.bincount(self.codes, minlength=len(self)) if self.totals is None else self.totals

    def __len__(self) -> int:
        return len(self.written)

    @cached_property
    def cased(self) -> Texts:
        texts = self.written
        if (wide := flags(pc.match_substring_regex(texts, "[\uff01-\uff5e]"))).any():
            narrow = [text.translate(WIDE_FORMS) for text in texts.filter(wide).to_pylist()]
            texts = pc.replace_with_mask(texts, wide, strings(narrow))
        spaced = pc.replace_substring_regex(texts, r"[\s\p{Zs}\x00]{2,}|[\t\p{Zs}\x00]", " ")
        # Exports write ="007" or '007 to stop a spreadsheet from reformatting a number.
        bare = pc.replace_substring_regex(spaced, r"""^="(.*)"$|^'(-?[\d.,]+)$""", r"\1\2")
        return pc.utf8_trim_whitespace(bare)

    @cached_property
    def texts(self) -> Texts:
        return pc.utf8_lower(self.cased)

    def filled(self, markers: frozenset[str]) -> Flags:
        return ~flags(pc.is_in(self.texts, strings(sorted(MISSING | markers))))

    def lead(self, filled: Flags) -> Integers:
        return self.codes[np.flatnonzero(filled[self.codes])[:LEAD]]

    def first_row(self, index: int) -> int:
        return int((self.codes == index).argmax())

    def merge(self, later: "Distinct", markers: frozenset[str]) -> "Distinct":
        """Of the cells, only the first that are filled are kept."""
        both = pa.concat_arrays([self.written, later.written]).dictionary_encode()
        places = np.asarray(both.indices)
        counts = np.bincount(places, np.append(self.counts, later.counts)).astype(np.intp)
        lead = self.lead(self.filled(markers))
        if len(lead) < LEAD:
            lead = np.append(lead, places[len(self) + later.lead(later.filled(markers))])
        return Distinct(both.dictionary, lead, counts)

    def thinned(self, size: int, markers: frozenset[str]) -> "Distinct":
        """The texts of the first cells, and an even sample of the others."""
        lead = self.lead(self.filled(markers))
        kept = np.union1d(lead, evenly_spread(len(self), size))
        return Distinct(self.written.take(kept), np.searchsorted(kept, lead), self.counts[kept])
