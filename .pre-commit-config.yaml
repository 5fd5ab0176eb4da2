# The hooks run the tools of the `dev` extra, so their versions are those of pyproject.toml.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: python -m ruff check --fix
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: python -m ruff format
        language: system
        types: [python]
      - id: translations
        name: translations are current
        entry: python i18n/update.py --check
        language: system
        files: ^(algorithms|gui|i18n)/
        pass_filenames: false
