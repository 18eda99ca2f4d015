# Has your montfleet server judge each pull request. In the repository's settings for Actions, set:
#   the variable MONTFLEET_URL       the server's address
#   the variable MONTFLEET_PACKAGE   what pip installs montfleet from, such as git+https://...
#   the secret   MONTFLEET_TOKEN     from `montfleet tokens create ci`
# A fork's pull request gets no secrets. To judge those too, use `montfleet projects github` instead of this file.
name: montfleet
on: pull_request
permissions: {}
concurrency:
  group: montfleet-${{ github.ref }}
  cancel-in-progress: true
jobs:
  judge:
    if: vars.MONTFLEET_URL != '' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    env:
      MONTFLEET_URL: ${{ vars.MONTFLEET_URL }}
      PACKAGE: ${{ vars.MONTFLEET_PACKAGE }}
      COMMIT: ${{ github.event.pull_request.head.sha }}
    steps:
      - run: pipx install "$PACKAGE"
      - run: montfleet submit "$COMMIT" --wait --timeout 3600 --markdown "$GITHUB_STEP_SUMMARY"
        env:
          MONTFLEET_TOKEN: ${{ secrets.MONTFLEET_TOKEN }}
