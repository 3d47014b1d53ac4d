#!/bin/sh
# Installs the programs that the tests run: system packages, and pinned ones under .tools/.
set -eu
cd "$(dirname "$0")/.."
. scripts/packages.sh

debian="" brew=""
# need COMMAND DEBIAN_PACKAGE [HOMEBREW_FORMULA]
need() {
  command -v "$1" >/dev/null && return
  debian="$debian $2" brew="$brew ${3:-}"
}
need git git git
need tmux tmux tmux
need npm npm node
need promtool prometheus prometheus
need amtool prometheus-alertmanager
need redis-server redis-server redis
need chromium chromium
need firefox-esr firefox-esr
need ip iproute2
need unshare util-linux
need openssl openssl openssl
need systemd-analyze systemd
need faketime faketime libfaketime
need bwrap bubblewrap
need socat socat
need vim vim vim
need zsh zsh zsh
need script bsdutils
need curl curl curl
need /usr/sbin/sshd openssh-server
need ssh openssh-client

if [ -z "$debian" ]; then
  :
elif command -v apt-get >/dev/null; then
  apt_install $debian
elif command -v brew >/dev/null; then
  for formula in $brew; do brew install "$formula"; done
else
  echo "Neither apt-get nor brew was found. Install these yourself:$debian" >&2
  exit 1
fi

# from_npm FOLDER "PACKAGE@VERSION..."
# It installs in the background, and the end of this script waits for it.
installs=""
from_npm() {
  [ "$(cat ".tools/$1/installed" 2>/dev/null)" = "$2" ] && return
  {
    npm install --prefix ".tools/$1" --no-audit --no-fund --loglevel=error --save-exact $2
    echo "$2" >".tools/$1/installed"
  } &
  installs="$installs $!"
}
from_npm claude @anthropic-ai/claude-code@2.1.358
from_npm claude-old @anthropic-ai/claude-code@2.0.77
from_npm codex @openai/codex@0.177.3
from_npm gemini @google/gemini-cli@0.72.0
from_npm opencode opencode-ai@1.19.5
from_npm pi @mariozechner/pi-coding-agent@0.73.1
from_npm copilot @github/copilot@1.0.102
from_npm axe axe-core@4.14.1
from_npm ccusage ccusage@20.0.24
# The sanitizer is the one that Grafana ships. Later ones decode the links that they are given.
from_npm grafana "@grafana/ui@13.2.3 @grafana/data@13.2.3 @braintree/sanitize-url@7.0.1 react@19.3.1 react-dom@19.3.1
  @fontsource/inter@5.3.1 esbuild@0.28.2"

. scripts/conda.sh
from_conda tmux-new tmux=3.6a
from_conda tmux-3.4 tmux=3.4

for install in $installs; do wait "$install"; done
