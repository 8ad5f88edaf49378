/* hot [MILLISECONDS]: use that much CPU time, or 100, in hot(). */
#include "hot.h"

#include <stdlib.h>

BUSY_FUNCTION(HOT)

int main(int argc, char **argv)
{
	HOT(argc > 1 ? strtol(argv[1], NULL, 10) : 100);
	return 0;
}
