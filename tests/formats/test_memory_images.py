"""Reading the words of one memory, as people write them."""

import pytest

import stuckat
from stuckat.formats.memory_images import read_image

WORD = stuckat.Format(8, 4)


def read(tmp_path, text, name="", format=WORD):
    (tmp_path / "a:b").write_bytes(text.encode())
    return read_image(f"{tmp_path / 'a:b'}{name}", format).tolist()


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("01\nfe\n10\n", ""),
        ("\ufeff// weights\r\n1 FE /* row\r\n 2 */ 1_0", ""),
        ("@0 01 fffe\n@2 0010", ""),
        ("00000001\n1111_1110\n00010000\n", ""),
        ("int v[1] = {3};\nconst int8_t w[3][1] = {{1}, {-2}, /* 5, */ {0x10},};", ":w"),
        ("float ww[1] = {2.0}; fixed w [] = {0.07f, -0.1, 1};", ":w"),
    ],
)
def test_each_spelling_gives_the_same_words(tmp_path, text, name):
    assert read(tmp_path, text, name) == [1, -2, 16]


def test_other_encodings(tmp_path):
    assert read(tmp_path, "fe 01", format=stuckat.Format.parse("u8/0")) == [254, 1]
    assert read(tmp_path, "1 0", format=stuckat.Format.parse("b1/0")) == [1, -1]


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("01 xx", "", "'xx' is no word"),
        ("1, -2", "", "is no word"),
        ("0102", "", "word 0 is 258"),
        ("f0" * 20, "", "is wider than"),
        ("01 @4 02", "", "skips or repeats"),
        ("int w[2];", ":w", "no values to an array w"),
        ("int w[2] = {1, 2 * 3};", ":w", "no plain number"),
        ("int w[2] = {1, 010};", ":w", "no plain number"),
        ("float w[1] = {9.5};", ":w", "does not hold"),
    ],
)
def test_a_wrong_image_is_refused(tmp_path, text, name, cause):
    with pytest.raises(stuckat.InputError, match=cause):
        read(tmp_path, text, name)
