# `require_serial` gives all files to one process, which finds the terms that they share.
- id: spell
  name: spamfilter spell
  description: Flags misspelled words in documents, comments and docstrings.
  entry: spamfilter spell --skip-generated --file
  language: python
  types: [text]
  require_serial: true
- id: spell-fix
  name: spamfilter spell --fix
  description: Applies the near-certain spelling corrections.
  entry: spamfilter spell --skip-generated --fix --in-place --file
  language: python
  types: [text]
  require_serial: true
