"""Panoramas with discs of colour, and the projects that hold them."""

import numpy as np
from capture.projects import Project, write
from PIL import Image

WIDTH = 512
AS_IT_IS = "--mask-projection", "equirect", "--mask-dilate", 0
RED, BLUE = (255, 0, 0), (0, 0, 255)


def angles_from(yaw, pitch, width=WIDTH):
    """For each pixel of a panorama, in degrees."""
    longitude = np.radians((np.arange(width) + 0.5) / width * 360 - 180 - yaw)
    latitude = np.radians(90 - (np.arange(width // 2)[:, None] + 0.5) / width * 360)
    up = np.radians(pitch)
    cosine = np.sin(latitude) * np.sin(up) + np.cos(latitude) * np.cos(up) * np.cos(longitude)
    return np.degrees(np.arccos(cosine.clip(-1, 1)))


def scene(*discs):
    """Each disc is a yaw, a pitch, a radius and, unless it is red, a colour."""
    pixels = np.full((WIDTH // 2, WIDTH, 3), 128)
    for yaw, pitch, radius, *colour in discs:
        pixels[angles_from(yaw, pitch) < radius] = colour[0] if colour else RED
    return pixels


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


class MaskedProject(Project):
    def add(self, **frames):
        for stem, pixels in frames.items():
            write(self / f"01_frames/{stem}.png", pixels)
        return self

    def mask(self, *args, **options):
        """Runs every stage after extraction, with faces of 64 pixels at first."""
        fresh = [] if (self / "gnomon.json").exists() else ["--cubemap-face-size", 64]
        start = ["all", "--project-dir", self.path, "--start-stage", "cubemap"]
        result = self.gnomon(*start, *fresh, *args, **options)
        return result.stdout + result.stderr

    def excluded(self, name):
        mask = np.asarray(Image.open(self / name))
        assert mask.ndim == 2 and ((mask == 0) | (mask == 255)).all()
        return mask == 0

    def search(self, picture, model, *args):
        """What a model finds in any picture, as it is."""
        self.add(picture=picture).run("masks", "--mask-model", model, *AS_IT_IS, *args)
        return self.excluded("02_masks/picture.png")
