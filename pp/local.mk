noinst_LIBRARIES += pp/libcommand.a
pp_libcommand_a_SOURCES = pp/command.c pp/command.h pp/meter.c pp/meter.h
COMMAND_LIBS = pp/libcommand.a $(PP_LIBS) $(POPT_LIBS)

bin_PROGRAMS += pp/opannotate
pp_opannotate_LDADD = $(COMMAND_LIBS) $(OPCODES_LIBS)

bin_PROGRAMS += pp/oparchive
pp_oparchive_LDADD = $(COMMAND_LIBS) $(OPCODES_LIBS)

bin_PROGRAMS += pp/opreport
pp_opreport_SOURCES = pp/opreport.c pp/live.c pp/live.h pp/views.c pp/views.h
pp_opreport_LDADD = $(COMMAND_LIBS) $(XML_LIBS) $(EXPORT_LIBS) $(OPCODES_LIBS)
dist_pkgdata_DATA = doc/opreport.xsd doc/profile.schema.json

bin_PROGRAMS += pp/opgprof
pp_opgprof_LDADD = $(COMMAND_LIBS)

bin_PROGRAMS += pp/opimport
pp_opimport_LDADD = $(COMMAND_LIBS)
