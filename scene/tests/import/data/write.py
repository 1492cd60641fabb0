"""Writes the test files that other libraries must make. Needs pyopenvdb, numpy and DracoPy."""

import gzip
import tempfile
from pathlib import Path

import DracoPy
import numpy as np
import pyopenvdb as vdb

HERE = Path(__file__).parent


def save(name: str, grids: list) -> None:
    with tempfile.NamedTemporaryFile(suffix=".vdb") as file:
        vdb.write(file.name, grids=grids)
        (HERE / f"{name}.vdb.gz").write_bytes(gzip.compress(Path(file.name).read_bytes(), mtime=0))


def block(name: str, value: float) -> vdb.FloatGrid:
    grid = vdb.FloatGrid()
    grid.name = name
    grid.fill((0, 0, 0), (1, 1, 1), value)
    return grid


def fire() -> list:
    """A sheared ramp with a tile, a mask that is skipped, a colour and a flame in half floats."""
    density = vdb.FloatGrid()
    density.name = "density"
    x, y, z = np.indices((8, 8, 9))
    density.copyFromArray(np.float32(1 + x + 10 * y + 100 * z), ijk=(0, 0, 0))
    density.fill((16, 0, 0), (23, 7, 7), 0.5)
    density.transform = vdb.createLinearTransform([[2, 0, 0, 0], [1, 3, 0, 0], [0, 0, 4, 0], [10, 20, 30, 1]])
    mask = vdb.BoolGrid()
    mask.name = "mask"
    colour = vdb.Vec3SGrid((1, 0.5, 0.25))
    colour.name, colour.transform = "Cd", density.transform
    colour.fill((1, 2, 3), (1, 2, 3), (0, 0.25, 1))
    flame = block("flame", 0.75)
    flame.saveFloatAsHalf = True
    return [mask, density, colour, flame]


def twins() -> list:
    """Three grids of one name: one with bad voxels, and one that shares another's tree."""
    bad = block("density", 1)
    for x, value in enumerate([float("nan"), float("inf"), -1]):
        bad.getAccessor().setValueOn((x - 3, 0, 0), value)
    second = block("density", 2)
    shared = second.copy()
    shared.transform = vdb.createLinearTransform(0.5)
    return [bad, second, shared]


empty = vdb.FloatGrid()
empty.name = "density"
velocity = vdb.Vec3SGrid()
velocity.name = "vel"
save("fire", fire())
save("twins", twins())
save("ball", [vdb.createLevelSetSphere(radius=3.0, voxelSize=0.25, halfWidth=2.0)])
save("empty", [empty])
save("velocity", [velocity])

corners = np.float32([[1, 0, 0], [-1, 0, 0], [0, 2, 0], [0, -2, 0], [0, 0, 3], [0, 0, -3]])
faces = np.uint32([[0, 2, 4], [2, 1, 4], [1, 3, 4], [3, 0, 4], [2, 0, 5], [1, 2, 5], [3, 1, 5], [0, 3, 5]])
(HERE / "octahedron.drc").write_bytes(DracoPy.encode(corners, faces, quantization_bits=20, compression_level=7))
