"""The drivers that the benchmarks compare, and how their figures are shown."""

import shutil
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

BACKENDS = ["gles", "vulkan"]
SOFTWARE = ["env", "LIBGL_ALWAYS_SOFTWARE=1"]


class Driver(NamedTuple):
    name: str
    prefix: list[str]
    renderer: str
    """A word that GL_RENDERER must hold, so that a peer that fails to load is not replaced unnoticed."""


def spawned(mgpipe: Path) -> list[Driver]:
    """Each back end, in the default topology."""
    return [Driver(f"{it}, spawn", [str(mgpipe.resolve()), "run", "--backend", it, "--"], "mgpipe") for it in BACKENDS]


def peers() -> list[Driver]:
    if shutil.which("nvidia-smi"):
        return [
            Driver("NVIDIA", [], "NVIDIA"),
            Driver("NVIDIA threaded", ["env", "__GL_THREADED_OPTIMIZATIONS=1"], "NVIDIA"),
        ]
    return [
        Driver("llvmpipe", SOFTWARE, "llvmpipe"),
        Driver("zink", [*SOFTWARE, "MESA_LOADER_DRIVER_OVERRIDE=zink", "GALLIUM_DRIVER=zink"], "zink"),
        Driver("virgl", [*SOFTWARE, "GALLIUM_DRIVER=virpipe"], "virgl"),
    ]


def in_turn(drivers: list[Driver], run: int) -> list[Driver]:
    """The order for one run. No driver is always first, or always after the same one."""
    turned = drivers[run % len(drivers) :] + drivers[: run % len(drivers)]
    return turned[::-1] if run % 2 else turned


def summary(ratios: dict[str, float], worst: Callable[..., str] = min) -> str:
    scene = worst(ratios, key=ratios.get)
    return f"{statistics.geometric_mean(ratios.values()):.2f}x ({scene} {ratios[scene]:.2f}x)"


def print_table(head: list[str], rows: list[list[str]]) -> None:
    print()
    for row in [head, ["---"] * len(head), *rows]:
        print("| " + " | ".join(row) + " |")


def chart(title: str, groups: dict[str, dict[str, float]]) -> str:
    """An SVG of horizontal bars. Each group has its own scale."""
    colours = ["#0072b2", "#56b4e9", "#777777", "#aaaaaa", "#cccccc"]
    parts, y = [f'<text x="10" y="20" font-weight="bold">{title}</text>'], 36
    for group, bars in groups.items():
        parts.append(f'<text x="10" y="{y + 11}" font-weight="bold">{group}</text>')
        for colour, (name, value) in zip(colours, bars.items()):
            width = 360 * value / max(bars.values())
            parts.append(f'<text x="215" y="{y + 11}" text-anchor="end">{name}</text>')
            parts.append(f'<rect x="220" y="{y}" width="{width:.0f}" height="13" fill="{colour}"/>')
            parts.append(f'<text x="{225 + width:.0f}" y="{y + 11}">{value:.0f}</text>')
            y += 15
        y += 10
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="640" height="{y}" font-family="sans-serif" font-size="12">'
    return "\n".join([head, f'<rect width="640" height="{y}" fill="white"/>', *parts, "</svg>\n"])
