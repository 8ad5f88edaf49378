# shellcheck shell=dash
# One module is there from the start. A second replaces it, and is replaced in
# turn, well within one flush.
use() {
	grep "^$1 " /proc/modules >>places
	"hash_$1" "$1" 1500
	rmmod "$1"
}

one_cpu
for module in af_alg algif_hash md4; do
	insmod /modules/$module.ko
done
control --start --event=cpu-clock --separate=kernel
use md4
insmod /modules/rmd160.ko
use rmd160
insmod /modules/md4.ko
use md4
control --shutdown
rmmod algif_hash af_alg
