"""`doctor` and `emulate`: trying a bench's devices, and serving virtual ones."""

import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from gaitbench.bench import api
from gaitbench.bench.cli.options import Bench, Force, Json, Overrides
from gaitbench.bench.cli.terminal import emit, progress_bar

app = typer.Typer()


@app.command()
def doctor(
    bench: Bench = "sim",
    overrides: Overrides = None,
    contract: Annotated[
        bool,
        typer.Option(
            "--contract",
            help="Also run the whole driver contract. It turns the polarizer, and leaves it at 0°.",
        ),
    ] = False,
    as_json: Json = False,
) -> None:
    """Try each device of the bench, and report every problem with its remedy.

    It turns a motorised polarizer by 10° and back. With the laser on, it also measures that the
    camera's pictures are fresh and its counts proportional to light. It lists the screens and
    serial ports that it finds, so run it first when writing a profile.

    Example:
        gaitbench doctor --bench lab.yaml
    """

    profile = api.load_profile(bench, overrides or ())
    with progress_bar() as progress:
        found = api.diagnose(profile, contract=contract, progress=progress)
    keys = ("ok", "simulated", "problems", "devices", "screens", "ports", "response_exponent")
    kind = api.InputError if found.bad_input else api.BenchError
    failure = None if found.ok else kind(found.problems[0])
    emit(as_json, {key: getattr(found, key) for key in keys}, *_describe(found), failure=failure)


def _describe(found: "api.devices.Diagnosis") -> Iterator[str]:
    for role, device in found.devices.items():
        verdict = "FAILED" if device.problems else "ok" if device.info else "not tried"
        identity = f": {device.info.model}, serial {device.info.serial}" if device.info else ""
        yield f"{role:<10} {verdict:<7} {device.driver}{identity}"
        if device.info and device.info.details:
            details = "; ".join(f"{name}: {value}" for name, value in device.info.details.items())
            yield textwrap.indent(textwrap.fill(details, 70), " " * 11)
    yield f"\nScreens: {', '.join(found.screens) or 'none found'}"
    yield f"Serial ports: {', '.join(found.ports) or 'none found'}\n"
    if found.ok:
        yield "Every device works, and the camera sends fresh pictures of the modulator's light."
        if (exponent := found.response_exponent) is None:
            yield "Its linearity could not be measured: no part of the picture is well lit."
        else:
            yield f"It is linear: twice the exposure time gives {2**exponent:.2f} times the counts."
    else:
        yield "To put right:"
        yield from (f"- {problem}" for problem in found.problems)
    if found.simulated:
        yield "This bench is simulated."


@app.command()
def emulate(
    out: Annotated[Path, typer.Option(metavar="FILE.yaml", help="Where to write its profile.")],
    stage: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="The stage: elliptec, k10cr1, kdc101, smc100, esp or manual."
        ),
    ] = "elliptec",
    stage_speedup: Annotated[
        float, typer.Option(min=1, max=1000, help="Turn this many times faster than a real stage.")
    ] = 1.0,
    bench: Annotated[
        str, typer.Option(metavar="PROFILE", help="The simulated bench to serve: a name or a file.")
    ] = "sim",
    overrides: Overrides = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Serve a simulated bench behind the real drivers, until it is stopped.

    Other commands then reach it through the profile that it writes, as they would reach hardware.
    It needs Linux.

    Example:
        gaitbench emulate --out virtual.yaml --stage kdc101
    """
    import yaml

    if sys.platform != "linux":
        raise api.InputError("The virtual bench needs Linux. Elsewhere, use --bench sim.")

    api.files.require_free(out, force=force)
    simulated = api.load_profile(bench, overrides or ())
    with api.devices.serve_bench(simulated, stage, stage_speedup=stage_speedup) as virtual:
        values = virtual.profile.model_dump(mode="json", exclude_unset=True)
        with api.files.writing(out, force=force) as scratch:
            heading = (
                "# A virtual bench. It works while the `gaitbench emulate` that wrote it runs.\n"
            )
            scratch.write_text(heading + yaml.safe_dump(values, sort_keys=False), encoding="utf-8")
        emit(
            as_json,
            {"profile": str(out), "simulated": True, "stage": stage},
            f"A simulated bench is ready. Stop it with Ctrl-C. In another terminal, try:\n"
            f'  gaitbench doctor --bench "{out}"',
        )
        sys.stdout.flush()
        try:
            virtual.serve_forever()
        except KeyboardInterrupt:  # The usual way to end, and the one object is printed.
            raise typer.Exit(130) from None
