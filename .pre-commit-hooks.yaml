- id: port-review
  name: port review
  description: Reads the AscendC operators that a commit touches. It runs nothing from them.
  entry: port pre-commit
  language: python
  files: '(?i)(\.(asc|c|cc|cce|cpp|cxx|h|hh|hpp|inc|py)|port\.toml)$'
  require_serial: true
