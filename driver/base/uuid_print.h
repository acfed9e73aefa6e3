/* Spells bits as a UUID, such as a store's id or a row's. */
#ifndef OD_UUID_PRINT_H
#define OD_UUID_PRINT_H

#include <stdint.h>

/* Six of the 128 bits give way to the version and the variant. */
void od_uuid_print(const uint8_t bits[16], unsigned version, char text[37]);

#endif
