libpp_libpp_a_SOURCES += \
	libpp/format/html.c \
	libpp/format/html_activity.c \
	libpp/format/html_code.c \
	libpp/format/html_page.c libpp/format/html_page.h

# In the order in which they run.
VIEWER_CODE = \
	$(srcdir)/libpp/viewer/dom.js \
	$(srcdir)/libpp/viewer/numbers.js \
	$(srcdir)/libpp/viewer/state.js \
	$(srcdir)/libpp/viewer/profile.js \
	$(srcdir)/libpp/viewer/selection.js \
	$(srcdir)/libpp/viewer/tree.js \
	$(srcdir)/libpp/viewer/table.js \
	$(srcdir)/libpp/viewer/paint.js \
	$(srcdir)/libpp/viewer/flame.js \
	$(srcdir)/libpp/viewer/functions.js \
	$(srcdir)/libpp/viewer/code.js \
	$(srcdir)/libpp/viewer/timeline.js \
	$(srcdir)/libpp/viewer/threads.js \
	$(srcdir)/libpp/viewer/tasks.js \
	$(srcdir)/libpp/viewer/header.js \
	$(srcdir)/libpp/viewer/main.js
VIEWER_FILES = $(srcdir)/libpp/viewer/embed.sh \
	$(srcdir)/libpp/viewer/page.html $(srcdir)/libpp/viewer/page.css \
	$(VIEWER_CODE)

BUILT_SOURCES += libpp/viewer/page.inc
CLEANFILES += libpp/viewer/page.inc
EXTRA_DIST += $(VIEWER_FILES) libpp/viewer/types.js
libpp/viewer/page.inc: $(VIEWER_FILES)
	$(AM_V_GEN)$(MKDIR_P) libpp/viewer && \
	$(SHELL) $(VIEWER_FILES) >$@.tmp && mv $@.tmp $@
