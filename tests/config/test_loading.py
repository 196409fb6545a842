import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from gaitbench.config.errors import ProfileError
from gaitbench.config.home import home
from gaitbench.config.loading import load_profile, shipped_profiles, with_overrides
from gaitbench.config.profile import KnownOptics, Profile
from gaitbench.drivers.lookup import choose_driver, choose_drivers

SAMPLE = Path(__file__).parents[1] / "formats" / "profile-v1.yaml"
TEXT = SAMPLE.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    file = tmp_path_factory.mktemp("profiles") / "lab.yaml"

    def load(content, *overrides):
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_profile(file, overrides)

    return load


def test_version_1_opens():
    profile = load_profile(SAMPLE)
    assert profile.known_optics == KnownOptics(632.8e-9, 0.5, 32e-6, 3.75e-6)
    assert profile.slm.settling_s == 0.05
    assert choose_driver(profile, "polarizer").options.angle_deg == 45


@pytest.mark.parametrize("name", shipped_profiles())
def test_shipped_profile_suits_its_drivers_and_survives_json(name):
    profile = load_profile(name)
    stored = Profile.model_validate(json.loads(json.dumps(profile.model_dump(mode="json"))))
    assert stored == profile
    assert len(choose_drivers(stored)) == (2 if "lcos" in name else 3)


SAVED_AS = {
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "windows": TEXT.replace("\n", "\r\n").encode("cp1252"),
    "tabs": TEXT.replace("  ", "\t").replace(": ", ":\t"),
    "no-break spaces": TEXT.replace(" ", "\N{NO-BREAK SPACE}"),
    "decimal commas": TEXT.replace(".", ","),
    "capitals": TEXT.replace("µ", "u").upper(),
    "quoted numbers": TEXT.replace("version: 1", 'version: "1"'),
    "spaced keys": TEXT.replace("focal_length", "Focal Length"),
    "comments and gaps": "# Lab 2 — Óptica\n---\n" + TEXT.replace("\n", "  # note\n\n"),
    "alias": TEXT.replace("driver: sim", "driver: &d sim", 1).replace("driver: sim", "driver: *d"),
    "empty section": TEXT + "sim:\n  # seed: 3\n",
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_profile_as_people_save_it(load, content):
    assert load(content) == load_profile(SAMPLE)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("500 mm", "500", "line 4: optics.focal_length is '500', which needs a unit"),
        ("500 mm", "500 ms", "line 4: optics.focal_length .* unit of length"),
        ("32 µm", "32 mm", "line 7: slm.pitch .* between"),
        ("632.8 nm", "1.064 nm", "line 3: optics.wavelength .* between"),
        ("focal_length", "focal_lenght", "line 4: optics.focal_lenght .* nearest is focal_length"),
        ("  wavelength: 632.8 nm\n", "", "line 2: optics.wavelength is missing"),
        ("  settling: 50 ms", "  Pitch: 36 um", "line 8: slm.pitch is given twice .*line 7"),
        ("settling: 50 ms", "settling 50 ms", "line 8: this is not valid YAML"),
        ("version: 1", "version: 2", "line 1: version is 2, .* Upgrade"),
        ("version: 1", "sim: 3", "line 1: sim is a section"),
        ("45°", "45", "line 11: polarizer.angle .* needs a unit"),
        ("angle: 45°", "port: COM3", "line 11: polarizer.port is not a known key"),
        ("settling:", "setling:", "line 8: slm.setling .* nearest is settling"),
        ("fixed", "fixt", "line 10: polarizer.driver .* not installed.*elliptec"),
        ("fixed", "basler", "line 10: polarizer.driver .* drives no polarizer"),
    ],
)
def test_mistake_is_named_with_its_key_and_line(load, old, new, message):
    with pytest.raises(ProfileError, match=f"lab.yaml, {message}"):
        choose_drivers(load(TEXT.replace(old, new)))


def test_every_mistake_is_reported_at_once(load):
    with pytest.raises(ProfileError, match=r"line 3.*\n.*line 4"):
        load(TEXT.replace(" nm", "").replace(" mm", ""))


@pytest.mark.parametrize("serial", ["0123", "21734567", "1e5", "1_000", "1.50", "12:30", "no"])
def test_serial_number_is_kept_as_written(load, serial):
    profile = load(TEXT + f"  serial: {serial}\n", "camera.driver=basler")
    assert choose_driver(profile, "camera").options.serial == serial


def test_plain_number_may_have_a_decimal_comma(load):
    assert load(TEXT, "sim.laser.jitter=0,005").sim.laser.jitter == 0.005


def test_overrides_set_add_and_remove_keys(load):
    profile = load(TEXT, "Optics.Focal-Length = 0,3 m", "sim.seed=7", "slm.settling=")
    assert profile.optics.focal_length_m == 0.3
    assert profile.sim.seed == 7
    assert profile.slm.settling_s is None


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("sim.seed", "KEY=VALUE"),
        ("sim..seed=1", "KEY=VALUE"),
        ("sim.sed=1", "sim.sed .* nearest is seed"),
        ("simm.seed=1", "simm .* nearest is sim"),
        ("sim.sed=", "no such key"),
        ("slm.pitch=3", "needs a unit"),
        ("slm.pitch.x=3", "slm.pitch has no keys"),
        ("polarizer.angle=3 s", "unit of angle"),
        ("sim.camera.full_well_e=10,000", "no thousands separator"),
        ("sim.seed=[", "not valid YAML"),
    ],
)
def test_bad_override_is_named(load, override, message):
    with pytest.raises(ProfileError, match=message) as refusal:
        choose_drivers(load(TEXT, override))
    assert str(refusal.value).startswith(f"--set {override}:")


LAUGHS = "a0: &a0 [x, x]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 20)}]\n" for i in range(30)
)
UNUSABLE = {
    "huge": ("#" * 100_000, "too large"),
    "deep": ("[" * 50_000, "nested more than"),
    "aliases": (LAUGHS, "counting aliases"),
    "own alias": ("a: &a [*a]", "nested more than"),
    "empty": ("", "not a bench profile"),
    "table": ("path,subject\na,b\n", "not a bench profile"),
    "truncated": (TEXT[:70], "is missing"),
    "picture": (b"\x89PNG\r\n\x1a\n\x00\x00\x00\x81\x8d", "lab.yaml"),
    "two documents": (TEXT + "---\n" + TEXT, "not valid YAML"),
}


@pytest.mark.parametrize(("content", "message"), UNUSABLE.values(), ids=UNUSABLE)
def test_unusable_file_is_refused(load, content, message):
    with pytest.raises(ProfileError, match=message):
        load(content)


def test_tags_run_nothing(load, tmp_path):
    with pytest.raises(ProfileError):
        load(TEXT + f"sim: !!python/object/apply:os.mkdir ['{tmp_path / 'made'}']")
    assert not (tmp_path / "made").exists()


def test_unknown_name_lists_the_shipped_profiles():
    with pytest.raises(ProfileError, match=r"neither a file nor .*hardware"):
        load_profile("simm")


@given(st.integers(0, len(TEXT)), st.text("[]{}&*!|>'\"%@`#:,-? \n\t\\Ua1\0", max_size=8))
def test_damaged_profile_is_refused_or_valid(load, position, damage):
    with suppress(ProfileError):
        profile = load(TEXT[:position] + damage + TEXT[position:])
        assert Profile.model_validate(profile.model_dump(mode="json")) == profile


def test_home_follows_the_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("GAITBENCH_HOME", str(tmp_path))
    assert home() == tmp_path
    monkeypatch.delenv("GAITBENCH_HOME")
    assert home().name == "gaitbench"


@pytest.mark.parametrize("bench", ["sim-lab", "hardware"])
def test_more_overrides_give_the_profile_that_loading_with_them_would(bench):
    first, more = ["slm.settling=40 ms"], ["measurement.h=15 um", "sim.seed=4"]
    profile = with_overrides(load_profile(bench, first), more)
    assert profile == load_profile(bench, first + more)
    assert profile.origins.overridden == {
        ("slm", "settling"),
        ("measurement", "h"),
        ("sim", "seed"),
    }


def test_one_override_needs_no_list():
    assert load_profile("sim", "sim.seed=7").sim.seed == 7
