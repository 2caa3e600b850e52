- id: ess-validate
  name: ess validate
  description: Check the specification. Name its folder in `args`, if it is not `spec`.
  entry: ess validate
  args: [spec]
  language: python
  types: [yaml]
  pass_filenames: false
- id: ess-diff
  name: ess diff
  description: Refuse a commit whose changes to the specification may break someone.
  entry: ess diff --against HEAD
  args: [--fail-on, breaking-or-unknown, spec]
  language: python
  types: [yaml]
  pass_filenames: false
