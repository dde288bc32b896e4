# Release 0.1.0 ran two of these steps, and wrote the progress beside this file.
format: 1
layers: {bands: 2, middle: 2, coarse: 2, kept: 2}
stills: [{files: "day/left/*"}]
stages:
  - weights: {supervised: 1, stereo: 0.2}
    steps: 4
    simulated_frames: 1
    simulated_batch: 2
    simulated_crop_px: 48
    contrast: {3.3: 0.45, 5.2: 0}
