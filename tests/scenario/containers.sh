# shellcheck shell=bash
# Cgroups, and which files are copied into a session.
# shellcheck source=../pitfalls/lib.sh
. "$OP_SOURCE/tests/pitfalls/lib.sh"

ID=0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef

# make_cgroups CONTROLLER NAME...: below our own, which becomes $TOP. With no
# controller, in the v2 hierarchy.
make_cgroups() {
	local mount own name
	need_root
	need_command findmnt
	mount=$(findmnt -rn -t "cgroup$([ -n "$1" ] || echo 2)" -O "${1:-rw}" -o TARGET | head -n 1)
	[ -n "$mount" ] || skip "no such hierarchy is mounted"
	own=$(grep -E "^[0-9]+:(.*,)?$1(,.*)?:" /proc/self/cgroup | cut -d : -f 3-)
	TOP=$mount${own%/}/test-$BASHPID
	mkdir "$TOP" || skip "cgroups cannot be made"
	at_exit find "$TOP" -depth -type d -delete
	for name in "${@:2}"; do
		mkdir -p "$TOP/$name"
	done
}

# inside CGROUP COMMAND...
write_inside() {
	cat >inside <<-EOF
		#!/bin/sh
		echo \$\$ >"$TOP/\$1/cgroup.procs" && shift && exec "\$@"
	EOF
	chmod +x inside
}

expect_told_apart() {
	make_cgroups "$1" web.service/workers "docker-$ID.scope"
	write_inside
	compile server hot.c
	compile job hot.c
	record sh -c "./inside web.service/workers ./server 300; ./inside docker-$ID.scope ./job 300"
	expect_clean opreport --cgroups -n -t 20
	sed -E 's/ +[0-9]+ +[0-9.]+ //; s|  /.*test-[0-9]+| in |' stdout | paste - - | sort >rows
	printf '%s\t\t%s\n' "docker 0123456789ab in /docker-$ID.scope" job \
		"web.service in /web.service/workers" server | diff - <(grep -v '^/' rows)

	local term
	for term in web.service web.service/ '*/web*' '*/test-*/*/workers'; do
		expect_sampled server "cgroup:$term"
		expect_not_sampled job "cgroup:$term"
	done
	expect_sampled job cgroup:0123456789ab
	expect_not_sampled server cgroup:0123456789ab
	expect_error 'opreport --cgroups' opreport cgroup:web
	expect_error 'no samples' opannotate -a cgroup:web.service ./job
}

test_cgroup_v2() {
	expect_told_apart ''
}

test_cgroup_v1() {
	grep -qx '0::/' /proc/self/cgroup || skip "the v2 hierarchy comes first"
	expect_told_apart name=systemd
}

test_short_processes_in_cgroups_that_come_and_go() {
	make_cgroups ''
	[[ $(printf '5.7\n%s\n' "$(uname -r)" | sort -V) == 5.7* ]] || skip "samples have no cgroup"
	! grep -q perf_event /proc/self/cgroup || skip "samples have a v1 cgroup"
	write_inside
	compile program hot.c
	record sh -c "for n in \$(seq 30); do
		mkdir $TOP/job\$n; ./inside job\$n ./program 5; rmdir $TOP/job\$n; done"
	expect_true "$(samples_of program 'cgroup:job*') >= $(samples_of program) * 0.98"
	opreport --cgroups >groups
	expect_equal "$(grep -c /job groups)" 30
}

# expect_copies FILE...: the session has these, and the vDSO at most besides.
expect_copies() {
	local images=oprofile_data/samples/current/images copy kept=()
	for copy in "$images"/*; do
		[ ! -e "$copy" ] || grep -q linux-vdso "$copy" || kept+=("$copy")
	done
	expect_equal ${#kept[@]} $#
	[ $# = 0 ] || cmp "${kept[0]}" "$1"
}

expect_named() {
	report
	expect_empty stderr
	expect_share 80 ';hot$'
}

test_only_what_was_sampled_and_is_gone_is_copied() {
	compile program lives.c
	compile a.so plugin.c -shared -fPIC
	compile unused.so plugin.c -shared -fPIC -DHOT=unused -nostartfiles
	cp a.so original
	record sh -c "LD_PRELOAD=./unused.so ./program plugins ./a.so; sleep 0.2; rm a.so unused.so"
	expect_copies original
}

test_a_chroot_needs_no_copy() {
	need_root
	mkdir root
	compile root/program hot.c -static
	record chroot root /program 300
	expect_named
	expect_copies
}

test_a_bind_mount_needs_no_copy() {
	need_namespaces
	mkdir 'a b' inner
	compile 'a b/program' hot.c
	record unshare -m sh -c 'mount --bind "a b" inner && inner/program 300'
	expect_named
	expect_copies
}

test_a_containers_overlay_is_copied() {
	need_namespaces
	mkdir lower upper work root
	compile lower/program hot.c -static
	cp lower/program original
	local mount='mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none root'
	unshare -m sh -c "$mount" || skip "overlayfs cannot be mounted here"
	record unshare -m sh -c "$mount && chroot root /program 300"
	rm -r lower
	expect_named
	expect_copies original
}

test_a_library_upgraded_long_after_its_samples_is_copied() {
	compile program lives.c
	compile a.so plugin.c -shared -fPIC
	compile new.so plugin.c -shared -fPIC -DHOT=decoy
	recorder
	start_waiting "${RECORDER[@]}" ./program idle-plugin "$PWD/a.so" first
	sleep 2.5 # two flushes
	mv new.so a.so
	touch go
	wait "$WAITING"
	expect_named
}

test_a_file_system_can_be_unmounted_after_two_flushes() {
	need_namespaces
	mkdir inner
	compile program hot.c
	record unshare -m sh -c 'mount -t tmpfs none inner && mv program inner && inner/program &&
		until umount inner 2>/dev/null; do sleep 0.1; done'
	expect_named
}

test_a_file_that_may_only_be_run_is_not_copied() {
	prepare_nobody
	compile program hot.c
	chmod 711 program
	record sh -c "setpriv --reuid=$NOBODY ./program && rm program"
	expect_copies
}

test_a_huge_sparse_file_takes_no_room() {
	compile program hot.c
	compile padded hot.c -DHOT=padded
	truncate -s 1T program
	truncate -s 200M padded
	record sh -c './program; ./padded; rm program padded'
	expect_match 'program will have no names.*larger than' stderr
	expect_true "$(du -sk oprofile_data | cut -f 1) < 2000"
	report
	expect_share 30 ';padded$'
}

test_a_library_that_shrinks_does_no_harm() {
	compile program lives.c
	compile a.so plugin.c -shared -fPIC
	recorder -g
	start_waiting "${RECORDER[@]}" ./program idle-plugin "$PWD/a.so" first
	: >a.so
	touch go
	wait "$WAITING" || expect_equal $? $((128 + $(kill -l BUS)))
	expect_sampled program
}

start_on_fuse() {
	need_namespaces
	need_command bindfs
	[ -w /dev/fuse ] || skip "there is no FUSE"
	mkdir outer inner
	compile outer/program lives.c
	# shellcheck disable=SC2016
	start_waiting unshare -m sh -c 'bindfs -f outer inner & echo $! >server
		until [ -e inner/program ]; do sleep 0.02; done
		cat inner/program >/dev/null; exec inner/program and-stay'
	at_exit kill -9 "$(cat server)"
	attach
}

test_a_program_on_fuse_has_names() {
	start_on_fuse
	touch go
	wait_until test -e again
	wait_until reports ';hot '
}

test_a_fuse_server_that_hangs_does_not_stop_the_recorder() {
	start_on_fuse
	kill -STOP "$(cat server)"
	touch go
	wait_until test -e again
	kill -TERM "$RECORDING"
	wait_until has_ended "$RECORDING"
	expect_sampled program
}

run_tests
