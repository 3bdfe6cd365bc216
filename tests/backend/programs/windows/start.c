/* With the headers and the lists of imports beside it, this stands in for the Windows SDK. */
#include <stdlib.h>

int _fltused;
int main(void);

void start(void) { exit(main()); }
