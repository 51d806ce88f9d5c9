# Measures each night, keeps the runs on the branch `nightly-results`, and publishes the dashboard to GitHub Pages.
# docs/nightly.md says how to set it up.
name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

concurrency: nightly

permissions: {}

jobs:
  measure:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 180
    permissions:
      contents: write
    outputs:
      status: ${{ steps.nightly.outputs.status }}
    defaults:
      run:
        shell: bash
    steps:
      - name: Install git
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends git ca-certificates
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          git config --global user.name "github-actions[bot]"
          git config --global user.email "41898282+github-actions[bot]@users.noreply.github.com"

      - uses: actions/checkout@v4

      - name: Build polyopt
        run: scripts/setup

      - name: Check out the earlier runs
        run: scripts/results-branch open history

      # A regression must not stop its own run from being stored and shown, so the last job reports it.
      - name: Measure
        id: nightly
        run: |
          status=0
          measure() {
            target/release/polyopt nightly --dataset medium --runs 30 --machine github-ubuntu-24.04 "$@" \
              --results history --site site --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
              --format markdown >>"$GITHUB_STEP_SUMMARY" || status=$?
          }
          measure --suite everyday
          measure
          echo "status=$status" >>"$GITHUB_OUTPUT"

      - name: Store the run
        run: scripts/results-branch save history

      - name: Make sure that there is a site
        run: test -e site/index.html

      - uses: actions/upload-pages-artifact@v3
        with:
          path: site

  publish:
    needs: measure
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4

  verdict:
    needs: measure
    runs-on: ubuntu-24.04
    steps:
      - name: Fail on an open regression, or if the run could not be judged
        env:
          STATUS: ${{ needs.measure.outputs.status }}
        run: exit "$STATUS"
