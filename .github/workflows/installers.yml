name: Installers

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-22.04 # the bundle needs at least the glibc that it was built on
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python run.py installer
      - name: Install the bundle and use it
        run: |
          sudo apt-get install --yes xdotool xvfb
          dist/duoholo/install.sh
          xvfb-run --auto-servernum python -m installer.check ~/.local/bin/duoholo
      - uses: actions/upload-artifact@v4
        with:
          name: linux
          path: dist/*.tar.gz

  windows:
    runs-on: windows-2022
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: choco install nsis --yes --no-progress
      - run: python run.py installer
      - name: Install, use and uninstall
        run: |
          $folder = "$env:RUNNER_TEMP\DuoHolo"
          $setup = Start-Process (Get-Item dist\*-setup.exe) "/S /CPU /D=$folder" -Wait -PassThru
          if ($setup.ExitCode) { throw "Setup ended with $($setup.ExitCode)" }
          python -m installer.check "$folder\duoholo.exe"
          if ($LASTEXITCODE) { throw "The installed copy failed" }
          $window = Start-Process "$folder\runtime\pythonw.exe" "-I $folder\duoholo-tools\start.py" -PassThru
          Start-Sleep 45
          $window.Refresh()
          if ($window.MainWindowTitle -notlike "*DuoHolo*") { throw "The window did not open" }
          Stop-Process $window
          $window.WaitForExit()
          Start-Process "$folder\Uninstall DuoHolo.exe" /S -Wait
          if (Test-Path "$folder\runtime") { throw "Uninstalling left files behind" }
      - uses: actions/upload-artifact@v4
        with:
          name: windows
          path: dist/*-setup.exe
