"""The memory that frames.c takes, and the frame rates of apitrace's recordings."""

import re
import subprocess
import time
from pathlib import Path

from drivers import Driver

REPLAYER = {"egl": "eglretrace", "glx": "glretrace"}
UNPACED = {"vblank_mode": "0", "__GL_SYNC_TO_VBLANK": "0"}
"""Under Xvfb, only mgpipe would keep the swap interval that a recording asks for."""


def rings(process: Path) -> set[str]:
    """The inodes of the mgpipe rings that a process maps."""
    try:
        return set(re.findall(r"(\d+) +/memfd:mgpipe-link", (process / "maps").read_text()))
    except OSError:
        return set()


def proportional_kib(process: Path) -> int:
    """The memory of a process and its descendants, with each shared page counted once."""
    own = re.findall(r"^Pss: +(\d+)", (process / "smaps_rollup").read_text(), re.MULTILINE)
    children = [child for path in process.glob("task/*/children") for child in path.read_text().split()]
    return int(own[0]) + sum(proportional_kib(Path("/proc", child)) for child in children)


def memory_mib(frames: str, driver: Driver) -> float:
    with subprocess.Popen([*driver.prefix, frames, "--seconds", "2", "chunks"], stdout=subprocess.DEVNULL) as process:
        time.sleep(1.8)
        program = Path(f"/proc/{process.pid}")
        # A spawned server is not the program's child.
        shared = rings(program)
        servers = {other for other in Path("/proc").glob("[0-9]*") if rings(other) & shared}
        return sum(map(proportional_kib, servers | {program})) / 1024


def trace_fps(command: list[str], driver: Driver) -> float:
    text = subprocess.run([*driver.prefix, *command], capture_output=True, text=True, check=True).stdout
    return float(re.findall(r"average of ([\d.]+) fps", text)[0])


def replays(traces: Path) -> dict[str, list[str]]:
    """The command that replays each recording of the list, by its name."""
    rows = (line.split("\t") for line in traces.read_text().splitlines())
    return {name: [REPLAYER[api], "-b", str(traces.with_name(f"{name}.trace"))] for name, api, *_ in rows}
