#!/bin/sh
# Unpacks Prometheus and Alertmanager from Debian unstable under .tools/new-servers, and prints their versions.
# apt is given lists of its own, so the system's sources and packages stay as they are, and root is not needed.
set -eu
cd "$(dirname "$0")/.."
folder="$PWD/.tools/new-servers"

# shellcheck disable=SC2016
archive=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 2>/dev/null | head -n 1)
if [ -z "$archive" ]; then
  echo "This needs Debian, with its package lists: apt knows of no Debian archive here. Try 'apt-get update'." >&2
  exit 1
fi

mkdir -p "$folder/apt/lists/partial" "$folder/debs"
cd "$folder/debs"
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $archive unstable main" >../apt/sources.list
cat >../apt/apt.conf <<CONFIG
Dir::Etc::SourceList "$folder/apt/sources.list";
Dir::Etc::SourceParts "/dev/null";
Dir::State::Lists "$folder/apt/lists";
Dir::State::status "/dev/null";
Dir::Cache "$folder/apt";
APT::Sandbox::User "$(id -un)";
APT::Update::Error-Mode "any";
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
CONFIG
unstable() { apt-get -qq --config-file ../apt/apt.conf "$@"; }

unstable update
packages="prometheus promtool prometheus-alertmanager"
wanted=$(unstable download --print-uris $packages)
if [ "$(cat ../installed 2>/dev/null)" != "$wanted" ]; then
  rm -rf ./*.deb ../root ../bin ../installed
  unstable download $packages
  for file in ./*.deb; do dpkg-deb --extract "$file" ../root; done
  rm ./*.deb
  mv ../root/usr/bin ../bin
  # `up` looks for the makers' name first, and would find an older one elsewhere on PATH.
  ln -s prometheus-alertmanager ../bin/alertmanager
  echo "$wanted" >../installed
fi

for program in prometheus promtool prometheus-alertmanager amtool; do
  if ! version=$("../bin/$program" --version 2>&1); then
    echo "Unstable's $program does not run on this system: $version" >&2
    exit 1
  fi
  echo "$version" | head -n 1
done
