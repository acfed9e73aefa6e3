"""Random histories that mix all features, compared after each step with a model made of dicts.

    cd autotest && OGRDELTA_BUILD=../build /usr/bin/python3 -m histories 1 300

A seed decides everything but the moments of kills. Every fourth makes the layer one of a dataset's. To add a
feature, let `settings` choose it and write it into the policy, let `world` and `deliveries` make the data
that it needs, say in `checks` what must then hold, and add to `steps` whatever a user can do with it.
"""

import support  # noqa: F401 (GDAL must learn of the build before anything loads it)
