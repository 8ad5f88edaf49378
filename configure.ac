AC_INIT([opscope], [0.1.0])
AC_CONFIG_SRCDIR([libop/error.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

cflags_given=${CFLAGS+yes}
AC_USE_SYSTEM_EXTENSIONS
AC_PROG_CC
AC_SYS_LARGEFILE
AM_PROG_AR
LT_INIT([disable-static])
AC_PROG_AWK
AC_CHECK_PROG([PKG_CONFIG], [pkg-config], [pkg-config], [false])

dnl OP_MISSING(WHAT, DEBIAN-PACKAGE)
AC_DEFUN([OP_MISSING],
	[AC_MSG_ERROR([$1 is missing: install $2, or pass --enable-collector-only])])

AC_ARG_ENABLE([collector-only],
	[AS_HELP_STRING([--enable-collector-only],
		[build only the recording tools, which need nothing but libc])])
AM_CONDITIONAL([REPORTING], [test "$enable_collector_only" != yes])

dnl libtool keeps -static to itself, and has another word for what it means.
AS_CASE([" $CC $CFLAGS $LDFLAGS "],
	[*" -static "* | *" --static "*], [AC_SUBST([AM_LDFLAGS], [-all-static])])
AM_CONDITIONAL([AGENTS], [test -z "$AM_LDFLAGS"])

dnl Whoever links statically with a small C library wants a small program.
AS_IF([test -n "$AM_LDFLAGS" && test -z "$cflags_given"],
	[AC_CHECK_DECL([__GLIBC__], [],
		[CFLAGS="-g -Os -fno-asynchronous-unwind-tables"])])

dnl A static glibc program can use a library's thread-local data only this way.
AS_IF([$CC -mtls-dialect=gnu2 -Werror -E -xc /dev/null >/dev/null 2>&1],
	[AC_SUBST([TLS_CFLAGS], [-mtls-dialect=gnu2])])

AC_ARG_ENABLE([werror],
	[AS_HELP_STRING([--enable-werror], [fail on compiler warnings])])
WARNINGS="-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

AS_IF([test "$enable_collector_only" != yes], [
	AC_CHECK_HEADER([bfd.h], [], [OP_MISSING([libbfd], [binutils-dev])])
	AC_CHECK_HEADER([dis-asm.h], [],
		[OP_MISSING([libopcodes], [binutils-dev])])
	AC_CHECK_TYPE([fprintf_styled_ftype],
		[AC_DEFINE([HAVE_STYLED_DISASSEMBLY], [1],
			[libopcodes prints with styles, as from binutils 2.39.])],
		[], [#include <dis-asm.h>])
	AC_SUBST([OPCODES_LIBS], ['-lopcodes $(BFD_LIBS)'])
	AC_CHECK_HEADER([libiberty/demangle.h], [],
		[OP_MISSING([libiberty], [libiberty-dev])])
	AC_CHECK_HEADER([elfutils/libdw.h], [],
		[OP_MISSING([libdw], [libdw-dev])])
	AC_CHECK_HEADER([libdeflate.h], [],
		[OP_MISSING([libdeflate], [libdeflate-dev])])
	AC_CHECK_HEADERS([elfutils/debuginfod.h])
	AC_CHECK_HEADER([lzma.h], [], [OP_MISSING([liblzma], [liblzma-dev])])
	AC_CHECK_HEADER([popt.h], [], [OP_MISSING([popt], [libpopt-dev])])
	$PKG_CONFIG --exists libxml-2.0 ||
		OP_MISSING([libxml2], [libxml2-dev and pkg-config])
	AC_SUBST([XML_CFLAGS], [`$PKG_CONFIG --cflags libxml-2.0`])
	AC_SUBST([XML_LIBS], [`$PKG_CONFIG --libs libxml-2.0`])
	AC_SUBST([BFD_LIBS], ["-lbfd -liberty -ldw -lelf -ldeflate -llzma -ldl"])
	AC_CHECK_HEADER([yajl/yajl_gen.h], [],
		[OP_MISSING([yajl], [libyajl-dev])])
	AC_CHECK_HEADER([zlib.h], [], [OP_MISSING([zlib], [zlib1g-dev])])
	AC_CHECK_HEADER([protobuf-c/protobuf-c.h], [],
		[OP_MISSING([protobuf-c], [libprotobuf-c-dev])])
	AC_CHECK_PROG([PROTOC_C], [protoc-c], [protoc-c])
	test -n "$PROTOC_C" || OP_MISSING([protoc-c], [protobuf-c-compiler])
	AC_SUBST([EXPORT_LIBS], ["-lyajl -lprotobuf-c -lz"])
	AC_SUBST([POPT_LIBS], [-lpopt])
])

dnl libpfm4 is loaded at run time, which a static program cannot do.
AC_ARG_WITH([libpfm],
	[AS_HELP_STRING([--with-libpfm],
		[take CPU models' event names from libpfm4 where it is installed
		 (default: in a native, dynamic, full build that has its headers)])])
AS_CASE(["$with_libpfm:$cross_compiling:$enable_collector_only: $CC $CFLAGS $LDFLAGS"],
	[yes:*" -static"*], [AC_MSG_ERROR([--with-libpfm needs dynamic linking])],
	[:yes:* | :*:yes:* | :*" -static"*], [with_libpfm=no])
AS_IF([test "$with_libpfm" != no], [
	AC_CHECK_HEADER([perfmon/pfmlib_perf_event.h], [
		AC_SEARCH_LIBS([dlopen], [dl])
		AC_DEFINE([HAVE_LIBPFM], [1], [Whether to load libpfm4.])
	], [AS_IF([test "$with_libpfm" = yes],
		[AC_MSG_ERROR([libpfm4 is missing: install libpfm4-dev])])])
])

dnl Test dependencies. Without one, the tests that need it report a skip.
AC_CHECK_HEADER([check.h],
	[AC_SUBST([CHECK_LIBS], [`$PKG_CONFIG --libs check 2>/dev/null`])])
AM_CONDITIONAL([HAVE_CHECK], [test -n "$CHECK_LIBS"])
AC_CHECK_LIB([dw], [dwarf_cfi_addrframe], [
	AC_DEFINE([HAVE_LIBDW], [1], [Whether tests can compare with libdw.])
	AC_SUBST([DW_LIBS], ["-ldw -lelf"])
])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
