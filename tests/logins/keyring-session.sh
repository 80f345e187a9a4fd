#!/bin/sh
# Inside dbus-run-session: unlock a new keyring, let Chromium ($1) visit a URL ($2), then run the rest as a command.
set -eu
browser=$1 url=$2
shift 2
printf 'test' | gnome-keyring-daemon --foreground --unlock --components=secrets >/dev/null 2>&1 &
keyring=$!
trap 'kill $keyring' EXIT
until dbus-send --session --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.GetNameOwner \
  string:org.freedesktop.secrets >/dev/null 2>&1; do sleep 0.05; done
sandbox=
[ "$(id -u)" != 0 ] || sandbox=--no-sandbox
"$browser" --headless $sandbox --password-store=gnome-libsecret --user-data-dir="$XDG_CONFIG_HOME/chromium" \
  --disable-background-networking --proxy-server=127.0.0.1:9 --dump-dom "$url" >/dev/null 2>&1
"$@"
