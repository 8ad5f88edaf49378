include daemon/control.mk

bin_PROGRAMS += utils/opscope
utils_opscope_SOURCES = \
	utils/actions.c utils/actions.h \
	utils/child.c utils/child.h \
	utils/commands.h \
	utils/count_table.c utils/count_table.h \
	utils/count_target.c utils/count_target.h \
	utils/launch.c utils/launch.h \
	utils/ocount.c \
	utils/opcontrol.c \
	utils/operf.c \
	utils/ophelp.c \
	utils/oprofiled.c \
	utils/opscope.c \
	utils/tasks.c utils/tasks.h
AM_CPPFLAGS += -DPKGLIBDIR='"$(pkglibdir)"'
utils_opscope_LDADD = $(RECORDER_LIBS)
utils_opscope_LDFLAGS = $(AM_LDFLAGS) -Wl,--gc-sections

# One for each command in utils/commands.h.
COMMAND_LINKS = utils/ocount utils/opcontrol utils/operf utils/ophelp \
	daemon/oprofiled
CLEANFILES += $(COMMAND_LINKS)

all-local: $(COMMAND_LINKS)
$(COMMAND_LINKS): utils/opscope
	$(AM_V_at)ln -sf ../utils/opscope $@

INSTALLED_NAME = `basename $$command | sed '$(transform)'`

install-exec-hook:
	command=opscope; program=$(INSTALLED_NAME); \
	for command in $(COMMAND_LINKS); do \
		ln -sf $$program "$(DESTDIR)$(bindir)/$(INSTALLED_NAME)" || exit; \
	done

uninstall-hook:
	for command in $(COMMAND_LINKS); do \
		rm -f "$(DESTDIR)$(bindir)/$(INSTALLED_NAME)"; \
	done
