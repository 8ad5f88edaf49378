/* A library whose entry() spends its time in hot(). */
#include "hot.h"

BUSY_FUNCTION(HOT)

void entry(long milliseconds);
void entry(long milliseconds)
{
	HOT(milliseconds);
}
