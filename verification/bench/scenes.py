"""The scenes of frames.c and shapes.c, and one run of them."""

import subprocess
import sys
from typing import NamedTuple

from drivers import Driver

IMAGES = {
    "chunks": "aaf33204",
    "materials": "eb3242f1",
    "widgets": "406b4468",
    "sprites": "eddf6843",
    "stream": "67422ced",
    "picking": "e6baa331",
    "immediate": "64e356b6",
    "lists": "64e356b6",
    "arrays": "ed06af86",
    "ranges": "821a6d87",
    "maps": "e0fee28c",
    "appends": "e0fee28c",
    "ring": "426a7afe",
    "passes": "456c9447",
    "video": "0d2dbc73",
    "recorder": "c6e6f595",
    "queries": "0bf43712",
    "indirect": "2b70e7ad",
    "errors": "aaf33204",
    "engine": "aaf33204",
    "compiling": "80d92070",
    "repeats": "bcbe97f5",
}
WAITING = {"picking", "recorder"}
"""The scenes whose own thread waits for the GPU's results."""


class Figures(NamedTuple):
    fps: float
    submit_us: float
    p99_us: float


def measure(driver: Driver, command: list[str]) -> dict[str, Figures]:
    result = subprocess.run([*driver.prefix, *command], capture_output=True, text=True, timeout=600)
    renderer, *lines = result.stdout.splitlines() or [""]
    if result.returncode or driver.renderer not in renderer:
        sys.exit(f"{driver.name} did not run:\n{result.stdout}{result.stderr}")
    figures = {}
    for scene, fps, submit, p99, image in (line.split() for line in lines if not line.startswith("#")):
        if image != IMAGES[scene]:
            sys.exit(f"{driver.name} drew {scene} as {image}, not {IMAGES[scene]}")
        figures[scene] = Figures(float(fps), float(submit), float(p99))
    return figures
