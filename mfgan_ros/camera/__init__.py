"""What a camera sends: encodings, pairs and calibration."""
