"""Which of a table's columns are the inputs, and which is the label."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stuckat.errors import InputError
from stuckat.formats.tables.columns import MIN_ROWS_TO_JUDGE, DataTable, IsId
from stuckat.formats.tables.header import LABEL_NAMES
from stuckat.spec.golden import last_accumulators
from stuckat.spec.networks.labels import class_indices
from stuckat.spec.networks.network import MAX_REAL, Network

log = logging.getLogger(__name__)
_TRIAL_ROWS = 500  # on which the network is run, to see which column it predicts
_CLEARLY_BETTER = 0.2  # a difference of two `_prediction_score`s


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
        repeated = {"label": self.label, "drop": self.drop, "keep": self.keep}
        single = {"header": self.header, "decimal": self.decimal}
        words = [f"--{name}={value}" for name, values in repeated.items() for value in values]
        words += [f"--{name}={value}" for name, value in single.items() if value is not None]
        return [*words, "--drop-incomplete"] if self.drop_incomplete else words


class Roles(NamedTuple):
    inputs: list[int]  # in the network's order
    labels: list[int]


def _prediction_score(table: DataTable, network: Network, inputs: list[int], label: int) -> float:
    """From 0 to 1: how well the network predicts the `label` column from the `inputs`."""
    if network.classes and not table.is_like_classes(label):
        return 0.0
    rows = slice(None, None, math.ceil(table.rows / _TRIAL_ROWS))
    x = np.nan_to_num(np.column_stack([table.values(n)[rows] for n in inputs]))
    acc = last_accumulators(network, network.converted(np.clip(network.scaled(x), -MAX_REAL, MAX_REAL)))
    if not network.classes:
        targets = np.nan_to_num(table.values(label)[rows])
        with np.errstate(all="ignore"):
            return float(np.nan_to_num(np.corrcoef(acc[:, 0], targets)[0, 1]).clip(0) ** 2)
    # The classes may be in any order, so each decision is credited with its commonest label.
    _, decided = np.unique(network.decide(acc), axis=0, return_inverse=True)
    _, labels = np.unique(table.columns[label].cells[rows], return_inverse=True)
    right = sum(np.bincount(labels[decided.reshape(-1) == decision]).max() for decision in np.unique(decided))
    right_by_guessing = np.bincount(labels).max()
    return float((right - right_by_guessing) / max(len(labels) - right_by_guessing, 1))


class _RoleChooser:
    """Takes labels, remarks and IDs out of the `remaining` columns, until only the inputs are left."""

    def __init__(self, table: DataTable, options: TableOptions, network: Network | None) -> None:
        self.table = table
        self.network = network
        self.unlabelled = "none" in options.label and table.named("none") is None
        self.labels = [table.find(name) for name in options.label if not (self.unlabelled and name == "none")]
        self.forced_inputs = set(map(table.find, options.keep))
        excluded = {*self.labels, *map(table.find, options.drop)}
        if both := self.forced_inputs & excluded:
            raise InputError(
                f"{table.describe(min(both))} is kept as an input, and also dropped or the label"
            )
        allowed = [n for n in range(len(table.columns)) if n not in excluded]
        self.remaining = [n for n in allowed if table.header_names[n] or not table.columns[n].is_empty]

    def by_name(self, features: Sequence[str]) -> Roles:
        matches = [self.table.named(name) for name in features]
        if missing := [name for name, n in zip(features, matches, strict=True) if n not in self.remaining]:
            raise InputError(
                f"the network needs {len(missing)} column(s) that the data lacks, such as {missing[0]!r}"
            )
        inputs = [n for n in matches if n is not None]
        self.remaining = sorted(set(self.remaining) - set(inputs))
        if not self.labels and not self.unlabelled:
            candidates = self._named_like_labels()[:1] or list(filter(self._holds_classes, self.remaining))
            self.labels = candidates if len(candidates) == 1 else []
        if unused := [self.table.describe(n) for n in self.remaining if n not in self.labels]:
            log.info("not used by the network: %s", ", ".join(unused))
        return Roles(inputs, self.labels)

    def by_position(self) -> Roles:
        table, network = self.table, self.network
        if not self.labels and (named := self._named_like_labels()):
            if len(named) > 1 and not self._was_training_label(named[0]):
                both = " and ".join(map(table.describe, named[:2]))
                raise InputError(
                    f"{both} both look like the label; name one with --label, and --drop or --keep the other"
                )
            self._take_label(named[0], is_guess=False)
        for n in list(filter(table.is_remark, self.remaining)):
            log.info("%s holds remarks, and is left out", table.describe(n))
            self.remaining.remove(n)
        for n in self._unforced():
            self._leave_out_if_id(n)
        if self.remaining and not self.labels and self._has_a_label():
            self._take_label(self._guess_label(), is_guess=True)
        if network and len(self.remaining) != network.inputs:
            label = f" and the label, {table.describe(self.labels[0])}" if self.labels else ""
            raise InputError(
                f"the network has {network.inputs} inputs but the data has {len(self.remaining)}{label}; "
                "see --drop, --keep and --label, which is repeated for several targets"
            )
        if not self.remaining:
            raise InputError("it has no column left for the inputs")
        return Roles(self.remaining, [] if self.unlabelled else self.labels)

    def _unforced(self) -> list[int]:
        return [n for n in self.remaining if n not in self.forced_inputs]

    def _take_label(self, label: int, is_guess: bool) -> None:
        """Refuse one of a one-hot group, since the others would give it away as inputs."""
        has_spare_columns = not self.network or len(self.remaining) > self.network.inputs + 1
        if has_spare_columns and not self.unlabelled:
            # If the guess is no column of classes, the true label may be a one-hot group that comes first.
            is_doubtful = is_guess and not self.table.is_like_classes(label)
            if group := self._one_hot_group(self.remaining[0] if is_doubtful else label):
                options = " ".join(f"--label={n + 1}" for n in group)
                raise InputError(
                    f"{len(group)} columns mark one class in each row; give {options}, "
                    f"or --label={label + 1} to make all the others inputs"
                )
        self.labels = [label]
        self.remaining.remove(label)

    def _one_hot_group(self, member: int) -> list[int]:
        """The columns of 0 and 1 that, with this one, mark one class in each row; or none."""
        marks = self.table.values(member)
        if len(marks) < MIN_ROWS_TO_JUDGE or not np.isin(marks, (0, 1)).all():
            return []
        group = [member]
        for n in sorted(set(self.remaining) - self.forced_inputs - {member}, key=lambda n: abs(n - member)):
            values = self.table.values(n)
            if values.any() and np.isin(values, (0, 1)).all() and (marks + values).max() == 1:
                marks = marks + values
                group.append(n)
        return sorted(group) if marks.all() and 1 < len(group) < len(self.remaining) else []

    def _was_training_label(self, n: int) -> bool:
        name = self.network.label_column if self.network else None
        return name is not None and self.table.named(name) == n

    def _named_like_labels(self) -> list[int]:
        """The likeliest first. Beside an `x`, a `y` is a coordinate."""
        if not self.table.has_header:
            return []
        names = [name for name in LABEL_NAMES if name != "y" or self.table.named("x") is None]
        matches = [*filter(self._was_training_label, self.remaining), *map(self.table.named, names)]
        return [n for n in dict.fromkeys(matches) if n is not None and n in self._unforced()]

    def _holds_classes(self, n: int) -> bool:
        """Whether the column's values could be this network's classes."""
        table, network = self.table, self.network
        if network is None or not network.classes or n in self.forced_inputs:
            return False
        if table.columns[n].doubles is None:
            values = np.array([cell for cell in set(table.columns[n].cells) if cell] or [""])
        else:
            values = np.unique(table.values(n))
        if len(values) > network.classes + 1:
            return False
        if network.labels:
            return bool((class_indices(values, network.labels) >= 0).mean() > 0.6)
        is_class_number = class_indices(values, range(min(network.classes, 1 << 16) + 1)) >= 0
        return bool(is_class_number.all()) or (len(values) == network.classes and table.is_like_classes(n))

    def _only_one_like_classes(self, n: int) -> bool:
        return all(self.table.is_like_classes(other) == (other == n) for other in self.remaining)

    def _spare_columns(self, network: Network) -> int:
        """How many columns remain beyond the network's inputs and any evident label."""
        spare = len(self.remaining) - network.inputs
        if self.labels:
            return spare
        first_two, last = self.remaining[:2], self.remaining[-1]
        has_label = any(map(self._holds_classes, [last, *first_two])) or self.table.is_text(last)
        return spare - 1 if has_label else spare

    def _leave_out_if_id(self, n: int) -> None:
        """Where it is in doubt, or the column cannot be spared, the user must choose."""
        table, network = self.table, self.network
        is_id = table.is_id(n)
        if is_id is IsId.NO:
            return
        is_last = n == self.remaining[-1]
        is_sure = is_id is IsId.YES
        if network is None:
            can_leave_out = is_sure and len(self.remaining) >= (2 if self.labels else 3)
        elif (spare := self._spare_columns(network)) < 1:
            is_sweep = network.inputs == 1 and not table.has_header  # the only input runs 0, 1, 2, ...
            if is_sweep or not is_sure:
                return
            can_leave_out = False
        elif spare > 1 or network.classes or self.labels:
            can_leave_out = True
        elif self.unlabelled:
            can_leave_out = is_sure
        elif is_last:
            return  # it may be the regression's target
        else:
            can_leave_out = is_sure and table.has_header
        finding = f"{table.describe(n)} looks like a row number or an ID"
        if not can_leave_out:
            as_label = f", or --label={n + 1}" if is_last and not self.labels else ""
            raise InputError(
                f"{finding}; give --drop={n + 1}, or --keep={n + 1} to make it an input{as_label}"
            )
        log.info("%s, and is left out; --keep=%d makes it an input", finding, n + 1)
        self.remaining.remove(n)

    def _has_a_label(self) -> bool:
        """Whether one of the remaining columns is a label. One that stands in for a missing input is refused."""
        table, network = self.table, self.network
        if network is None:
            return not self.unlabelled
        if len(self.remaining) != network.inputs:
            return len(self.remaining) > network.inputs
        if self.unlabelled:
            return False
        first, last = self.remaining[0], self.remaining[-1]
        if table.is_text(last) and np.isnan(table.values(last)).all():
            return True
        if first != last and table.rows >= MIN_ROWS_TO_JUDGE:
            for n in filter(self._holds_classes, (last, first)):
                if table.count_distinct(n) == network.classes and self._only_one_like_classes(n):
                    raise InputError(
                        f"{table.describe(n)} looks like the label, but the network's {network.inputs} inputs "
                        f"need every column; add the missing one, or give --keep={n + 1} to make it an input"
                    )
        return False

    def _guess_label(self) -> int:
        """The last column, unless another is plainly the label."""
        table, network = self.table, self.network
        candidates = self._unforced() or self.remaining
        first, last = candidates[0], candidates[-1]
        for n in filter(self._was_training_label, candidates):
            if network and (len(table.columns) == network.inputs + 1 or self._holds_classes(n)):
                return n
        if table.is_text(last) or first == last:
            return last
        if table.is_text(first) and table.is_like_classes(first):
            return first
        if table.rows < MIN_ROWS_TO_JUDGE:
            return first if self._holds_classes(first) and not table.is_integer(last) else last
        if network is None:
            is_last_constant = table.count_distinct(last) == 1
            if self._only_one_like_classes(first) or (is_last_constant and table.is_like_classes(first)):
                raise self._ambiguous_label(first, last)
        elif len(self.remaining) == network.inputs + 1:
            return self._best_predicted(network, candidates)
        return last

    def _best_predicted(self, network: Network, candidates: list[int]) -> int:
        """Run the network with each likely column as the label. Only a column of classes can displace the last."""
        table = self.table
        first, last = candidates[0], candidates[-1]
        class_columns = []
        if network.classes and not table.is_like_classes(last):
            class_columns = [
                n for n in candidates[:-1] if self._holds_classes(n) and table.count_distinct(n) > 1
            ]
        scores = {}
        for label in (last, first, *class_columns[:8]):
            inputs = [n for n in self.remaining if n != label]
            scores[label] = _prediction_score(table, network, inputs, label)
        best = max(scores, key=scores.__getitem__)
        if scores[best] > scores[last] + _CLEARLY_BETTER:
            if best in class_columns:
                return best
            raise self._ambiguous_label(best, last)
        if class_columns and not self._holds_classes(last):
            raise self._ambiguous_label(class_columns[0], last)
        return last

    def _ambiguous_label(self, rival: int, last: int) -> InputError:
        return InputError(
            f"the label may be {self.table.describe(rival)} or {self.table.describe(last)}; "
            f"give --label={rival + 1} or --label={last + 1}"
        )


def choose_roles(table: DataTable, options: TableOptions, network: Network | None) -> Roles:
    """By name if both the network and the table have names, and otherwise by position."""
    chooser = _RoleChooser(table, options, network)
    if network and network.features and table.has_header:
        return chooser.by_name(network.features)
    return chooser.by_position()
