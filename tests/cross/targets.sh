# shellcheck shell=bash
# The machines that the collector is built for, and where scripts/fetch-targets
# keeps what they need: $OP_CACHE/TRIPLET and $OP_CACHE/guest-ARCHITECTURE.

OP_CACHE=${OP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/opscope}

# shellcheck disable=SC2034 # for those that source this file
declare -A DEBIAN_ARCHITECTURES=(
	[aarch64-linux-gnu]=arm64
	[arm-linux-gnueabihf]=armhf
	[i686-linux-gnu]=i386
	[powerpc64-linux-gnu]=ppc64
	[riscv64-linux-gnu]=riscv64
)
