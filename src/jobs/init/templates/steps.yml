<% macro checkout(history=false) %>
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          submodules: recursive
          lfs: true
<% if history %>
          fetch-depth: 0
<% endif %>
<% endmacro %>

<% macro fetch(source, history=false) %>
<% if source.kind == "checkout" %>
<< checkout(history) >>      - name: Build failif
        run: cargo install --locked --path . --bin failif --root "$RUNNER_TEMP"
<% elif source.kind == "release" %>
      - name: Download failif
        env:
          URL: << source.url|yaml >>
          SHA256: << source.sha256|yaml >>
        run: |
          curl --fail --silent --show-error --location --retry 3 --create-dirs --output "$RUNNER_TEMP/bin/failif" "$URL"
          echo "$SHA256  $RUNNER_TEMP/bin/failif" | sha256sum --check --quiet
          chmod +x "$RUNNER_TEMP/bin/failif"
<% else %>
      - name: Build failif
        env:
          FAILIF_GIT: << source.url|yaml >>
          FAILIF_REV: << source.rev|yaml >>
        run: cargo install --locked --git "${FAILIF_GIT:?}" --rev "${FAILIF_REV:?}" --bin failif --root "$RUNNER_TEMP" failif
<% endif %>
<% endmacro %>

<% macro install(source, history=false) %>
<< fetch(source, history) >>      - name: Put failif on the path
        run: echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
<% endmacro %>

<% macro install_job(source, branch="") %>
  install:
    name: install
<% if branch %>
    if: github.ref == 'refs/heads/<< branch >>'
<% endif %>
    runs-on: ubuntu-latest
    timeout-minutes: 30
<% if source.kind == "checkout" %>
    permissions:
      contents: read
<% endif %>
    outputs:
      sha256: ${{ steps.sum.outputs.sha256 }}
    steps:
<< fetch(source) >>      - id: sum
        run: echo "sha256=$(sha256sum < "$RUNNER_TEMP/bin/failif" | cut -c1-64)" >> "$GITHUB_OUTPUT"
<< upload("transit-failif", ["bin/failif"]) >><% endmacro %>

<% macro receive() %>
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: transit-failif
          path: ${{ runner.temp }}/in
      - name: Verify failif
        env:
          SHA256: ${{ needs.install.outputs.sha256 }}
        run: |
          echo "$SHA256  $RUNNER_TEMP/in/failif" | sha256sum --check --quiet
          install -D "$RUNNER_TEMP/in/failif" "$RUNNER_TEMP/bin/failif" && echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
<% endmacro %>

<% macro receive_others() %>
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: transit-*
          path: ${{ runner.temp }}/in
<% endmacro %>

<% macro receive_earlier(folder, run, attempt) %>
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        if: steps.earlier.outputs.<< run >> != ''
        continue-on-error: true # it may have expired
        with:
          name: sealed-run-${{ steps.earlier.outputs.<< attempt >> }}
          run-id: ${{ steps.earlier.outputs.<< run >> }}
          github-token: ${{ github.token }}
          path: ${{ runner.temp }}/in/<< folder >>
<% endmacro %>

<% macro upload(name, paths, always=false, days=1) %>
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
<% if always %>
        if: always()
<% endif %>
        with:
          name: << name >>
<% if paths|length == 1 %>
          path: ${{ runner.temp }}/<< paths[0] >>
<% else %>
          path: |
<% for path in paths %>
            ${{ runner.temp }}/<< path >>
<% endfor %>
<% endif %>
          overwrite: true
<% if days %>
          retention-days: << days >>
<% endif %>
<% endmacro %>

<% macro install_engine(engine) %>
<% if engine.package %>
      - name: Install the engine
        working-directory: ${{ runner.temp }}
        run: npm install --global << engine.package >>
<% endif %>
<% endmacro %>

<% macro engine_variables(engine) %>
<% for name, value in engine.variables %>
          << name >>: << value|yaml >>
<% endfor %>
          << engine.key >>: ${{ secrets.<< engine.key >> }}
<% endmacro %>
