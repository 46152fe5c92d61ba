"""This processor, as LLVM sees it: making object code for it, and loading that."""

from functools import cache
from typing import Any

FAILED = -(1 << 63)  # what a kernel returns if it raised


@cache
def _llvm() -> Any:
    from llvmlite import binding  # 30 ms, which only a command that runs a kernel should pay

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding


@cache
def identity() -> tuple[str, str, str]:
    """Its triple, name and features."""
    llvm = _llvm()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def has(feature: str) -> bool:
    return f"+{feature}" in identity()[2].split(",")


def _target() -> Any:
    triple, cpu, features = identity()
    return _llvm().Target.from_triple(triple).create_target_machine(cpu, features, opt=3, jit=True)


def emit(sources: list[str], entry: str) -> bytes:
    """Of modules of LLVM assembly, with only the function `entry` visible."""
    llvm = _llvm()
    module, *others = map(llvm.parse_assembly, sources)
    for other in others:
        module.link_in(other)
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != entry:
            value.linkage = "internal"
    # LLVM would end the process on loading a call into Numba's own library.
    needed = [
        f.name for f in module.functions if f.is_declaration and f.name.lower().startswith(("numba", "nrt"))
    ]
    assert not needed, f"{entry} needs {needed}"
    return bytes(_target().emit_object(module))


@cache
def _loader() -> Any:
    return _llvm().create_mcjit_compiler(_llvm().parse_assembly(""), _target())


def load(code: bytes, entry: str) -> int:
    """The address of `entry`."""
    _loader().add_object_file(_llvm().ObjectFileRef.from_data(code))
    _loader().finalize_object()
    return int(_loader().get_function_address(entry))
