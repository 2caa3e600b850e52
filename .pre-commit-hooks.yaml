# Both always run: pre-commit matches no file that a commit deletes.
- id: ess-validate
  name: ess validate
  description: Check the specification. Name its folder in `args`, if it is not `spec`.
  entry: ess validate
  args: [spec]
  language: python
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
- id: ess-diff
  name: ess diff
  description: Refuse a commit that may break someone. `args` name the folder, and any `--fail-on` of your own.
  entry: ess diff --against HEAD --allow-new --gate
  args: [spec]
  language: python
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: "3.2.0"
