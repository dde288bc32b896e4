"""What may be written, and how."""
