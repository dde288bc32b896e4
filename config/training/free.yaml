# Weights that a company may use: every image is drawn, so it needs no data.
format: 1
generator: recurrent
stills:
  - {drawn: leaves, weight: 2}
  - {drawn: town}
stages:
  - weights: &weights {supervised: 1, grid: 1, temporal: 0.3, stereo: 0.3}
    steps: 6000
    optimiser: muon
    learning_rate: 0.004
    decay_share: 0.4
    simulated_batch: 3
    simulated_crop_px: 192
    recurrent_frames: 4
  - weights: *weights
    steps: 2500
    optimiser: muon
    learning_rate: 0.002
    decay_share: 0.9
    simulated_batch: 2
    simulated_crop_px: 192
    recurrent_frames: 9
  - weights: *weights
    steps: 300
    optimiser: muon
    learning_rate: 0.0002
    decay_share: 1
    simulated_batch: 2
    simulated_crop_px: 224
    recurrent_frames: 8
    int8: true
