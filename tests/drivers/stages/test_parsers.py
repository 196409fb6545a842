"""Each reply parser, given known bytes, and arbitrary bytes in arbitrary pieces."""

from functools import partial
from itertools import accumulate

import pytest
from hypothesis import given, strategies as st
from pytest import approx

from gaitbench.drivers.stages import elliptec, newport_esp, newport_smc100, thorlabs_apt
from gaitbench.drivers.stages.serial_stage import StageReading

ESP_VERSION = b"ESP300 Version 3.08 09/09/02\r\n"
APT_INFO = bytes.fromhex("0600 5400 8150 c1fc9b01") + b"KDC101\0\0" + bytes(64) + b"\6\0" + bytes(6)
REPLIES = {
    "elliptec identity": (
        partial(elliptec.parse_identity, "0"),
        b"0IN0E1140000120201501016800023000\r\n",
        elliptec.ElliptecIdentity(14, "11400001", "15", 143_360),
    ),
    "elliptec status": (partial(elliptec.parse_status, "0"), b"0GS0D\r\n", 13),
    "elliptec position": (partial(elliptec.parse_pulses, "0"), b"0POFFFF7400\r\n", -35_840),
    "elliptec end": (partial(elliptec.parse_move_end, "0"), b"0GS09\r\n0GS02\r\n", 2),
    "apt identity": (
        thorlabs_apt.parse_identity,
        APT_INFO,
        thorlabs_apt.AptIdentity("KDC101", 27_000_001, 6),
    ),
    "apt stepper": (
        partial(thorlabs_apt.parse_reading, thorlabs_apt.K10CR1),
        bytes.fromhex("8104 0e00 8150 0100 00c05d00 00000000 10040080"),
        StageReading(approx(45), moving=True),
    ),
    "apt servo": (
        partial(thorlabs_apt.parse_reading, thorlabs_apt.PRM1Z8),
        bytes.fromhex("9104 0e00 8150 0100 70510100 00000000 00400080"),
        StageReading(approx(45, abs=1e-3), moving=False, homed=False, fault="a motion error"),
    ),
    "apt speeds": (
        lambda received: getattr(
            thorlabs_apt.parse_message(thorlabs_apt.SPEEDS, received), "max_velocity", None
        ),
        bytes.fromhex("1504 0e00 8150 0100 00000000 01000000 00010000"),
        256,
    ),
    **{
        f"smc100 {command}": (
            partial(newport_smc100.parse_value, 1, command),
            f"1{command}{value}\r\n".encode(),
            value,
        )
        for command, value in [("TP", "-1.5e-05"), ("TS", "00000A"), ("TE", "@"), ("ID", "PR50CC")]
    },
    "esp identity": (
        newport_esp.parse_identity,
        b"URS75BCC, SN1\r\n7\r\n-170\r\n170.0\r\n" + ESP_VERSION,
        newport_esp.EspIdentity("URS75BCC, SN1", 7, (-170, 170), ESP_VERSION.decode().strip()),
    ),
    "esp speed": (newport_esp.parse_speed, b"10\r\n" + ESP_VERSION, 10),
    "esp reading": (
        partial(newport_esp.parse_reading, 1),
        b"1\r\n0\r\n-12.5\r\n208, 451322, MOTOR / STAGE NOT CONNECTED\r\n",
        StageReading(-12.5, moving=True),
    ),
}
EACH_PARSER = pytest.mark.parametrize(("parse", "reply", "meaning"), REPLIES.values(), ids=REPLIES)


@EACH_PARSER
def test_a_reply_means_nothing_until_its_last_byte(parse, reply, meaning):
    assert [parse(reply[:end]) for end in range(len(reply))] == [None] * len(reply)
    assert parse(reply) == meaning


@EACH_PARSER
@given(pieces=st.lists(st.binary(max_size=30), max_size=8))
def test_noise_is_no_reply(parse, reply, meaning, pieces):
    assert all(parse(received) is None for received in accumulate(pieces))


@EACH_PARSER
@given(data=st.data())
def test_no_mixture_of_scraps_and_noise_raises(parse, reply, meaning, data):
    ends = st.integers(0, len(reply))
    scraps = st.builds(lambda start, end: reply[start:end], st.just(0) | ends, ends)
    pieces = data.draw(st.lists(scraps | st.binary(max_size=4), max_size=8))
    for received in accumulate(pieces):
        found = parse(received)
        assert found is None or type(found) is type(meaning) or isinstance(found, float)


@EACH_PARSER
@given(noise=st.binary(max_size=40))
def test_noise_before_a_reply_never_changes_its_meaning(parse, reply, meaning, noise):
    assert parse(noise + b"\r\n" + reply) in (None, meaning)


@pytest.mark.parametrize(
    ("parse", "received"),
    [
        (partial(elliptec.parse_pulses, "0"), b"1PO00004600\r\n"),
        (partial(elliptec.parse_pulses, "0"), b"0BO00004600\r\n"),
        (partial(elliptec.parse_pulses, "0"), b"0PO0004600\r\n"),
        (partial(newport_smc100.parse_value, 1, "TP"), b"11TP45\r\n"),
        (partial(newport_smc100.parse_value, 1, "TP"), b"1TP4?.00\r\n"),
        (partial(newport_smc100.parse_value, 1, "TP"), b"1TPnan\r\n"),
        (partial(newport_smc100.parse_value, 1, "TS"), b"1TS000099\r\n"),
        (partial(newport_esp.parse_reading, 1), b"1\r\n1\r\n0, 1, NO ERROR DETECTED\r\n"),
        (partial(newport_esp.parse_reading, 1), b"1\r\n1\r\n9\r\n1\r\n0, 1, NO ERROR DETECTED\r\n"),
    ],
)
def test_a_lookalike_is_no_reply(parse, received):
    assert parse(received) is None
