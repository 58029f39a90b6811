#!/usr/bin/env bash
# dist.sh VERSION ARCH...: fills dist/ with an archive, .deb and .rpm files for each architecture, and their checksums.
set -euo pipefail
cd "$(dirname "$0")/../.."
umask 022
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH
# The programs carry Go's standard library, so a Go older than the toolchain line of go.work gives way to that release.
export GOTOOLCHAIN=auto
clone=$PWD described=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Package managers must sort v1.2.0-rc1 before v1.2.0, and v1.2.0-5-gabc after it.
version=$(sed -E 's/^v//; s/-dirty$/+dirty/; s/-([0-9]+)-g/+\1.g/; s/-/~/g; /^[0-9]+\./!s/^/0.0.0+/' <<<"$described")

third_party_licenses() {
  CGO_ENABLED=0 GOOS=linux go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./edge-agent ./indexer |
    sort -u | while read -r module dir; do
      printf '\n======== %s\n\n' "$module"
      find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) -print0 | sort -z | xargs -0 cat
    done
  printf '\n======== preact\n\n'
  cat indexer/internal/fleet/assets/preact/LICENSE
}

# package ROLE PROGRAM STATE, in the archive's folder.
package() {
  local file format
  for file in nfpm.yaml preinstall.sh postinstall.sh preremove.sh; do
    sed "s|@ROLE@|$1|g; s|@PROGRAM@|$2|g; s|@STATE@|$3|g; s|@ARCH@|$arch|g; s|@VERSION@|$version|g" "$clone/deploy/packages/$file" >"../$file"
  done
  for format in deb rpm; do
    "$work/nfpm" package --config ../nfpm.yaml --packager $format --target "$clone/dist/" >/dev/null
  done
}

GOBIN=$work go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
make -s build VERSION="$described"
common=$work/common
mkdir -p "$common"/{config,completion}
cp -r LICENSE ./*.md docs deploy/systemd deploy/schemas "$common"
cp deploy/packages/{agent,indexer}.yaml "$common/config"
third_party_licenses >"$common/THIRD-PARTY-LICENSES"
for program in edge-agent indexer; do
  for shell in bash zsh fish; do
    bin/$program completion $shell >"$common/completion/$program.$shell"
  done
done

rm -rf dist
mkdir dist
for arch in "$@"; do
  name=tailrace_${version}_linux_$arch
  cp -r "$common" "$work/$name"
  install -D -t "$work/$name/bin" bin/edge-agent bin/indexer # for this machine, Go then need not link again
  GOOS=linux GOARCH=$arch make -s build BIN="$work/$name/bin" VERSION="$described"
  tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" -cf - "$name" | gzip -n >"dist/$name.tar.gz"
  (
    cd "$work/$name"
    package agent edge-agent /var/lib/tailrace
    package indexer indexer /var/lib/tailrace-indexer
  )
done
cd dist
sha256sum -- * >"$work/SHA256SUMS"
mv "$work/SHA256SUMS" .
ls -1
