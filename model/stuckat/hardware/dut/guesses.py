"""What a design's ports and memories are likely to be, by their names and sizes."""

import re
from collections.abc import Iterator
from dataclasses import replace
from math import prod

from stuckat.hardware.dut.elaboration import Declared, Elaborated, size_of
from stuckat.spec.design import Design
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.sites.catalog import REGISTERS

#: For each key of one bit, the direction of its port and the words that it usually has in its name.
_CONTROLS = {
    "clock": ("input", r"\w?(clk|clock)\w?|ck"),
    "reset": ("input", r"[ansh]{0,2}(rst|reset)[nb]?"),
    "input.valid": ("input", r"\w?(valid|vld)n?|\w?[xi]v|start|go|req|stb|strobe"),
    "input.ready": ("output", r"\w?(ready|rdy)n?|busy"),
    "input.last": ("input", r"\w?last|eop"),
    "output.valid": ("output", r"\w?(valid|vld)n?|\w?[yo]v|done|finished|stb|strobe"),
    "output.ready": ("input", r"\w?(ready|rdy)n?|stall"),
}
_DECISION = r"class|cls|decision|label|argmax|winner|pred\w*|idx|index|digit"
_DATA = {
    "input": r"xs?|t?data|din|inp|inputs?|features?|samples?|pixels?",
    "output": r"ys?|t?data|dout|outputs?|scores?|logits?|results?|accs?",
}
_LOADING = r"cfg|config|addr|wr|wdata|waddr|we|load|weights?|t?keep|t?strb|t?user"
_REGISTERS = {
    "weight": r"w|wt|wgt|w(mem|rom|ram)|weights?|kernel|coeff?s?",
    "bias": r"b|b(mem|rom|ram)|bias(es)?",
}


def _says(name: str, pattern: str) -> bool:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())
    return any(re.fullmatch(pattern, word) for word in words)


def is_bit(port: Declared) -> bool:
    return port.width == 1 and not port.unpacked


def is_enable(name: str) -> bool:
    return _says(name, "en|ena|enable|ce") and not _says(name, f"{_LOADING}|w|write|n|scan|test")


def _is_low(name: str) -> bool:
    return _says(name, r"n|ni|no|b|busy|stall|a?n(rst|reset)|\w*(rst|reset)[nb]|\w?(valid|vld|ready|rdy)n")


def guess_ports(found: Elaborated) -> dict[str, list[str]]:
    """The likeliest ports for each key, as it is written. More than one is a tie."""
    spare, guesses = {name: port for name, port in found.ports.items() if len(port.unpacked) < 2}, {}

    def take(key: str, names: list[str]) -> None:
        names = [name for name in names if not _says(name, _LOADING)] or names * key.endswith("data")
        is_level = key.endswith(("reset", "valid", "ready"))
        guesses[key] = ["!" * (is_level and _is_low(name)) + name for name in names]
        if len(names) == 1:
            del spare[names[0]]

    for key, (kind, pattern) in _CONTROLS.items():
        names = [n for n, port in spare.items() if port.kind == kind and is_bit(port) and _says(n, pattern)]
        take(key, [name for name in names if not _says(name, "busy")] or names)
    take("output.decision", [n for n, port in spare.items() if port.kind == "output" and _says(n, _DECISION)])
    for kind, pattern in _DATA.items():
        wide = [name for name, port in spare.items() if port.kind == kind and not is_bit(port)]
        named = [name for name in wide if _says(name, pattern)]
        take(f"{kind}.data", named or wide * (kind == "input" or not guesses["output.decision"]))
    return guesses


def _folded(signals: dict[str, Declared]) -> dict[str, Declared]:
    """Those of one generate loop become one array, whose first index belongs at the `[]` in its name."""
    loops: dict[str, dict[int, Declared]] = {}
    found = {}
    for name, signal in signals.items():
        if parts := re.fullmatch(r"([\w.]+)\[(\d+)\](\.[\w.]+)", name):
            loop = loops.setdefault(name := f"{parts[1]}[]{parts[3]}", {})
            loop[int(parts[2])] = signal
            signal = replace(signal, unpacked=((min(loop), max(loop)), *signal.unpacked))
        found[name] = signal
    return found


def _place(name: str, selects: str) -> str:
    first, _, rest = selects.partition("]")
    return name.replace("[]", f"{first}]") + rest if "[]" in name else name + selects


def memories(found: Elaborated) -> dict[str, Declared]:
    """Arrays, and vectors that are named like weights or biases, in the order of the numbers in their names."""
    kept = [
        name
        for name, signal in found.signals.items()
        if signal.kind == "variable"
        and name not in found.ports
        and (signal.unpacked or _says(name.rpartition(".")[2], "|".join(_REGISTERS.values())))
    ]
    is_numbered = all(re.search(r"\d", name) for name in kept)
    kept.sort(key=lambda name: list(map(int, re.findall(r"\d+", name))) * is_numbered)
    return _folded({name: found.signals[name] for name in kept})


def _from(start: int, index: str) -> str:
    return f"{start} + {index}" if start else index


def _selects(signal: Declared, axes: dict[str, int], bits: int, start: int, total: int) -> str | None:
    """The brackets for words along `axes`, if `signal` has just their size; or `total`, with them from `start`."""
    ranges, names, shape = signal.unpacked + signal.packed, [f"{{{a}}}" for a in axes], list(axes.values())
    flat = names[0] if len(shape) == 1 else f"{names[0]} * {shape[1]} + {names[1]}"
    *outer, word = map(size_of, ranges)
    lows, is_word = [min(declared) for declared in ranges], bits <= word <= 63
    if is_word and outer in ([prod(shape)], [total]):
        return f"[{_from(lows[0] + start * (outer != [prod(shape)]), flat)}]"
    for step in (1, -1):
        if is_word and outer == shape[::step]:
            return "".join(f"[{_from(low, name)}]" for low, name in zip(lows, names[::step], strict=False))
        if len(shape) == 2 and [*outer, word] == [shape[::step][0], shape[::step][1] * bits]:
            row, column = names[::step]
            return f"[{_from(lows[0], row)}][{_from(lows[1], column)} * {bits} +: {bits}]"
    if not outer and word == prod(shape) * bits:
        return f"[{_from(lows[0], f'({flat})')} * {bits} +: {bits}]"
    return None


def guess_registers(found: Elaborated, network: FixedNetwork) -> Iterator[tuple[str, str | None, list[str]]]:
    """Each key of `[registers]`, its likeliest place, and all the places of its size."""
    design, signals = Design(network), memories(found)
    for site in REGISTERS:
        shapes = {k: site.shape(design, k) for k in range(len(network.layers))}
        sizes, fitting = [prod(shape) for shape in shapes.values()], {}
        for k in (k for k in shapes if sizes[k]):
            axes = dict(zip(site.axes, shapes[k], strict=True))
            fitting[k] = {
                name: _place(name, selects)
                for name, signal in signals.items()
                if (selects := _selects(signal, axes, site.bits(design, k), sum(sizes[:k]), sum(sizes)))
            }
        named = {k: [name for name in fitting[k] if _says(name, _REGISTERS[site.name])] for k in fitting}
        for k, names in named.items():
            rivals = [other for other in named if named[other] == names]
            if len(names) == len(rivals):
                place = fitting[k][names[rivals.index(k)]]
            elif len(names) == 1 and len({fitting[other][names[0]] for other in rivals}) == len(rivals):
                place = fitting[k][names[0]]
            else:
                place = None
            yield f"layer{k}.{site.name}", place, list(fitting[k].values())
