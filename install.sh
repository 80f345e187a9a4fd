#!/bin/sh
# Installs cloakctl from this checkout, finds or installs a browser, and proves that it works. Safe to run again.
set -eu

usage() {
  cat <<'TEXT'
usage: ./install.sh [--engine NAME] [--with NAME] [--uninstall]

  --engine NAME  chromium (the default), camoufox, lightpanda or obscura
  --with NAME    add an extra; repeatable, and kept by later runs
                   pdf     the text of PDFs, in `read`
                   xlsx    Excel files, in `wf map`
                   notify  notifications
                   fleet   `wf map` across machines
                   geoip   `open --geoip`
                   light   the Lightpanda engine
  --uninstall    remove cloakctl, also from agents' settings; profiles and their logins stay

It uses uv or pipx where there is one, and else a venv of its own. The command goes into ~/.local/bin.
TEXT
}

say() { printf '%s\n' "$*"; }
fail() { stop_ticking; printf 'error: %s\nhelp: %s\n' "$1" "$2" >&2; exit "${3:-1}"; }
has() { command -v "$1" >/dev/null 2>&1; }

source_dir=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
bin_dir=${XDG_BIN_HOME:-$HOME/.local/bin}
venv=${XDG_DATA_HOME:-$HOME/.local/share}/cloakctl/venv
cloakctl=$bin_dir/cloakctl
export UV_TOOL_BIN_DIR="$bin_dir" PIPX_BIN_DIR="$bin_dir"
engine=chromium
extras=
uninstall=
ticker=
# Each extra, and a package that only it brings.
known_extras='pdf:pypdfium2 xlsx:openpyxl notify:apprise fleet:celery geoip:maxminddb light:lightpanda'

stop_ticking() {
  [ -z "$ticker" ] || { kill "$ticker" && wait "$ticker"; } 2>/dev/null || true
  ticker=
}

# A line every five seconds, so that slow work does not look stuck. It ends by itself if this script is killed.
start_ticking() {
  stop_ticking
  (
    seconds=0
    while sleep 1 >/dev/null 2>&1 && kill -0 $$ 2>/dev/null; do
      seconds=$((seconds + 1))
      [ $((seconds % 5)) != 0 ] || say "      still working ($seconds s)"
    done
  ) &
  ticker=$!
}
trap stop_ticking EXIT

step() {
  say "[$1/4] $2"
  start_ticking
}

add_extra() {
  case $1 in
    *,*) add_extra "${1%%,*}"; add_extra "${1#*,}"; return ;;
  esac
  for known in $known_extras; do
    [ "$1" = "${known%:*}" ] || continue
    case ,$extras, in *,"$1",*) ;; *) extras=$extras${extras:+,}$1 ;; esac
    return 0
  done
  fail "There is no extra '$1'." "Choose pdf, xlsx, notify, fleet, geoip or light." 2
}

while [ $# -gt 0 ]; do
  case $1 in
    --engine) [ $# -gt 1 ] || fail "--engine needs a name." "See ./install.sh --help." 2; engine=$2; shift ;;
    --engine=*) engine=${1#*=} ;;
    --with | --extra) add_extra "${2-}"; shift ;;
    --with=* | --extra=*) add_extra "${1#*=}" ;;
    --uninstall) uninstall=yes ;;
    -h | --help) usage; exit 0 ;;
    *) fail "Unknown argument: $1" "See ./install.sh --help." 2 ;;
  esac
  shift
done
case $engine in
  cloakbrowser) engine=chromium ;;
  chromium | camoufox | lightpanda | obscura) ;;
  *) fail "There is no engine '$engine'." "Choose chromium, camoufox, lightpanda or obscura." 2 ;;
esac

remove_own_venv() {
  for name in cloakctl cloakctl-mcp; do
    [ "$(readlink "$bin_dir/$name" || true)" != "$venv/bin/$name" ] || rm -f "$bin_dir/$name"
  done
  rm -rf "$venv"
  rmdir "$(dirname "$venv")" 2>/dev/null || true
}

find_python() {
  for candidate in python3 python3.14 python3.13 python3.12 python3.11; do
    if has "$candidate" && "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      command -v "$candidate"
      return
    fi
  done
  fail "Python 3.11 or later was not found." "Install it, or install uv, which fetches one."
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"
  elif has sudo && sudo -n true 2>/dev/null; then sudo "$@"
  elif has sudo && [ -t 0 ]; then stop_ticking; sudo -v && start_ticking && sudo "$@"
  else return 1
  fi
}

# uv and pipx may make the environment anew, and profiles or fleets may depend on what was added to it.
# It looks at the files, since the environment's Python may have gone in an upgrade of the system.
installed_extras() {
  for known in $known_extras; do
    for package in "$(own_scripts)"/../lib/python*/site-packages/"${known#*:}"; do
      [ ! -L "$cloakctl" ] || [ ! -d "$package" ] || say "${known%:*}"
    done
  done
}

# Shows the large downloads and the unpacking as they begin, and all that the installer printed if it fails.
summarised() {
  { status=0; "$@" 2>&1 || status=$?; printf '\n%s\n' "$status"; } | {
    printed= last=
    while read -r line; do
      printed="$printed$last
" last=$line
      case $line in
        Downloading*MB\) | Downloading*MiB\) | Resolved\ *) say "      $line" ;;
        Installing\ collected*) say "      Unpacking the packages" ;;
      esac
    done
    [ "$last" = 0 ] || { printf '%s' "$printed" >&2; exit 1; }
  }
}

install_package() {
  package=$source_dir${extras:+[$extras]}
  named="cloakctl${extras:+ (extras: $extras)}"
  if has uv; then
    step 1 "Installing $named with uv."
    summarised uv tool install --force --reinstall-package cloakctl "$package" && remove_own_venv
  elif has pipx; then
    step 1 "Installing $named with pipx."
    python=$(find_python) || exit
    summarised pipx install --force --pip-args=--no-compile --python "$python" "$package" && remove_own_venv
  else
    step 1 "Installing $named into $venv."
    if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
      python=$(find_python) || exit
      "$python" -m venv --clear "$venv" >/dev/null 2>&1 ||
        { has apt-get && install_from_distribution python3-venv && "$python" -m venv --clear "$venv"; } ||
        fail "Python cannot make a venv." "Install your distribution's python3-venv package, or uv."
    fi
    summarised "$venv/bin/python" -m pip install --no-compile --disable-pip-version-check "$package" || return
    mkdir -p "$bin_dir"
    for name in cloakctl cloakctl-mcp; do
      [ ! -e "$venv/bin/$name" ] || ln -sf "$venv/bin/$name" "$bin_dir/$name"
    done
  fi
}

install_from_distribution() {
  if has apt-get; then as_root apt-get update -qq && as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >/dev/null
  elif has dnf; then as_root dnf install -y -q "$@"
  elif has pacman; then as_root pacman -S --needed --noconfirm "$@"
  elif has zypper; then as_root zypper --non-interactive install "$@"
  elif has apk; then as_root apk add "$@"
  else return 1
  fi
}

own_scripts() {
  dirname "$(readlink "$cloakctl" || say "$cloakctl")"
}

# The interpreter that the installed command runs on. With -P it does not import from this checkout.
own_python() {
  "$(own_scripts)/python" -P "$@"
}

# Only what cloakctl loads: all of the libraries' bytecode is 75 MB. Python compiles the rest when it is first used.
compile_bytecode() {
  PYTHONDONTWRITEBYTECODE='' own_python -c '
import compileall, bridge, cloakctl, keeper, registry
for package in (bridge, cloakctl, keeper, registry):
    compileall.compile_dir(package.__path__[0], quiet=2)
import cloakctl.cli.main, cloakctl.contract.catalog, cloakctl.syntax.help, keeper.daemon
import cloakctl.server.http.app, cloakctl.server.mcp.app, markdownify, trafilatura
cloakctl.contract.catalog.all_verbs()'
}

engine_works() {
  "$cloakctl" doctor --json | own_python -c '
import json, sys
sys.exit(not any(found["available"] for found in json.load(sys.stdin)["engines"] if found["name"] == sys.argv[1]))' "$1"
}

outcome_field() { say "$outcome" | own_python -c 'import json, sys; print(json.load(sys.stdin)[sys.argv[1]])' "$1"; }

download_chromium() {
  outcome=$("$cloakctl" install chromium --json) && return
  case $outcome in
    # One command mends this, so a lesser engine is not the answer.
    *sandboxDenied*) fail "$(outcome_field error)" "$(outcome_field hint) Then run this again." ;;
  esac
  outcome_field error >&2
  return 1
}

get_chromium() {
  engine_works chromium && return
  # Ubuntu's package is a snap, which may not enter the folder that profiles are kept in.
  if ! grep -qs '^ID=ubuntu' /etc/os-release; then
    say "      No Chromium-family browser was found; installing your distribution's."
    install_from_distribution chromium && engine_works chromium && return
  fi
  say "      Downloading Playwright's Chromium."
  download_chromium && return
  case $outcome in
    # System libraries are many, and help only a download that arrived and lacks them.
    *install-deps*) stop_ticking; own_python -m playwright install-deps chromium && download_chromium ;;
    *) return 1 ;;
  esac
}

get_engine() {
  engine_works "$1" || "$cloakctl" install "$1"
}

offer_agent_setup() {
  found=$("$cloakctl" setup --dry-run --json 2>/dev/null |
    own_python -c 'import json, sys; print(", ".join(json.load(sys.stdin).get("targets", [])))' 2>/dev/null) || return 0
  [ -n "$found" ] || return 0
  if [ -t 0 ]; then
    printf 'Set cloakctl up for these agents: %s? [y/N] ' "$found"
    read -r answer || return 0
    case $answer in y | Y | yes) "$cloakctl" setup --yes || say "That failed; run 'cloakctl setup' to try again." ;; esac
  else
    say "Agents found: $found. Run 'cloakctl setup' to give them cloakctl."
  fi
}

# Or each harness would go on starting a program that is gone.
remove_agent_setup() {
  "$cloakctl" setup --remove --yes | grep -v -e ' unchanged ' -e '^No agent' || true
}

if [ -n "$uninstall" ]; then
  [ ! -x "$cloakctl" ] || "$cloakctl" close --all >/dev/null || true
  [ ! -x "$cloakctl" ] || remove_agent_setup
  ! has uv || uv tool uninstall cloakctl >/dev/null 2>&1 || true
  ! has pipx || pipx uninstall cloakctl >/dev/null 2>&1 || true
  remove_own_venv
  say "cloakctl is removed. Your profiles and downloaded engines are still in ${CLOAKCTL_HOME:-$HOME/.cloakctl}."
  exit 0
fi

for extra in $(installed_extras); do add_extra "$extra"; done
install_package || fail "The package could not be installed." "Read the messages above; it needs to reach PyPI."
step 2 "Compiling."
compile_bytecode || fail "The installed package does not load." "Run ./install.sh --uninstall, which keeps profiles, and install again."

step 3 "Looking for the $engine engine."
if [ "$engine" != chromium ]; then
  get_engine "$engine" || fail "The $engine engine could not be installed." "Run 'cloakctl install $engine' to see why."
elif ! get_chromium; then
  say "No Chromium could be had, so Lightpanda is installed instead. It is small, but has one tab and no stealth."
  engine=lightpanda
  get_engine "$engine" || fail "No browser could be installed." "Install Chromium or Chrome, then run this again."
fi

step 4 "Checking it with 'cloakctl demo'."
PYTHONDONTWRITEBYTECODE='' "$cloakctl" demo --engine "$engine" >/dev/null || fail "cloakctl is installed, but its demo failed." "Run '$cloakctl doctor'."
stop_ticking
offer_agent_setup
say "Installed $("$cloakctl" --version) as $cloakctl."
case ":$PATH:" in
  *":$bin_dir:"*) ;;
  *) say "Put it on your PATH with: export PATH=\"$bin_dir:\$PATH\"" ;;
esac
