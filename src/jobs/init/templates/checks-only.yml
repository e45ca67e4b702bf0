<% from "steps" import checkout, install %>
# The security audit, of rules that code decides: nightly, on request, and for each release, whose gate dispatches it.
name: security audit
run-name: failif ${{ inputs.request || github.event_name }}

on:
  schedule:
    - cron: "<< minute >> 3 * * *"
  workflow_dispatch:
    inputs:
      request:
        description: How `failif gate` knows its own run
        required: false

concurrency:
  group: security-audit
  queue: max

permissions: {}

jobs:
  checks:
    name: verdict of the checks # `failif gate` looks for this name
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
<< install(source, history=true) >><% if source.kind != "checkout" %>
<< checkout(history=true) >><% endif %>
      - run: failif job checks
