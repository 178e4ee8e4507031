"""Copy this file, and put your own objectives in it. It only has to define ``problem``.

moosolve solve problems/template.py --plot front.png --csv front.csv
"""

import numpy as np

import moosolve as moo


def objectives(x):
    """A can: its surface, and what it holds."""
    radius, height = x
    return [2 * np.pi * radius * (radius + height), np.pi * radius**2 * height]


problem = moo.Problem(
    objectives, bounds=[(1, 6), (2, 15)], names=["surface (cm²)", "volume (cm³)"], maximize=[False, True]
)
