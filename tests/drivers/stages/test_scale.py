"""A wrong scale reads back as right, so each driver refuses a doubtful stage and shows its own."""

import pytest
from pydantic import ValidationError
from pytest import approx

from gaitbench.drivers.errors import DeviceError


@pytest.mark.parametrize(
    ("name", "stage", "scale"),
    [
        ("elliptec", "ELL14", "143360 pulses a turn"),
        ("k10cr1", "K10CR1", "136533.33 counts a degree, assumed"),
        ("kdc101", "PRM1Z8, as the profile says", "1919.64 counts a degree, assumed"),
        ("smc100", "PR50CC", "assumed to be in degrees"),
        ("esp", "URS75BCC", "in degrees, as it reports"),
    ],
)
def test_the_stage_and_its_scale_are_recorded(desk, stage, scale):
    details = desk.open().info.details
    assert stage in details["stage"]
    assert scale in details["scale"]
    assert details["port"] == desk.stage.port


def test_an_elliptecs_scale_is_the_one_it_reports(make_desk):
    desk = make_desk("elliptec", pulses=262_144, address="B")
    desk.open(address="b").rotate_to(90, timeout_s=5)
    assert desk.stage.angle_deg == approx(90, abs=0.03)


@pytest.mark.parametrize(
    ("name", "firmware", "keys", "message"),
    [
        ("elliptec", {"module_type": 20}, {}, "is an ELL20, not a rotation mount"),
        ("elliptec", {"pulses": 0}, {}, "known scale"),
        ("kdc101", {}, {"stage": None}, "set polarizer.stage"),
        ("kdc101", {}, {"stage": "CR1-Z7"}, "known only for a PRM1Z8"),
        ("kdc101", {"stage_id": 9}, {}, "reports a Z825 stage"),
        ("k10cr1", {}, {"stage": "PRM1Z8"}, "known only for a K10CR1"),
        ("smc100", {"stage": "LTA-HS"}, {}, "not known to be a rotation stage"),
        ("smc100", {}, {"stage": "URS50BCC"}, "drives a PR50CC"),
        ("esp", {"unit": 2}, {}, "millimetres, not in degrees"),
        ("esp", {}, {"axis": 2}, "ESP axis 2"),
    ],
)
def test_a_doubtful_stage_is_refused_before_it_moves(make_desk, name, firmware, keys, message):
    desk = make_desk(name, **firmware)
    with pytest.raises(DeviceError, match=message):
        desk.open(**keys)
    desk.sleep(5)
    assert desk.stage.angle_deg == 17


def test_an_unknown_apt_controller_is_refused(make_desk):
    desk = make_desk("k10cr1")
    desk.stage.firmware.model = "KST101"
    with pytest.raises(DeviceError, match="is a KST101, whose scale is unknown"):
        desk.open()


@pytest.mark.parametrize(
    ("name", "firmware", "stage"),
    [("kdc101", {}, "prm1/mz8"), ("kdc101", {}, "PRM1-Z8"), ("smc100", {"stage": "OWN1"}, "own1")],
)
def test_the_profile_can_vouch_for_a_stage(make_desk, name, firmware, stage):
    polarizer = make_desk(name, **firmware).open(stage=stage)
    assert polarizer.rotate_to(10, timeout_s=60) == approx(10, abs=0.01)


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("elliptec", {"address": "10"}),
        ("smc100", {"address": 32}),
        ("esp", {"axis": 4}),
        ("k10cr1", {"turn_time": "1 s"}),
        ("k10cr1", {"home_timeout": 30}),
    ],
)
def test_a_bad_key_is_named(desk, keys):
    with pytest.raises(ValidationError, match=next(iter(keys))):
        desk.open(**keys)


def test_a_k10cr2_is_driven_as_a_k10cr1_though_its_status_is_twice_as_long(make_desk):
    desk = make_desk("k10cr1")
    usual = desk.stage.firmware._status
    desk.stage.firmware.model = "K10CR2"
    desk.stage.firmware._status = lambda number: [
        message[:2] + b"\x1c\x00" + message[4:] + bytes(14) for message in usual(number)
    ]
    stage = desk.open()
    stage.rotate_to(45, timeout_s=60)
    assert desk.stage.angle_deg == approx(45, abs=0.01)
    assert stage.info.details["stage"] == "K10CR2, as it reports"
