"""Compares the tokens and cost of `panewatch report` with those of ccusage."""
