include daemon/control.mk

bin_PROGRAMS += utils/opcontrol utils/operf

utils_opcontrol_SOURCES = \
	utils/actions.c utils/actions.h \
	utils/launch.c utils/launch.h \
	utils/opcontrol.c
utils_opcontrol_LDADD = $(RECORDER_LIBS)

utils_operf_SOURCES = utils/child.c utils/child.h utils/operf.c
utils_operf_LDADD = $(RECORDER_LIBS)
