daemon_libcollector_a_SOURCES += \
	daemon/unwind/aarch64.c \
	daemon/unwind/architecture.h \
	daemon/unwind/arm.c daemon/unwind/arm.h \
	daemon/unwind/cfi.c daemon/unwind/cfi.h \
	daemon/unwind/code.c daemon/unwind/code.h \
	daemon/unwind/decode_aarch64.c \
	daemon/unwind/decode_arm.c \
	daemon/unwind/decode_x86.c \
	daemon/unwind/exidx.c \
	daemon/unwind/expression.c daemon/unwind/expression.h \
	daemon/unwind/footprint.h \
	daemon/unwind/frame.h \
	daemon/unwind/i386.c \
	daemon/unwind/instruction.h \
	daemon/unwind/rule.c daemon/unwind/rule.h \
	daemon/unwind/scan.c daemon/unwind/scan.h \
	daemon/unwind/table.c daemon/unwind/table.h \
	daemon/unwind/unwind.c daemon/unwind/unwind.h \
	daemon/unwind/walk.c daemon/unwind/walk.h \
	daemon/unwind/x86_64.c
