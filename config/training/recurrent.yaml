# The shipped model. models/README.md says what goes in each folder.
format: 1
generator: recurrent
stills:
  - {files: "kitti_00/*", weight: 3, video: true}
  - {files: "kitti_raw/*", weight: 1.5, video: true}
  - {files: "pandaset_front/*", weight: 1, video: true}
  - {files: "pandaset_front_left/*", weight: 0.7, video: true}
  - {files: "robotcar_day/*", weight: 1, video: true}
  - {files: "davis_bus/*", weight: 0.5, video: true}
  - {files: "nuimages_day/*", weight: 2.5}
stages:
  - weights: &weights {supervised: 1, grid: 1, temporal: 0.3, stereo: 0.3}
    steps: 5000
    optimiser: muon
    learning_rate: 0.004
    decay_share: 0.5
    simulated_batch: 3
    simulated_crop_px: 192
    recurrent_frames: 4
  - weights: *weights
    steps: 1800
    optimiser: muon
    learning_rate: 0.0015
    decay_share: 0.9
    simulated_batch: 2
    simulated_crop_px: 224
    recurrent_frames: 10
  - weights: *weights
    steps: 2000
    optimiser: muon
    learning_rate: 0.0015
    decay_share: 1
    simulated_batch: 3
    simulated_crop_px: 192
    recurrent_frames: 7
  - weights: *weights
    steps: 2900
    optimiser: muon
    learning_rate: 0.0025
    decay_share: 0.7
    simulated_batch: 3
    simulated_crop_px: 192
    recurrent_frames: 6
  - weights: *weights
    steps: 1200
    optimiser: muon
    learning_rate: 0.0009
    decay_share: 1
    simulated_batch: 2
    simulated_crop_px: 224
    recurrent_frames: 10
  - weights: *weights
    steps: 400
    optimiser: muon
    learning_rate: 0.0002
    decay_share: 1
    simulated_batch: 2
    simulated_crop_px: 224
    recurrent_frames: 8
    int8: true
