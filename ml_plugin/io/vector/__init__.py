"""Reading and rasterising vector features."""
