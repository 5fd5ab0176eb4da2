"""The Label tab, which labels a reference sample and assesses the accuracy of a map."""
