/* Preloaded, it makes libopcodes crash on any binary with a section ".poison".
 */
#ifndef PACKAGE
#define _GNU_SOURCE
#define PACKAGE "test" /* bfd.h insists on it */
#endif
#include <dis-asm.h>
#include <dlfcn.h>
#include <signal.h>

disassembler_ftype disassembler(enum bfd_architecture arc, bool big,
				unsigned long mach, bfd *abfd)
{
	__typeof__(disassembler) *real = dlsym(RTLD_NEXT, "disassembler");
	if (bfd_get_section_by_name(abfd, ".poison"))
		raise(SIGKILL);
	return real(arc, big, mach, abfd);
}
