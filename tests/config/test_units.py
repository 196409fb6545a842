import pytest
from hypothesis import given, strategies as st
from pydantic import TypeAdapter, ValidationError

from gaitbench.config.units import Degrees, Metres, Seconds, Watts

LENGTH, TIME, ANGLE, POWER = map(TypeAdapter, (Metres, Seconds, Degrees, Watts))


@pytest.mark.parametrize(
    ("kind", "written", "value"),
    [
        (LENGTH, "632.8 nm", 632.8e-9),
        (LENGTH, "632.8nm", 632.8e-9),
        (LENGTH, "632,8 nm", 632.8e-9),
        (LENGTH, "0,500 m", 0.5),
        (LENGTH, "500 MM", 0.5),
        (LENGTH, "500 Mm", 0.5),
        (LENGTH, "50 centimetres", 0.5),
        (LENGTH, "32 \N{MICRO SIGN}m", 32e-6),
        (LENGTH, "32\N{NARROW NO-BREAK SPACE}\N{GREEK SMALL LETTER MU}m", 32e-6),
        (LENGTH, "32 microns", 32e-6),
        (LENGTH, "3.2E-5 m", 32e-6),
        (LENGTH, "2 in", 0.0508),
        (TIME, "50 MS", 0.05),
        (TIME, "8 h", 28800),
        (TIME, ".5 min", 30),
        (ANGLE, "45°", 45),
        (ANGLE, "\N{MINUS SIGN}22,5 º", -22.5),
        (ANGLE, "1 rad", 57.29577951),
        (POWER, "1.5 mW", 1.5e-3),
        (POWER, "20 uw", 20e-6),
    ],
)
def test_quantity_as_people_type_it(kind, written, value):
    assert kind.validate_python(written) == pytest.approx(value, rel=1e-9)


@pytest.mark.parametrize(
    ("kind", "written", "cause"),
    [
        (LENGTH, 632.8, "needs a unit"),
        (LENGTH, "632,8", "needs a unit"),
        (LENGTH, "50 ms", "unit of length"),
        (LENGTH, "5 bananas", "unit of length"),
        (LENGTH, "5 nan", "unit of length"),
        (LENGTH, "1,064 nm", "write 1064 or 1.064"),
        (LENGTH, "1.064,5 nm", "one number"),
        (LENGTH, "1 064 nm", "one number"),
        (LENGTH, "9**9**9**9 m", "one number"),
        (LENGTH, "5 m**99999999999", "one number"),
        (LENGTH, "5² m", "one number"),
        (LENGTH, "nm", "one number"),
        (LENGTH, "1e999 m", "too large"),
        (ANGLE, "45 percent", "unit of angle"),
        (TIME, "20 celsius", "unit of time"),
    ],
)
def test_refusal_names_its_cause(kind, written, cause):
    with pytest.raises(ValidationError, match=cause):
        kind.validate_python(written)


@given(st.from_regex(r"[-0-9.,e ]{1,8}[a-zµ_°]{0,6}", fullmatch=True) | st.text(max_size=12))
def test_any_text_is_refused_or_survives_being_written_back(text):
    try:
        value = LENGTH.validate_python(text)
    except ValidationError:
        return
    assert LENGTH.validate_python(LENGTH.dump_python(value)) == value
