"""The Vowel and NETtalk benchmarks, in their original formats. stuckat does not ship them."""

import json
import re
import string
from pathlib import Path

import numpy as np

from stuckat.errors import InputError
from stuckat.spec.networks.dataset import Dataset

VOWEL_FILES = ("vowel-context.data",)
NETTALK_FILES = ("nettalk.data", "nettalk.list", "phoneme_features.json")
SOURCES = {
    "Vowel": "vowel-context.data is in the UCI Machine Learning Repository's Connectionist Bench (Vowel Recognition)",
    "NETtalk": "nettalk.data and nettalk.list are in the UCI Machine Learning Repository's Connectionist Bench "
    "(Nettalk Corpus), for non-commercial research; phoneme_features.json is in umqadir/nettalk on GitHub",
}
_WINDOW_LETTERS = 7
#: A space pads the window. The 28th unit stands for punctuation, which single words never have.
_ALPHABET = string.ascii_lowercase + " ."
_NETTALK_OUTPUTS = 26


def find(folder: Path | None, names: tuple[str, ...]) -> list[Path] | None:
    """The files, each in `folder` or one folder below it; None unless all are there."""
    if folder is None:
        return None
    matches = [sorted(folder.glob(name)) + sorted(folder.glob(f"*/{name}")) for name in names]
    return [paths[0] for paths in matches] if all(matches) else None


def read_vowel(path: Path) -> Dataset:
    """Deterding's training speakers. A row is: split (0 train), speaker, sex, 10 features, class."""
    try:
        rows = np.loadtxt(path.read_text(encoding="utf-8-sig").replace(",", " ").splitlines(), ndmin=2)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    if rows.shape[1] != 14:
        raise InputError(f"{path}: Vowel has 14 columns, and this has {rows.shape[1]}")
    training = rows[rows[:, 0] == 0]
    return Dataset(training[:, 3:13], training[:, 13])


def _output_codes(path: Path) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
    """The outputs that are on, for each phoneme and each stress mark."""
    try:
        table = json.loads(path.read_bytes())
        index = table["_feature_indices"] | table["_stress_indices"]
        phonemes, stresses = (
            {symbol: [index[name] for name in entry["features"]] for symbol, entry in table[key].items()}
            for key in ("phonemes", "stress_encoding")
        )
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: not a table of phoneme features: {error!r}") from None
    return phonemes, stresses


def read_nettalk(dictionary: Path, common_words: Path, features: Path) -> Dataset:
    """Every fifth of the 1,000 common words: a pattern per letter, with 7 x 28 inputs and 21 + 5 outputs."""
    entries: dict[str, list[tuple[str, str]]] = {}  # a word's phoneme and stress at each letter
    for line in dictionary.read_text(encoding="latin-1").splitlines():
        match line.split():
            case [word, sounds, marks, _] if len(word) == len(sounds) == len(marks):
                entries.setdefault(word, list(zip(sounds, marks, strict=True)))
    listed = re.search(r"\(([A-Z\s]{2,})\)", common_words.read_text(encoding="latin-1"))
    if not listed:
        raise InputError(f"{common_words}: it has no list of words in brackets")
    phonemes, stresses = _output_codes(features)
    x, y = [], []
    for word in listed[1].lower().split()[::5]:
        if word not in entries:
            raise InputError(f"{dictionary}: it has no whole entry for {word!r}")
        padded = [_ALPHABET.index(letter) for letter in word.center(len(word) + _WINDOW_LETTERS - 1)]
        for n, (phoneme, stress) in enumerate(entries[word]):
            if phoneme not in phonemes or stress not in stresses:
                raise InputError(
                    f"{features}: it has no code for {phoneme!r} with stress {stress!r}, in {word!r}"
                )
            x.append(np.eye(len(_ALPHABET))[padded[n : n + _WINDOW_LETTERS]].reshape(-1))
            y.append(np.isin(np.arange(_NETTALK_OUTPUTS), phonemes[phoneme] + stresses[stress]))
    return Dataset(np.array(x), np.array(y))
