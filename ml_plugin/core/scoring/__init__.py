"""Fast evaluation of class costs, with bounded rounding error."""
