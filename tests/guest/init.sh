#!/bin/busybox sh
# shellcheck shell=dash
# A guest's first process. It runs each case in a directory of its own, and
# prints them all, packed, between two marks on the console.
/bin/busybox --install -s /bin
export PATH=/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t tracefs tracefs /sys/kernel/tracing
echo 'user:x:1000:1000::/:/bin/sh' >/etc/passwd
echo 'user:x:1000:' >/etc/group

for script in /cases/*.sh; do
	name=$(basename "$script" .sh)
	mkdir -m 777 "/results/$name"
	cd "/results/$name" || exit
	echo "$name at $(cut -d ' ' -f 1 /proc/uptime) s"
	HOME=$PWD timeout -s KILL 200 sh -eux -c ". /lib.sh; . $script" \
		>log 2>&1 </dev/null
	echo $? >status
	# What a failure has left must not disturb the next case.
	opcontrol --shutdown --session-dir=oprofile_data >/dev/null 2>&1
	for cpu in /sys/devices/system/cpu/cpu[1-9]/online; do
		[ ! -e "$cpu" ] || echo 1 >"$cpu"
	done
done

dmesg -n 1
echo "RESULTS at $(cut -d ' ' -f 1 /proc/uptime) s"
tar -cz -C /results . | base64
echo END-OF-RESULTS
stty sane # waits for the console to drain
poweroff -f
