"""Where should new clinics go, so that people travel least? The answer comes with a proof.

A made-up region has 2,000 villages, three clinics already, and 150 plots on which more could be built.
"""

import numpy as np

from medoidal import k_medoids

rng = np.random.default_rng(0)
valleys = rng.uniform(0, 200, (25, 2))
villages = valleys[rng.integers(25, size=2000)] + rng.normal(0, 12, (2000, 2))  # kilometres east and north
population = rng.lognormal(6, 1, 2000).round()
clinics, plots = np.split(rng.choice(2000, 153, replace=False), [3])

for n_new in (2, 4, 8, 16):
    plan = k_medoids(
        villages,
        len(clinics) + n_new,
        sample_weight=population,
        fixed=clinics,
        candidates=plots,
        method="exact",
        time_limit=60,
        random_state=0,
    )
    print(
        f"{n_new:2} new clinics: {plan.loss / population.sum():.2f} km a person; "
        f"no plan gets below {plan.lower_bound / population.sum():.2f} ({plan.stop_reason}). "
        f"Build in villages {np.setdiff1d(plan.medoids, clinics).tolist()}."
    )
