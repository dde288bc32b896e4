"""Poses and trajectories: mathematics, and no files."""
