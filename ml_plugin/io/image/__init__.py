"""`Image`, and its construction from rasters and satellite products."""
