/* One of GDAL's config options, changed for this thread and for a while. */
#ifndef OD_SETTING_H
#define OD_SETTING_H

#include <cpl_conv.h>

typedef struct od_setting {
    const char *key;
    char *before;
} od_setting;

static inline od_setting od_setting_push(const char *key, const char *value)
{
    const char *before = CPLGetThreadLocalConfigOption(key, NULL);
    od_setting setting = {key, before ? CPLStrdup(before) : NULL};
    CPLSetThreadLocalConfigOption(key, value);
    return setting;
}

static inline void od_setting_pop(od_setting setting)
{
    CPLSetThreadLocalConfigOption(setting.key, setting.before);
    CPLFree(setting.before);
}

#endif
