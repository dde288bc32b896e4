# The tools come from .venv, which `make lint` sets up, so their versions are CI's.
repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff and mypy
        entry: make lint
        language: system
        types: [python]
        pass_filenames: false
