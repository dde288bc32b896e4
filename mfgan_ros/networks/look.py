from torch import nn

from mfgan_ros.networks.generator import each_eye
from mfgan_ros.networks.resampling import *

TONE_VALUES = 4


class Look(nn.Module):
    def __init__(self):
        super().__init__()
        self.enlarge = Filter(separable(taps(gaussian(1.3 / 4), 1, 4, 2, 2)), 2)

    def forward(self, pixels, lighting, detail, noise, new, tone):
        m = noise.mean((2, 3)).reshape(-1, 4)
        tone = tone * 0.9 + m
        slope = each_eye(tone[:, :1].exp() + 1)
        scene = flat(lighting + detail * noise[:, 1:].sigmoid())
        soft = self.enlarge(scene).permute(0, 2, 3, 1)
        pixels = pixels.float()
        y = (
            soft + each_eye(tone[:, 1:2].sigmoid()) * (pixels - soft) - each_eye(tone[:, 2:3])
        ).relu()
        return y / (y * (1 - 1 / slope) / 255 + 1 / slope), tone, scene
