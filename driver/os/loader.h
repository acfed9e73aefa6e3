/* Shared libraries, for the plugin. It compiles this file by itself, so nothing here may use GDAL. */
#ifndef OD_LOADER_H
#define OD_LOADER_H

/* Where the running function will return to. */
#define OD_CALLER() __builtin_return_address(0)

/* The path of the library that holds `address`, or NULL. */
const char *od_library_path(const void *address);

/* A symbol as the library that holds `address` sees it, else the process's global one; or NULL. */
void *od_symbol_near(const void *address, const char *name);

/* The library of that file name: the one that the process has; else the one in the folder above the file
 * `near`, or in lib/ there; else the system's. It is NULL if it cannot be loaded. */
void *od_library_load(const char *name, const char *near);

void *od_library_symbol(void *library, const char *name);

/* Why one of the last two gave NULL. */
const char *od_library_error(void);

#endif
