// Every runtime kernel, as INGOT_KERNEL(FILE, NAME): the function rt::NAME in runtime/kernels/FILE.h.
