"""Keys of the GDAL metadata items that an output raster inherits from its inputs."""

ACQUISITION_DATE_KEY = "ACQUISITION_DATE"  # on a prepared image and on the maps made from it
ROI_FINGERPRINTS_KEY = "MAXLIK_TRAINING"  # on a map; identifies the ROIs that trained it
