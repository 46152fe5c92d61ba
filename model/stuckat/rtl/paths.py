"""The hierarchical names, below stuckat_mlp, of the instances that a bench upsets."""

CHECKER = "g_self_check.checker_core"
ALARM = "g_self_check.comparison"
#: Under self-check, the numbers of the two output paths and of the two hidden activations.
DESIGN_SIDE, CHECKER_SIDE = 0, 1


def core(copy: int) -> str:
    return f"g_copy[{copy}].core"


def hidden_activation(copy: int) -> str:
    return f"g_hidden[{copy}].activation"


def output_path(n: int) -> str:
    return f"g_output[{n}].path"


def last_activation(n: int) -> str:
    return f"{output_path(n)}.activation"


def control(n: int) -> str:
    return f"{output_path(n)}.control"
