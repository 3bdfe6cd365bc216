#include <stddef.h>

void* malloc(size_t bytes);
void free(void* memory);
void exit(int status);
