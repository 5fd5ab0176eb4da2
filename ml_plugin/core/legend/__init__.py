"""Class codes, names, colours and transitions."""
