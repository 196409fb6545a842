"""`doctor` and `emulate`: trying a bench's devices, and serving virtual ones."""

import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gaitbench.bench.cli.options import Bench, Force, Json, Overrides

if TYPE_CHECKING:
    from gaitbench.drivers.doctor import Diagnosis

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
    """Open and exercise each device, and report every problem with its remedy."""
    from gaitbench.bench.cli.terminal import emit, progress_bar
    from gaitbench.config.loading import load_profile
    from gaitbench.drivers.doctor import diagnose

    profile = load_profile(bench, overrides or ())
    with progress_bar() as progress:
        found = diagnose(profile, contract=contract, progress=progress)
    keys = ("ok", "simulated", "problems", "devices", "screens", "ports")
    emit(as_json, {key: getattr(found, key) for key in keys}, *_describe(found))
    if not found.ok:
        raise typer.Exit(2 if found.bad_keys else 1)


def _describe(found: "Diagnosis") -> Iterator[str]:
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
        yield "Every device works, and the camera sees the LCD."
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
        typer.Option(metavar="NAME", help="The stage: elliptec, k10cr1, kdc101, smc100 or esp."),
    ] = "elliptec",
    stage_speedup: Annotated[
        float, typer.Option(min=1, max=1000, help="Turn this many times faster than a real stage.")
    ] = 1.0,
    bench: Bench = "sim",
    overrides: Overrides = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Serve a simulated bench behind the real drivers' interfaces, until stopped (Linux)."""
    import yaml

    from gaitbench.bench.cli.terminal import emit
    from gaitbench.bench.runs.output import require_free, writing
    from gaitbench.config.loading import load_profile
    from gaitbench.drivers.errors import BenchError

    if sys.platform != "linux":
        raise BenchError("The virtual bench needs Linux. Elsewhere, use --bench sim.")
    from gaitbench.sim.emulators.serving import serve_bench

    require_free(out, force=force)
    simulated = load_profile(bench, overrides or ())
    with serve_bench(simulated, stage, stage_speedup=stage_speedup) as virtual:
        values = virtual.profile.model_dump(mode="json", exclude_unset=True)
        with writing(out, force=force) as scratch:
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
        virtual.serve_forever()
