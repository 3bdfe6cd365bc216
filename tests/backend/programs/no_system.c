/* For linking without a system's libraries: it defines all that a model without maths needs from them. */
#include "model.h"

#ifdef _WIN32
int _fltused;
#endif

void* memcpy(void* to, const void* from, size_t bytes) {
  while (bytes-- > 0) ((char*)to)[bytes] = ((const char*)from)[bytes];
  return to;
}

void* memset(void* to, int value, size_t bytes) {
  while (bytes-- > 0) ((char*)to)[bytes] = (char)value;
  return to;
}

void bzero(void* to, size_t bytes) { memset(to, 0, bytes); }
void __bzero(void* to, size_t bytes) { bzero(to, bytes); }

int main(void) { return model_descriptor()->api_version != INGOT_API_VERSION; }
