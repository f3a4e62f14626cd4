"""The scene from above: a plot of the paths, and a heat map of where time was spent."""

import cv2
import numpy as np

from trackwright.core.arrays import Floats, Image
from trackwright.scene.viewing.stage import Stage

_SIDE = 1000
_LEFT, _TOP, _RIGHT, _BOTTOM = 80, 50, 100, 60
_PAPER, _GRID, _INK = (40, 34, 32), (150, 140, 135), (235, 232, 230)
_BLUR_PIXELS = 10
_FRACTION_BITS = 4


class _Sheet:
    """The ground within `stage.bounds`, dimmed, with one scale for x and y."""

    def __init__(self, stage: Stage, texture: Image | None) -> None:
        self.low, self.high = stage.bounds
        self.scale = _SIDE / (self.high - self.low).max()
        self.size = np.ceil((self.high - self.low) * self.scale).astype(int).tolist()
        self.image = np.full((*self.size[::-1], 3), _PAPER, np.uint8)
        if texture is not None:
            ground = cv2.resize(texture, self.size, interpolation=cv2.INTER_AREA)
            self.image = (self.image + (ground[..., :3] - self.image.astype(float)) * ground[..., 3:] / 560).astype(
                np.uint8
            )
        if stage.cloud:
            pixels, inside = self.cells(stage.cloud.points)
            for shift in np.ndindex(2, 2):
                self.image[tuple((pixels - shift).clip(0).T[::-1])] = 70 + 0.6 * stage.cloud.colours[inside, ::-1]
        lines = self.image.copy()
        for axis in range(2):
            for _, at in self.ticks(axis):
                lines[(slice(None), at) if axis == 0 else at] = _GRID
        self.image = np.asarray(cv2.addWeighted(self.image, 0.75, lines, 0.25, 0))

    def pixels(self, points: Floats) -> Floats:
        return np.asarray((points[:, :2] - [self.low[0], self.high[1]]) * [self.scale, -self.scale]).clip(-1e5, 1e5)

    def cells(self, points: Floats) -> tuple[np.ndarray, np.ndarray]:
        """The whole pixels of the points that are on the sheet, and which points those are."""
        pixels = np.floor(self.pixels(points)).astype(int)
        inside = ((pixels >= 0) & (pixels < self.size)).all(1)
        return pixels[inside], inside

    def ticks(self, axis: int) -> list[tuple[float, int]]:
        """Round numbers of metres, and their pixels."""
        least = _SIDE / self.scale / 12
        step = next(step for step in 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10]) if step >= least)
        values = np.arange(np.ceil(self.low[axis] / step), self.high[axis] / step) * step + 0.0
        pixels = self.pixels(np.column_stack([values, values]))[:, axis].astype(int).clip(0, self.size[axis] - 1)
        return list(zip(values.tolist(), pixels.tolist(), strict=True))

    def line(self, points: Floats, colour: list[int] | tuple[int, ...], width: int) -> None:
        fixed = np.rint(self.pixels(points) * 2**_FRACTION_BITS).astype(np.int32)
        cv2.polylines(
            self.image, [fixed.repeat(1 + (len(fixed) == 1), 0)], False, colour, width, cv2.LINE_AA, _FRACTION_BITS
        )

    def framed(self, title: str) -> Image:
        spare = max(0, 400 - self.size[0])
        page: Image = np.asarray(
            cv2.copyMakeBorder(self.image, _TOP, _BOTTOM, _LEFT, _RIGHT + spare, cv2.BORDER_CONSTANT, value=_PAPER)
        )
        cv2.rectangle(page, (_LEFT - 1, _TOP - 1), (_LEFT + self.size[0], _TOP + self.size[1]), _GRID)
        for value, at in self.ticks(0):
            _write(page, f"{value:.10g}", _LEFT + at, _TOP + self.size[1] + 16, 0.5)
        for value, at in self.ticks(1):
            _write(page, f"{value:.10g}", _LEFT - 8, _TOP + at, 1)
        _write(page, "x (m)", _LEFT + self.size[0] // 2, _TOP + self.size[1] + 40, 0.5)
        _write(page, "y (m)", _LEFT - 8, _TOP - 22, 1)
        _write(page, title, _LEFT + 16, _TOP - 22, 0)
        return page


def plot(stage: Stage, texture: Image | None = None) -> Image:
    """Each path in its identity's colour, with a dot where it ends, and the cameras in white."""
    sheet, paths = _Sheet(stage, texture), stage.paths
    ends = np.setdiff1d(np.arange(len(paths)), stage.steps, assume_unique=True).tolist()
    for first, last in zip([0, *np.add(ends, 1)], ends, strict=False):
        sheet.line(paths.position[first : last + 1], stage.colours[last, ::-1].tolist(), 2)
    lasts = np.flatnonzero(np.diff(paths.id, append=paths.id[-1:] + 1))
    for last in lasts.tolist():
        colour = stage.colours[last, ::-1].tolist()
        sheet.line(paths.position[last : last + 1], colour, 7)
        if len(lasts) <= 60:
            x, y = sheet.pixels(paths.position[last : last + 1])[0].astype(int)
            _write(sheet.image, str(paths.id[last]), x + 7, y - 7, 0, colour)
    for view in (view for view in stage.views if len(view.path)):
        sheet.line(view.path, _INK, 3)
        sheet.line(view.path[-1:], _INK, 11)
    return sheet.framed("Paths, each ending in a dot")


def heat_map(stage: Stage, texture: Image | None = None) -> Image:
    """The time that objects spent on each square metre, in frames if the rate is not known."""
    sheet, paths, steps = _Sheet(stage, texture), stage.paths, stage.steps
    pixels, inside = sheet.cells((paths.position[steps] + paths.position[steps + 1]) / 2)
    spent = np.diff(paths.time if stage.is_timed else paths.frame)[steps][inside]
    heat = np.bincount(pixels @ [1, sheet.size[0]], spent, sheet.size[0] * sheet.size[1]).reshape(sheet.size[::-1])
    heat = cv2.GaussianBlur(heat.astype(np.float32), (0, 0), _BLUR_PIXELS) * sheet.scale**2
    most = float(heat.max()) or 1.0
    # One who stands still would outshine every path on a linear scale.
    level = np.sqrt(heat / most)
    cover = (level * 8).clip(0, 0.92)[..., None]
    sheet.image = (sheet.image * (1 - cover) + cover * _glow(level)).astype(np.uint8)
    page = sheet.framed(f"{'Seconds' if stage.is_timed else 'Frames'} spent per square metre")
    left, height = _LEFT + sheet.size[0] + 14, sheet.size[1]
    page[_TOP : _TOP + height, left : left + 16] = _glow(np.linspace(1, 0, height)[:, None])
    for share in np.linspace(0, 1, 5):
        _write(page, f"{most * share**2:.3g}", left + 22, _TOP + round((1 - share) * height), 0)
    return page


def _glow(level: Floats) -> Image:
    return np.asarray(cv2.applyColorMap((30 + 225 * level).astype(np.uint8), cv2.COLORMAP_INFERNO))


def _write(image: Image, text: str, x: int, y: int, anchor: float, colour: list[int] | tuple[int, ...] = _INK) -> None:
    """`anchor` is 0 for text that starts at x, and 1 for text that ends there."""
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.5, 1)
    corner = round(x - anchor * width), int(y + height // 2)
    cv2.putText(image, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)
