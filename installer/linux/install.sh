#!/bin/sh
# Install DuoHolo for this user, with a menu entry and the `duoholo` command.
# `install.sh --uninstall` takes it away again; profiles and captures stay.
set -eu
from=$(dirname "$(readlink -f "$0")")
data=${XDG_DATA_HOME:-$HOME/.local/share}
folder=$HOME/.local/lib/duoholo
command=$HOME/.local/bin/duoholo
entry=$data/applications/duoholo.desktop
icon=$data/icons/hicolor/scalable/apps/duoholo.svg

case ${1:-} in
--uninstall)
    rm -rf "$folder" "$command" "$entry" "$icon"
    echo "DuoHolo is uninstalled. Profiles and captures were kept."
    exit
    ;;
"") ;;
*)
    echo "Usage: install.sh [--uninstall]" >&2
    exit 2
    ;;
esac

if [ ! -x "$from/duoholo" ]; then
    echo "Run the install.sh that lies in the unpacked bundle, beside the duoholo program." >&2
    exit 1
fi
mkdir -p "$(dirname "$folder")" "$(dirname "$command")" "$(dirname "$entry")" "$(dirname "$icon")"
rm -rf "$folder.new"
cp -a "$from" "$folder.new" # an earlier version stays until the copy is whole
rm -rf "$folder"
mv "$folder.new" "$folder"
ln -sf "$folder/duoholo" "$command"
cp "$folder/duoholo.svg" "$icon"
# The Desktop Entry Specification escapes a quoted argument twice, and doubles a percent sign.
quoted=$(printf %s "$folder/duoholo" | sed 's/["`$\\]/\\&/g; s/\\/\\\\/g; s/%/%%/g')
{ grep -v '^Exec=' "$folder/duoholo.desktop" && printf 'Exec="%s"\n' "$quoted"; } >"$entry"
echo "DuoHolo is in the applications menu, and its command is $command."
