# shellcheck shell=bash
# Sourced by the tools that run as root in a checkout that may be a user's. Changes to its top.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit 1

fail() {
	echo "$0: $*" >&2
	exit 1
}

need_root() {
	[ "$(id -u)" = 0 ] || fail "this needs root. Run: sudo $0"
}

# What root built or unpacked goes to the checkout's owner, however the tool ends.
hand_back() {
	if [ -e build ] && [ "$(id -u)" = 0 ]; then
		chown -R -h --reference=. build
	fi
}
trap hand_back EXIT
