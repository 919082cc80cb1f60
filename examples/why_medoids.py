"""Why k-medoids: a few outliers drag k-means' centres away, and leave the medoids in place.

python examples/why_medoids.py [picture.png]
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from sklearn.cluster import KMeans

from medoidal import k_medoids
from medoidal.plots.style import INK, PALETTE

rng = np.random.default_rng(0)
truth = np.array([[0, 0], [8, 0], [4, 7]])
groups = truth.repeat(100, axis=0) + rng.normal(size=(300, 2))
outliers = rng.normal([42, 16], 3, size=(6, 2))
X = np.vstack((groups, outliers))

means, medoids = KMeans(3, n_init=10, random_state=0).fit(X), k_medoids(X, 3, random_state=0)
fits = {"k-means": (means.cluster_centers_, means.labels_), "k-medoids": (X[medoids.medoids], medoids.labels)}

figure = Figure(figsize=(9, 2.9), layout="constrained")
for ax, (name, (centres, labels)) in zip(figure.subplots(1, 2), fits.items(), strict=True):
    miss = np.linalg.norm(truth[:, None] - centres, axis=2).min(axis=1).max()
    print(f"{name}: every group's middle has a centre within {miss:.1f}")
    ax.scatter(*X.T, c=PALETTE[labels], s=12, alpha=0.7, linewidths=0)
    ax.scatter(*centres.T, c=PALETTE[:3], s=70, marker="D", edgecolors=INK)
    ax.annotate("6 outliers\namong 306 rows", (42, 9), ha="center", va="top", size=9)
    ax.set(title=f"{name}, k = 3", aspect="equal", xticks=[], yticks=[], xlim=(-5, 52), ylim=(-5, 24))
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "why_medoids.png", dpi=100)
