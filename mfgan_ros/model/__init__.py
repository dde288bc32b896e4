"""The generator: its contract, its files, its networks and the runtimes that run them."""
