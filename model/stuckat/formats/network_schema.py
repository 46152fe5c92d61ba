"""The keys of a network file and their types. Pydantic's core alone checks them: its models are slow to import."""

from typing import Any

from pydantic_core import CoreSchema, SchemaValidator, ValidationError, core_schema

from stuckat.errors import InputError, validation_problem

_INT, _FLOAT = core_schema.int_schema(strict=True), core_schema.float_schema(strict=True)
_TEXT, _BOOL = core_schema.str_schema(strict=True), core_schema.bool_schema(strict=True)
_or_null = core_schema.nullable_schema


def _list(item: CoreSchema) -> CoreSchema:
    return core_schema.list_schema(item, strict=True)


def _object(required: dict[str, CoreSchema], **optional: CoreSchema) -> CoreSchema:
    """An unknown key is refused: a misspelt "rounding" would silently change the results."""
    fields = {
        key: core_schema.typed_dict_field(schema, required=key in required)
        for key, schema in (required | optional).items()
    }
    return core_schema.typed_dict_schema(fields, extra_behavior="forbid", strict=True)


_LAYER = _object(
    {"weights": _list(_list(_FLOAT)), "bias": _list(_FLOAT), "activation": _TEXT},
    reads=_TEXT,
    weight_format=_or_null(_TEXT),
    bias_format=_or_null(_TEXT),
    output_format=_or_null(_TEXT),
    table=_or_null(_object({"frac": _INT, "values": _list(_FLOAT)})),
    scale=_or_null(
        _object({"multiplier": _list(_INT), "shift": _list(_INT)}, offset=_list(_INT), rounding=_TEXT)
    ),
    thresholds=_or_null(_object({"values": _list(_list(_INT))}, falling=_list(_BOOL))),
    accumulator_format=_or_null(_TEXT),
    weight_zeros=_or_null(_list(_FLOAT)),
)
_NETWORK = _object(
    {"stuckat": _INT, "decision": _TEXT, "layers": _list(_LAYER)},
    decision_is_guess=_BOOL,
    input_format=_or_null(_TEXT),
    rounding=_TEXT,
    overflow=_TEXT,
    input_rounding=_TEXT,
    input_overflow=_TEXT,
    product_rounding=_TEXT,
    decides_on=_TEXT,
    scaling=_or_null(_object({"offset": _list(_FLOAT), "scale": _list(_FLOAT)})),
    labels=_or_null(_list(core_schema.union_schema([_TEXT, _INT, _FLOAT]))),
    class_code=_TEXT,
    features=_or_null(_list(_TEXT)),
    label_column=_or_null(_TEXT),
    left_out=_list(_TEXT),
    redundancy=_object(
        {}, copies=_INT, vote=_BOOL, ecc=_BOOL, triplicate=_list(_INT), ecc_row=_BOOL, self_check=_BOOL
    ),
)


def validated(document: object) -> dict[str, Any]:
    """The parsed JSON of a network file, if each key is known and of its type."""
    try:
        return dict(SchemaValidator(_NETWORK).validate_python(document))
    except ValidationError as error:
        raise InputError(validation_problem(error)) from None
