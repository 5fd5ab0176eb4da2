"""The Train tab, which edits training ROIs and previews the classification."""
