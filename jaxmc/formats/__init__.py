"""Chains and observed sequences in files."""
