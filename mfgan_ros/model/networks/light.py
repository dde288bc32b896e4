"""A two-frame generator: a tone curve, then a linear filter bank that a small U-net steers.

The U-net decides how much of each band to trust, and adds what it can infer. The eyes share weights
and tone but never meet, and only the coarsest features come from the past: detail from another view
would falsify depth and motion.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mfgan_ros.image.blocks import BLOCK_PX
from mfgan_ros.model.contract import Kept
from mfgan_ros.model.networks import tone as tones
from mfgan_ros.model.networks.generator import each_eye
from mfgan_ros.model.networks.quantised import Convolution, Rounding, doubling, layer
from mfgan_ros.model.networks.two_frame import TwoFrame

PIXELS = BLOCK_PX**2


class Light(TwoFrame):
    """Widths are channels at a quarter, an eighth and a sixteenth of the camera's resolution."""

    size_multiple_px = 16

    def __init__(
        self,
        bands: int = 8,
        middle: int = 24,
        coarse: int = 32,
        kept: int = 32,
        level: float = tones.DAY_LEVEL,
    ) -> None:
        super().__init__()
        self.settings = {"bands": bands, "middle": middle, "coarse": coarse, "kept": kept}
        self.settings["level"] = level
        self.features = Kept(2, kept, 16)
        self.round_toned = Rounding(peak=1.0)
        self.analyse, self.round_bands = Convolution(PIXELS, bands), Rounding(signed=True)
        self.to_middle = nn.Sequential(layer(bands, middle, 2, 2), layer(middle, middle))
        self.to_kept = nn.Sequential(layer(middle, coarse, 2, 2), layer(coarse, kept))
        self.tone_code = nn.Linear(2, kept)
        self.round_previous = Rounding(signed=True)
        self.from_previous = Convolution(kept, coarse, size=1)
        self.from_current = Convolution(kept, coarse)
        self.round_context = Rounding()
        self.from_context, self.round_merged = doubling(coarse, middle), Rounding()
        self.refine = layer(middle, middle)
        self.gains, self.offsets = doubling(middle, bands), doubling(middle, bands)
        self.round_steered = Rounding(signed=True)
        self.synthesise, self.round_smooth = Convolution(bands, PIXELS), Rounding(peak=1.0)
        self.detail = Convolution(middle, 1, size=1)
        with torch.no_grad():  # start near the tone curve alone
            self.analyse.bias.copy_(-level / 2 * self.analyse.weight.sum(1))
            self.gains.get_parameter("0.weight").mul_(0.1)
            self.gains.get_parameter("0.bias").fill_(1.0)
            self.synthesise.weight.mul_(0.01)
            self.synthesise.bias.fill_(level / 2)
            self.detail.weight.mul_(0.01)
            self.detail.bias.fill_(0.5)

    def slope(self, tone: Tensor) -> Tensor:
        return tones.slope(tone, self.settings["level"])

    def encode(self, blocks: Tensor, tone: Tensor) -> list[Tensor]:
        toned = tones.apply(blocks, each_eye(self.slope(tone)), each_eye(tone[:, 1:2]))
        toned = self.round_toned(toned).permute(0, 3, 1, 2)
        bands = self.round_bands(self.analyse(toned))
        middle = self.to_middle(bands)
        return [toned, bands, middle, self.to_kept(middle)]

    def decode(self, encoded: list[Tensor], previous: Tensor, tone: Tensor) -> Tensor:
        toned, bands, middle, kept = encoded
        # Slope and grain tell how much noise to expect; both are centred on their usual values.
        code = torch.cat([self.slope(tone).log() - 1.5, 2 * tone[:, 2:] - 3], 1)
        code = self.tone_code(code.to(self.analyse.weight.dtype))
        past = self.from_previous(self.round_previous(previous + each_eye(code)))
        context = self.round_context((self.from_current(kept) + past).relu())
        steering = self.refine(self.round_merged((self.from_context(context) + middle).relu()))
        steered = self.round_steered(bands * self.gains(steering) + self.offsets(steering))
        smooth = self.round_smooth(self.synthesise(steered).float())
        # Detail 0 trusts only the filter bank, 1 keeps the pixels, and more sharpens them.
        detail = functional.interpolate(self.detail(steering).float(), scale_factor=2.0)
        return (smooth + detail * (toned - smooth)) * 255
