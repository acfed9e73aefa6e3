/* Changes one of GDAL's configuration options for this thread, and puts the old value back afterwards. Some
 * of GDAL's readers can be set up in no other way. */
#ifndef OD_CONFIG_OPTION_H
#define OD_CONFIG_OPTION_H

#include <cpl_conv.h>

typedef struct od_config_option {
    const char *key;
    char *before;
} od_config_option;

static inline od_config_option od_config_option_push(const char *key, const char *value)
{
    const char *before = CPLGetThreadLocalConfigOption(key, NULL);
    od_config_option option = {key, before ? CPLStrdup(before) : NULL};
    CPLSetThreadLocalConfigOption(key, value);
    return option;
}

static inline void od_config_option_pop(od_config_option option)
{
    CPLSetThreadLocalConfigOption(option.key, option.before);
    CPLFree(option.before);
}

#endif
