"""The image sizes that the benchmarks cover. Nothing was tuned for 1001x667."""

SIZES = [(320, 192), (752, 480), (1241, 376), (1001, 667), (1280, 960), (1920, 1200)]
