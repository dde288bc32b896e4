# Tunes the shipped model with the paper's losses: mfgan train --night RECORDING --day RECORDING
# The supervised term anchors it, since unpaired losses alone let the image drift.
format: 1
start: shipped
critic_width: 16
stages:
  - weights: {supervised: 200, grid: 200, adversarial: 1, cycle: 10, temporal: 3, stereo: 24}
    steps: 500
    learning_rate: 0.0001
    crop_px: 128
    int8: true
