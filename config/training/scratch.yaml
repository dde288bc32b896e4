# A model that owes nothing to public data: mfgan train scratch --night ... --day ...
format: 1
generator: recurrent
critic_width: 16
stages:
  - weights: {supervised: 1, grid: 1, temporal: 0.3, stereo: 0.3}
    steps: 20000
    optimiser: muon
    learning_rate: 0.004
    decay_share: 0.7
  - weights: {supervised: 200, grid: 200, adversarial: 1, cycle: 10, temporal: 3, stereo: 24}
    steps: 500
    learning_rate: 0.0001
    crop_px: 128
    int8: true
