# Has your montfleet server judge each pull request. In the repository's settings for Actions, set:
#   the variable MONTFLEET_URL       the server's address
#   the variable MONTFLEET_PACKAGE   what pip installs montfleet from, such as git+https://...
#   the secret   MONTFLEET_TOKEN     from `montfleet tokens create ci`. Dependabot has its own secrets: set it there too
# A fork's pull request gets no secrets, so it fails here. To judge those, use `montfleet projects github` instead.
name: montfleet
on:
  pull_request:
    types: [opened, reopened, synchronize, edited] # `edited` is sent when the base branch is changed.
  merge_group:
permissions:
  contents: read
concurrency:
  group: montfleet-${{ github.ref }}
  cancel-in-progress: true
jobs:
  judge: # It has no `if`, since GitHub counts a skipped job as a pass.
    runs-on: ubuntu-latest
    env:
      PROJECT: "PROJECT_NAME" # As `montfleet projects` lists it.
      MONTFLEET_URL: ${{ vars.MONTFLEET_URL }}
      PACKAGE: ${{ vars.MONTFLEET_PACKAGE }}
      COMMIT: ${{ github.event.pull_request.head.sha || github.event.merge_group.head_sha }}
      TARGET: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
    steps:
      - name: Check that it can be judged
        env:
          IS_FORK: ${{ github.event_name == 'pull_request' && github.event.pull_request.head.repo.id != github.event.repository.id }}
          HAS_TOKEN: ${{ secrets.MONTFLEET_TOKEN != '' }}
        run: |
          stop() { echo "::error::Not judged: $1"; exit 1; }
          if [ "$IS_FORK" = true ]; then
            stop "a fork gets no token. Read it and push it to a branch here, or use 'montfleet projects github'."
          elif [ -z "$MONTFLEET_URL" ] || [ -z "$PACKAGE" ]; then
            stop "set the variables MONTFLEET_URL and MONTFLEET_PACKAGE, or delete this workflow."
          elif [ "$HAS_TOKEN" != true ] && [ "$GITHUB_ACTOR" = "dependabot[bot]" ]; then
            stop "add MONTFLEET_TOKEN under Settings, Secrets and variables, Dependabot."
          elif [ "$HAS_TOKEN" != true ]; then
            stop "add MONTFLEET_TOKEN under Settings, Secrets and variables, Actions."
          fi
      - name: Find the merge base
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          base=$(gh api "repos/$GITHUB_REPOSITORY/compare/$TARGET...$COMMIT" --jq .merge_base_commit.sha)
          echo "BASE=$base" >> "$GITHUB_ENV"
      - run: pipx install "$PACKAGE"
      - name: Judge
        env:
          MONTFLEET_TOKEN: ${{ secrets.MONTFLEET_TOKEN }}
        run: >
          montfleet submit "$COMMIT" --base "$BASE" --project "$PROJECT"
          --wait --timeout 3600 --markdown "$GITHUB_STEP_SUMMARY"
