"""Every speed ratio, each measured side by side in this one run. Run it on an idle machine."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path


def median_seconds(*command):
    def seconds():
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    return statistics.median(seconds() for _ in range(9))


def main():
    help_s = median_seconds(Path(sys.executable).with_name("gaitbench"), "--help")
    python_s = median_seconds(sys.executable, "-c", "pass")
    print(f"gaitbench --help: {help_s:.2f} s; Python alone starts in {python_s:.2f} s")
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    failed = []
    for script in sorted(Path(__file__).parent.glob("speed_*.py")):
        print(f"\n== {script.stem.removeprefix('speed_')}", flush=True)
        if subprocess.run([sys.executable, script], env=one_thread).returncode:
            failed.append(script.name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
