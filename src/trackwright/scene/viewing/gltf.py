"""A scene as glTF 2.0: points, a line for each identity, and the ground's picture."""

import base64
import json
import struct
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from trackwright.core.arrays import Floats, Image
from trackwright.io.atomic import PathLike, atomic_path
from trackwright.scene.viewing.stage import Stage

_POINTS, _LINES, _TRIANGLES = 0, 1, 4
_FLOAT = 5126
_UNLIT = "KHR_materials_unlit"


class _Document:
    """Vertices are stored relative to `origin`, since 32-bit floats cannot hold map coordinates."""

    def __init__(self, origin: Floats) -> None:
        self.origin, self.data = origin, bytearray()
        self.parts: dict[str, list[Any]] = {}

    def add(self, kind: str, **entry: Any) -> int:
        self.parts.setdefault(kind, []).append(entry)
        return len(self.parts[kind]) - 1

    def store(self, data: bytes) -> int:
        view = self.add("bufferViews", buffer=0, byteOffset=len(self.data), byteLength=len(data))
        self.data += data + bytes(-len(data) % 4)
        return view

    def accessor(self, values: Floats) -> int:
        values = values.astype("<f4")
        shape = {"count": len(values), "type": f"VEC{values.shape[1]}", "componentType": _FLOAT}
        limits = {"min": values.min(0).tolist(), "max": values.max(0).tolist()}
        return self.add("accessors", bufferView=self.store(values.tobytes()), **shape, **limits)

    def draw(self, name: str, mode: int, points: Floats, material: dict[str, Any], **more: Floats) -> None:
        attributes = {key: self.accessor(values) for key, values in {"POSITION": points - self.origin, **more}.items()}
        paint = self.add("materials", extensions={_UNLIT: {}}, doubleSided=True, **material)
        mesh = self.add("meshes", primitives=[{"attributes": attributes, "mode": mode, "material": paint}])
        self.add("nodes", name=name, mesh=mesh)


def write_gltf(path: PathLike, stage: Stage, texture: Image | None = None) -> None:
    """One binary file for .glb, and otherwise JSON with the data inside. As glTF requires, its y is our z."""
    document = _Document(np.append(stage.bounds.mean(0).round(-3), 0))
    if stage.cloud:
        document.draw("cloud", _POINTS, stage.cloud.points, {}, COLOR_0=_linear(stage.cloud.colours))
    paths, steps = stage.paths, stage.steps
    identities, firsts = np.unique(paths.id, return_index=True)
    for identity, first, own in zip(
        identities, firsts, np.split(steps, np.searchsorted(steps, firsts[1:])), strict=False
    ):
        rows: Any = (own[:, None] + [0, 1]).ravel() if len(own) else [first, first]
        document.draw(f"track {identity}", _LINES, paths.position[rows], _plain(stage.colours[first]))
    for view in (view for view in stage.views if len(view.path)):
        mode, points = (_LINES, view.path.repeat(2, 0)[1:-1]) if len(view.path) > 1 else (_POINTS, view.path)
        document.draw(f"camera {view.name}", mode, points, _plain(np.full(3, 255)))
    if texture is not None:
        picture = document.store(cv2.imencode(".png", texture)[1].tobytes())
        index = document.add("textures", source=document.add("images", bufferView=picture, mimeType="image/png"))
        corners = np.array([[0, 0], [1, 0], [1, 1], [0, 0], [1, 1], [0, 1]])
        ground = np.column_stack([stage.bounds[corners, [0, 1]], np.full(6, -0.01)])
        material = {"pbrMetallicRoughness": {"baseColorTexture": {"index": index}}, "alphaMode": "MASK"}
        document.draw("ground", _TRIANGLES, ground, material, TEXCOORD_0=corners * [1, -1] + [0, 1])

    x, y, _ = document.origin.tolist()
    upright = {"rotation": [-(0.5**0.5), 0, 0, 0.5**0.5], "translation": [x, 0, -y]}
    root = document.add("nodes", name="scene", children=list(range(len(document.parts["nodes"]))), **upright)
    binary, data = Path(path).suffix.lower() == ".glb", bytes(document.data)
    inside = {} if binary else {"uri": "data:application/octet-stream;base64," + base64.b64encode(data).decode()}
    document.add("buffers", byteLength=len(data), **inside)
    head = {"asset": {"version": "2.0", "generator": "Trackwright"}, "extensionsUsed": [_UNLIT], "scene": 0}
    text = json.dumps({**head, "scenes": [{"nodes": [root]}], **document.parts}).encode()
    if binary:
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(data), b"BIN") + data
        text = struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks
    with atomic_path(path) as temporary:
        temporary.write_bytes(text)


def _plain(colour: Any) -> dict[str, Any]:
    return {"pbrMetallicRoughness": {"baseColorFactor": [*_linear(colour).tolist(), 1]}}


def _linear(colours: Any) -> Floats:
    """glTF's colours are not gamma-encoded."""
    return np.asarray((colours / 255) ** 2.2)
