"""Change detection between a before image and an after image on one grid.

A *distance* (`mad`, `sar_log_ratio`) measures change at each pixel. A *scorer* (`unsupervised`,
`supervised`) converts it to log odds of change. A *detector* (`detectors`) labels a tile, from the
log odds, from the classes of both dates, or from both (`joint_classifier`). Each is fitted to a
sample of small patches, and then applied to every tile.
"""
