"""Headless displays, and pictures of them."""

import contextlib
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

PATIENCE_SECONDS = 60
# The kiosk shell would show no window, as there is no seat. This one gives a first window the same place each time.
WESTON_SETTINGS = """
[shell]
panel-position=none
background-color=0xff404040
startup-animation=none
[input-method]
path=
"""


class Display(NamedTuple):
    environment: dict[str, str]
    """That of a program which is to use this display, and no other."""
    folder: Path

    def take_picture(self, picture: Path) -> None:
        if "DISPLAY" in self.environment:
            subprocess.run(["import", "-window", "root", f"PNG24:{picture}"], env=self.environment, check=True)
            return
        subprocess.run(["weston-screenshooter"], env=self.environment, cwd=self.folder, check=True)
        picture.write_bytes((taken := next(self.folder.glob("wayland-screenshot*.png"))).read_bytes())
        taken.unlink()


@contextlib.contextmanager
def running(command: list[str], environment: dict[str, str], log: Path) -> Iterator["subprocess.Popen[bytes]"]:
    """Keep a program running, and end it afterwards."""
    with log.open("ab") as output:
        process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(5)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def bare_environment(folder: Path) -> dict[str, str]:
    """With no display, and none of the user's settings."""
    kept = {name: value for name, value in os.environ.items() if "DISPLAY" not in name and not name.startswith("XDG_")}
    return kept | {"HOME": str(folder), "XDG_RUNTIME_DIR": str(folder), "LIBGL_ALWAYS_SOFTWARE": "1", "LANG": "C.UTF-8"}


def await_file(path: Path, log: Path) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (path.is_socket() or path.is_file() and path.read_text().endswith("\n")):
        if time.monotonic() > deadline:
            raise SystemExit(f"the display did not start:\n{log.read_text()}")
        time.sleep(0.05)


@contextlib.contextmanager
def weston(folder: Path, width: int, height: int, paints: bool = True, on: Display | None = None) -> Iterator[Display]:
    """A compositor with a bare desktop. Unless it `paints`, it only takes the windows' buffers.

    It has a seat only if it is `on` an X server.
    """
    (settings := folder / "weston.ini").write_text(WESTON_SETTINGS)
    command = ["weston", f"--backend={'x11' if on else 'headless'}-backend.so", "--socket=weston", f"--config={settings}"]
    command += [f"--width={width}", f"--height={height}", "--idle-time=0", *(["--use-pixman", "--debug"] * paints)]
    with running(command, on.environment if on else bare_environment(folder), log := folder / "weston.log"):
        await_file(folder / "weston", log)
        yield Display(bare_environment(folder) | {"WAYLAND_DISPLAY": "weston"}, folder)


@contextlib.contextmanager
def xvfb(folder: Path, width: int, height: int) -> Iterator[Display]:
    (number := folder / "display").unlink(missing_ok=True)
    script = f'exec Xvfb -displayfd 3 -noreset -screen 0 {width}x{height}x24 3>"$0"'
    with running(["sh", "-c", script, str(number)], environment := bare_environment(folder), log := folder / "xvfb.log"):
        await_file(number, log)
        yield Display(environment | {"DISPLAY": f":{number.read_text().strip()}"}, folder)
