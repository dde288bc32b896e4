"""Simulated night, and rendered towns."""
