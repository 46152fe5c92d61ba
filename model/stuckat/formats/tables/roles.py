"""Which of a table's columns are the inputs, and which is the label."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stuckat.errors import InputError
from stuckat.formats.tables.columns import Columns, Identifier
from stuckat.formats.tables.header import LABEL_NAMES
from stuckat.spec.golden import last_accumulators
from stuckat.spec.networks.labels import class_indices
from stuckat.spec.networks.network import MAX_REAL, Network

log = logging.getLogger(__name__)
_TRIAL_ROWS = 500
_CLEARLY_BETTER = 0.2
_FEWEST_TO_JUDGE = 10  # rows


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """A column is given by its name, or its number from 1 (-1 is the last). The label `none` means no label."""

    label: Sequence[str] = ()
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()  # inputs, though they look like IDs or labels
    header: int | None = None  # its line, or 0 for none
    decimal: str | None = None
    drop_incomplete: bool = False

    @property
    def arguments(self) -> list[str]:
        """The same, as command-line options."""
        given = {"label": self.label, "drop": self.drop, "keep": self.keep}
        words = [f"--{name}={value}" for name, values in given.items() for value in values]
        words += [
            f"--{name}={v}"
            for name, v in (("header", self.header), ("decimal", self.decimal))
            if v is not None
        ]
        return [*words, "--drop-incomplete"] if self.drop_incomplete else words


class Roles(NamedTuple):
    inputs: list[int]  # in the network's order
    labels: list[int]


class _Chooser:
    """`free` are the columns whose role is open, in order. `kept` are inputs whatever they look like."""

    def __init__(self, columns: Columns, options: TableOptions, network: Network | None) -> None:
        self.columns, self.network = columns, network
        self.unlabelled = "none" in options.label and columns.named("none") is None
        self.labels = [
            columns.find(name) for name in options.label if not (self.unlabelled and name == "none")
        ]
        self.kept = set(map(columns.find, options.keep))
        taken = {*self.labels, *map(columns.find, options.drop)}
        if both := self.kept & taken:
            raise InputError(
                f"{columns.describe(min(both))} is kept as an input, and also dropped or the label"
            )
        self.free = [
            n
            for n, column in enumerate(columns.all)
            if n not in taken and (not column.is_empty or (columns.given and columns.given[n]))
        ]

    def by_name(self, features: Sequence[str]) -> Roles:
        places = [self.columns.named(name) for name in features]
        if missing := [name for name, place in zip(features, places, strict=True) if place not in self.free]:
            raise InputError(
                f"the network needs {len(missing)} column(s) that the data lacks, such as {missing[0]!r}"
            )
        inputs = [place for place in places if place is not None]
        self.free = sorted(set(self.free) - set(inputs))
        if not self.labels and not self.unlabelled:
            self.labels = self._named_labels()[:1] or [n for n in self.free if self._names_classes(n)]
            self.labels = self.labels if len(self.labels) == 1 else []
        if unused := [self.columns.describe(n) for n in self.free if n not in self.labels]:
            log.info("not used by the network: %s", ", ".join(unused))
        return Roles(inputs, self.labels)

    def by_position(self) -> Roles:
        if not self.labels and (named := self._named_labels()):
            if len(named) > 1 and not self._is_remembered(named[0]):
                both = " and ".join(map(self.columns.describe, named[:2]))
                raise InputError(
                    f"{both} both look like the label; name one with --label, and --drop or --keep the other"
                )
            self._refuse_one_hot(named[0])
            self._take_label(named[0])
        for n in [n for n in self.free if self.columns.is_remark(n)]:
            log.info("%s holds remarks, and is left out", self.columns.describe(n))
            self.free.remove(n)
        self._leave_out_identifiers()
        if self.free and not self.labels and self._has_a_label():
            unnamed = self._unnamed_label()
            self._refuse_one_hot(unnamed, may_come_first=True)
            self._take_label(unnamed)
        if self.network and len(self.free) != self.network.inputs:
            label = f" and the label, {self.columns.describe(self.labels[0])}" if self.labels else ""
            raise InputError(
                f"the network has {self.network.inputs} inputs but the data has {len(self.free)}{label}; "
                "see --drop, --keep and --label, which is repeated for several targets"
            )
        if not self.free:
            raise InputError("it has no column left for the inputs")
        return Roles(self.free, [] if self.unlabelled else self.labels)

    def _take_label(self, n: int) -> None:
        self.labels = [n]
        self.free.remove(n)

    def _one_hot_group(self, member: int) -> list[int]:
        """The columns of 0 and 1 that, with this one, mark one class in each row; or none."""
        marks, group = self.columns.values(member), [member]
        if len(marks) < _FEWEST_TO_JUDGE or not np.isin(marks, (0, 1)).all():
            return []
        for n in sorted(set(self.free) - self.kept - {member}, key=lambda n: abs(n - member)):
            values = self.columns.values(n)
            if values.any() and np.isin(values, (0, 1)).all() and (marks + values).max() == 1:
                marks, group = marks + values, [*group, n]
        return sorted(group) if marks.all() and 1 < len(group) < len(self.free) else []

    def _refuse_one_hot(self, label: int, may_come_first: bool = False) -> None:
        """Such columns would give the label away if it is one of them. If they come first, they may be the label."""
        if self.unlabelled or (self.network and len(self.free) <= self.network.inputs + 1):
            return
        is_rivalled = may_come_first and not self.columns.is_like_classes(label)
        if group := self._one_hot_group(self.free[0] if is_rivalled else label):
            options = " ".join(f"--label={n + 1}" for n in group)
            raise InputError(
                f"{len(group)} columns mark one class in each row; give {options}, "
                f"or --label={label + 1} to make all the others inputs"
            )

    def _is_remembered(self, n: int) -> bool:
        """Whether the network was trained with this column as its label."""
        remembered = self.network.label_column if self.network else None
        return remembered is not None and self.columns.named(remembered) == n

    def _named_labels(self) -> list[int]:
        columns = self.columns
        names = [
            name for name in LABEL_NAMES if name != "y" or columns.named("x") is None
        ]  # not a coordinate
        places = (
            [*filter(self._is_remembered, self.free), *map(columns.named, names)] if columns.given else []
        )
        return [n for n in dict.fromkeys(places) if n is not None and n in self.free and n not in self.kept]

    def _names_classes(self, n: int) -> bool:
        """Whether the column's values could be this network's classes."""
        columns, network = self.columns, self.network
        if network is None or not network.classes or n in self.kept:
            return False
        if columns.is_text(n) or columns.all[n].plain is None:
            values = np.array([cell for cell in set(columns.all[n].cells) if cell] or [""])
        else:
            values = np.unique(columns.values(n))
        if len(values) > network.classes + 1:
            return False
        if network.labels:
            return bool((class_indices(values, network.labels) >= 0).mean() > 0.6)
        counted = class_indices(values, range(min(network.classes, 1 << 16) + 1)) >= 0
        return bool(counted.all()) or (len(values) == network.classes and columns.is_like_classes(n))

    def _leave_out_identifiers(self) -> None:
        columns, network = self.columns, self.network
        for n in [n for n in self.free if n not in self.kept]:
            if (verdict := columns.identifier(n)) is Identifier.NO:
                continue
            is_last, what = n == self.free[-1], f"{columns.describe(n)} looks like a row number or an ID"
            is_needed = len(self.free) - (not self.labels) < 2
            if network:
                has_label = not self.labels and (
                    any(map(self._names_classes, self.free[-1:] + self.free[:2]))
                    or columns.is_text(self.free[-1])
                )
                spare = len(self.free) - network.inputs - has_label
                is_needed = spare < 1
                is_sweep = network.inputs == 1 and not columns.given  # the only input runs 0, 1, 2, ...
                if is_needed and (verdict is Identifier.MAYBE or is_sweep):
                    continue
                if spare > 1 or (spare == 1 and network.classes) or (spare == 1 and self.labels):
                    verdict = Identifier.YES
                elif spare == 1 and not self.unlabelled:  # the last column may be a regression's target
                    if is_last:
                        continue
                    verdict = (
                        Identifier.YES if columns.given and verdict is Identifier.YES else Identifier.MAYBE
                    )
            if verdict is Identifier.MAYBE or is_needed:
                as_label = f", or --label={n + 1}" if is_last and not self.labels else ""
                raise InputError(
                    f"{what}; give --drop={n + 1}, or --keep={n + 1} to make it an input{as_label}"
                )
            log.info("%s, and is left out; --keep=%d makes it an input", what, n + 1)
            self.free.remove(n)

    def _has_a_label(self) -> bool:
        columns, network, last = self.columns, self.network, self.free[-1]
        if network is None:
            return not self.unlabelled
        if len(self.free) != network.inputs:
            return len(self.free) > network.inputs
        if self.unlabelled:
            return False
        if columns.is_text(last) and np.isnan(columns.values(last)).all():
            return True
        if len(self.free) > 1 and len(columns.lines) >= _FEWEST_TO_JUDGE:
            for n in (last, self.free[0]):
                if (
                    self._names_classes(n)
                    and columns.distinct(n) == network.classes
                    and self._alone_like_classes(n)
                ):
                    raise InputError(
                        f"{columns.describe(n)} looks like the label, but the network's {network.inputs} inputs "
                        f"need every column; add the missing one, or give --keep={n + 1} to make it an input"
                    )
        return False

    def _alone_like_classes(self, n: int) -> bool:
        return all(self.columns.is_like_classes(other) == (other == n) for other in self.free)

    def _merit(self, label: int) -> float:
        """From 0 to 1: how well the network, fed the other columns, tells this one's values."""
        columns, network = self.columns, self.network
        assert network is not None
        rows = slice(None, None, -(-len(columns.lines) // _TRIAL_ROWS))
        x = np.nan_to_num(np.column_stack([columns.values(n)[rows] for n in self.free if n != label]))
        encoded = network.converted(np.clip(network.scaled(x), -MAX_REAL, MAX_REAL))
        if not network.classes:
            told, y = last_accumulators(network, encoded)[:, 0], np.nan_to_num(columns.values(label)[rows])
            with np.errstate(all="ignore"):
                return float(np.nan_to_num(np.corrcoef(told, y)[0, 1]).clip(0) ** 2)
        if not columns.is_like_classes(label):
            return 0.0
        decided = np.unique(network.decide(last_accumulators(network, encoded)), axis=0, return_inverse=True)[
            1
        ].reshape(-1)
        y = np.unique(columns.all[label].cells[rows], return_inverse=True)[1]
        right, guessed = (
            sum(np.bincount(y[decided == n]).max() for n in np.unique(decided)),
            np.bincount(y).max(),
        )
        return float((right - guessed) / max(len(y) - guessed, 1))

    def _unnamed_label(self) -> int:
        """The last column, unless another is plainly the label."""
        columns, network = self.columns, self.network
        candidates = [n for n in self.free if n not in self.kept] or self.free
        first, last = candidates[0], candidates[-1]
        for n in filter(self._is_remembered, candidates):
            if network and (len(columns.all) == network.inputs + 1 or self._names_classes(n)):
                return n
        if columns.is_text(last) or first == last:
            return last
        if columns.is_text(first) and columns.is_like_classes(first):
            return first
        if len(columns.lines) < _FEWEST_TO_JUDGE:
            return first if self._names_classes(first) and not columns.is_whole(last) else last

        rival = None
        if network is None:
            is_constant = columns.distinct(last) == 1
            if self._alone_like_classes(first) or (is_constant and columns.is_like_classes(first)):
                rival = first
        elif len(self.free) == network.inputs + 1:
            cannot_be_last = bool(network.classes) and not columns.is_like_classes(last)
            others = [n for n in candidates[:-1] if self._names_classes(n) and columns.distinct(n) > 1][:8]
            merits = {n: self._merit(n) for n in (last, first, *(others if cannot_be_last else ()))}
            best = max(merits, key=merits.__getitem__)
            if merits[best] > merits[last] + _CLEARLY_BETTER:
                if cannot_be_last and best in others:
                    return best
                rival = best
            elif cannot_be_last and others and not self._names_classes(last):
                rival = others[0]
        if rival is not None:
            raise InputError(
                f"the label may be {columns.describe(rival)} or {columns.describe(last)}; "
                f"give --label={rival + 1} or --label={last + 1}"
            )
        return last


def choose_roles(columns: Columns, options: TableOptions, network: Network | None) -> Roles:
    """By name if both the network and the table have names, and otherwise by position."""
    chooser = _Chooser(columns, options, network)
    if network and network.features and columns.given:
        return chooser.by_name(network.features)
    return chooser.by_position()
