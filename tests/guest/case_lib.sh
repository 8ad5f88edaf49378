# shellcheck shell=dash
# For the cases, which run inside a guest under busybox's `sh -eux`, as root,
# in an empty directory that is their $HOME. They only act and keep outputs:
# the host judges. Each puts back any setting of the kernel that it changes.

# on ARCHITECTURE: whether this guest is arm64, or armhf.
on() {
	[ "$(cat /etc/architecture)" = "$1" ]
}

# control ARGUMENT...: opcontrol, on ./oprofile_data.
control() {
	opcontrol --session-dir=oprofile_data "$@"
}

# keep NAME COMMAND...: run it, and leave NAME.out, NAME.err and NAME.status.
keep() {
	local name=$1 status=0
	shift
	(set +x && "$@" >"$name.out" 2>"$name.err") 2>/dev/null || status=$?
	echo $status >"$name.status"
}

# as_user COMMAND...: without privileges.
as_user() {
	su -p -c 'exec "$@"' -- user sh "$@"
}

# The emulator runs two CPUs in turn on one clock, so each seems to spend the
# other's time too. This is for cases that measure; the next case has both.
one_cpu() {
	! on arm64 || echo 0 >/sys/devices/system/cpu/cpu1/online
}
