"""Reading and writing files through GDAL."""
