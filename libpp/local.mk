noinst_LIBRARIES += libpp/libpp.a
PP_LIBS = libpp/libpp.a libop/libop.a $(BFD_LIBS)
libpp_libpp_a_SOURCES = \
	libpp/archive/archive.c libpp/archive/archive.h \
	libpp/archive/contents.c libpp/archive/contents.h \
	libpp/archive/directory.c libpp/archive/directory.h \
	libpp/cgroup.c libpp/cgroup.h \
	libpp/dataset.c libpp/dataset.h \
	libpp/format/accounts.c \
	libpp/format/call_graph.c \
	libpp/format/columns.c libpp/format/columns.h \
	libpp/format/folded.c \
	libpp/format/format.h \
	libpp/format/gmon.c libpp/format/gmon.h \
	libpp/format/spu_images.c \
	libpp/format/summary.c \
	libpp/format/symbols.c \
	libpp/format/tasks.c \
	libpp/format/text.c libpp/format/text.h \
	libpp/format/threads.c \
	libpp/format/tree.c \
	libpp/format/unnamed.c \
	libpp/format/xml.c \
	libpp/format/xml_heading.c libpp/format/xml_heading.h \
	libpp/format/xml_outline.c libpp/format/xml_outline.h \
	libpp/format/xml_writer.c libpp/format/xml_writer.h \
	libpp/image.h \
	libpp/model/difference.c libpp/model/difference.h \
	libpp/model/functions.c \
	libpp/model/graph.c libpp/model/graph.h \
	libpp/model/order.c libpp/model/order.h \
	libpp/model/profile.c libpp/model/profile.h \
	libpp/model/sums.c libpp/model/sums.h \
	libpp/model/tasks.c libpp/model/tasks.h \
	libpp/model/threads.c libpp/model/threads.h \
	libpp/model/threads_futexes.c \
	libpp/model/tree.c libpp/model/tree.h \
	libpp/save.c libpp/save.h \
	libpp/select/load.c libpp/select/load.h \
	libpp/select/load_native.c \
	libpp/select/selector.c \
	libpp/select/spec.c libpp/select/spec.h \
	libpp/slices.c

libpp_libpp_a_SOURCES += \
	libpp/format/callgrind.c \
	libpp/format/json.c \
	libpp/format/json_writer.c libpp/format/json_writer.h \
	libpp/format/pprof.c \
	libpp/format/utf8.c libpp/format/utf8.h \
	libpp/progress.c libpp/progress.h

PPROF_CODE = libpp/format/pprof.pb-c.c libpp/format/pprof.pb-c.h
nodist_libpp_libpp_a_SOURCES = $(PPROF_CODE)
BUILT_SOURCES += $(PPROF_CODE)
CLEANFILES += $(PPROF_CODE)
EXTRA_DIST += libpp/format/pprof.proto
libpp/format/pprof.pb-c.c: libpp/format/pprof.pb-c.h
libpp/format/pprof.pb-c.h: libpp/format/pprof.proto
	$(AM_V_GEN)$(MKDIR_P) libpp/format && \
	$(PROTOC_C) -I$(srcdir) --c_out=. $(srcdir)/libpp/format/pprof.proto

include libpp/oprofile/local.mk
include libpp/annotate/local.mk
include libpp/symbols/local.mk
include libpp/viewer/local.mk
