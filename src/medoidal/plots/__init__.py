"""Pictures of a clustering, in scikit-learn's Display style. They need the extra `plot`.

A class method computes a picture's numbers and draws it. The display that it returns keeps them, has `ax_` and
`figure_`, and draws again with `plot(ax)`.
"""

import importlib.util

from medoidal.runtime.extras import missing

if importlib.util.find_spec("matplotlib") is None:
    raise missing("matplotlib", "medoidal.plots")

from medoidal.plots.cluster_map import MapDisplay
from medoidal.plots.profiles import ProfileDisplay
from medoidal.plots.selection import SelectionDisplay
from medoidal.plots.series import SeriesDisplay
from medoidal.plots.silhouette import SilhouetteDisplay

__all__ = ["MapDisplay", "ProfileDisplay", "SelectionDisplay", "SeriesDisplay", "SilhouetteDisplay"]
