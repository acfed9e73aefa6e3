#include "tracker/options.h"

#include <cpl_conv.h>
#include <cpl_multiproc.h>
#include <cpl_string.h>

#include "base/encoding.h"
#include "base/number.h"
#include "base/value.h"
#include "store/version.h"

enum { MOST_THREADS = 128, ALL_KINDS = (1 << OD_KIND_COUNT) - 1 };

#define A_DATE "a date such as 2026-03-03 or 2026-03-03T14:30+01:00"

static od_status wrong(const char *name, const char *value, const char *wanted, od_error *error)
{
    return od_fail_as(error, OGRDELTA_USAGE, "%s=%s: %s must be %s", name, value, name, wanted);
}

static od_status read_flag(const char *name, const char *value, bool *flag, od_error *error)
{
    static const char *const words[] = {"YES", "NO", "TRUE", "FALSE", "ON", "OFF", "1", "0"};
    for (size_t i = 0; i < OD_COUNT(words); i++) {
        *flag = i % 2 == 0;
        if (od_name_equal(value, words[i]))
            return OGRDELTA_OK;
    }
    return wrong(name, value, "YES or NO", error);
}

static bool read_count(const char *value, int64_t least, int64_t *count)
{
    od_value number;
    if (!od_number_parse(od_span_of(value), &number) || number.tag != OD_INTEGER || number.integer < least)
        return false;
    *count = number.integer;
    return true;
}

static od_status read_kinds(const char *value, unsigned *kinds, od_error *error)
{
    char **words = CSLTokenizeString2(value, ", ", 0);
    bool known = CSLCount(words) > 0;
    *kinds = 0;
    for (char **word = words; known && *word; word++) {
        unsigned kind = 0;
        while (kind < OD_KIND_COUNT && !od_name_equal(*word, ogrdelta_kind_name((ogrdelta_kind)kind)))
            kind++;
        known = kind < OD_KIND_COUNT;
        *kinds |= 1U << kind;
    }
    CSLDestroy(words);
    return known ? OGRDELTA_OK
                 : wrong("KINDS", value,
                         "some of inserted, updated, deleted, rehashed and unchanged, with commas", error);
}

static od_status read_threads(const char *name, const char *value, int *threads, od_error *error)
{
    int64_t count = CPLGetNumCPUs();
    if (!od_name_equal(value, "ALL_CPUS") && !read_count(value, 1, &count))
        return wrong(name, value, "a number from 1, or ALL_CPUS", error);
    *threads = count < MOST_THREADS ? (int)count : MOST_THREADS;
    return OGRDELTA_OK;
}

static od_status set_mode(od_options *options, od_mode mode, od_error *error)
{
    if (options->mode != OD_MODE_PENDING && options->mode != mode)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "give only one of RUN, SINCE, AS_OF, HISTORY, CONSUMER, AUDIT and KEY");
    options->mode = mode;
    return OGRDELTA_OK;
}

static bool read_date(const char *value, od_date *date)
{
    od_value parsed;
    date->given = od_moment_parse(od_span_of(value), &parsed) && parsed.tag != OD_TIME;
    date->time = date->given ? od_moment_instant(&parsed.moment) * 1000 : 0;
    return date->given;
}

/* Of UNTIL and AS_OF. */
static od_status read_end(const char *name, const char *value, od_options *options, od_error *error)
{
    options->until = OD_LAST_RUN;
    if (read_date(value, &options->until_date) || od_name_equal(value, "LAST") ||
        read_count(value, 1, &options->until))
        return OGRDELTA_OK;
    return wrong(name, value, "the number of a run, from 1, or LAST, or " A_DATE, error);
}

static od_status read_consumer(const char *value, od_options *options, od_error *error)
{
    enum { MOST_BYTES = 200 };
    od_span name = od_span_of(value);
    bool sound = name.size && name.size <= MOST_BYTES && od_utf8_prefix(name) == name.size;
    for (size_t i = 0; i < name.size; i++)
        sound &= name.data[i] >= ' ';
    options->consumer = value;
    return sound ? set_mode(options, OD_MODE_CONSUMER, error)
                 : wrong("CONSUMER", value, "a name: one line of 1 to 200 bytes, in UTF-8", error);
}

static od_status read_mode(const char *name, const char *value, od_options *options, od_error *error)
{
    bool wanted = false;
    if (EQUAL(name, "AUDIT") || EQUAL(name, "HISTORY")) {
        OD_TRY(read_flag(name, value, &wanted, error));
        return wanted ? set_mode(options, EQUAL(name, "AUDIT") ? OD_MODE_AUDIT : OD_MODE_VERSIONS, error)
                      : OGRDELTA_OK;
    }
    if (EQUAL(name, "CONSUMER"))
        return read_consumer(value, options, error);
    if (EQUAL(name, "AS_OF")) {
        OD_TRY(set_mode(options, OD_MODE_AS_OF, error));
        return read_end(name, value, options, error);
    }
    if (EQUAL(name, "KEY")) {
        options->key = value;
        return set_mode(options, OD_MODE_HISTORY, error);
    }
    if (EQUAL(name, "SINCE"))
        return read_date(value, &options->since_date) || read_count(value, 0, &options->run)
                   ? set_mode(options, OD_MODE_SINCE, error)
                   : wrong(name, value, "the number of a run, or 0 for all, or " A_DATE, error);
    options->run = OD_LAST_RUN;
    if (!od_name_equal(value, "LAST") && !read_count(value, 1, &options->run))
        return wrong(name, value, "the number of a run, from 1, or LAST", error);
    return set_mode(options, OD_MODE_RUN, error);
}

static od_status read_option(const char *name, const char *value, od_arena *arena, od_options *options,
                             od_error *error)
{
    static const char *const names[] = {
        "SOURCE", "STORE",   "SOURCE_LAYER", "POLICY_TEXT",   "DELTA_ID",      "DETAIL", "FORCE",
        "ACCEPT", "INSPECT", "SHARE",        "CATCH_UP",      "RUN",           "SINCE",  "AUDIT",
        "KEY",    "KINDS",   "NUM_THREADS",  "SOURCE_OPTION", "SOURCE_DRIVER", "COMMIT", "EFFECTIVE",
        "AS_OF",  "UNTIL",   "HISTORY",      "CONSUMER",      "HOLD",          "LAYER"};
    const char **const texts[] = {&options->scan.source, &options->store, &options->scan.source_layer,
                                  &options->policy_text, &options->delta_id};
    bool *const flags[] = {&options->detail,  &options->scan.force, &options->scan.accept,
                           &options->inspect, &options->share,      &options->scan.catch_up};
    size_t at = 0;
    bool ignored;
    while (at < OD_COUNT(names) && !od_name_equal(name, names[at]))
        at++;
    if (at == OD_COUNT(names)) {
        const char *nearest = od_nearest(name, names, OD_COUNT(names));
        return od_fail_as(error, OGRDELTA_USAGE, "there is no option %s%s%s%s", name,
                          nearest ? "; did you mean " : "", nearest ? nearest : "", nearest ? "?" : "");
    }
    name = names[at];
    if (EQUAL(name, "COMMIT")) /* the host acts on it */
        return EQUAL(value, "AUTO") || !read_flag(name, value, &ignored, error)
                   ? OGRDELTA_OK
                   : wrong(name, value, "AUTO, YES or NO", error);
    if (EQUAL(name, "NUM_THREADS"))
        return read_threads(name, value, &options->scan.threads, error);
    od_strings_add(&options->given, arena, od_arena_printf(arena, "%s=%s", name, value));
    if (at < OD_COUNT(texts)) {
        *texts[at] = value;
        return *value ? OGRDELTA_OK : wrong(name, value, "given a value", error);
    }
    if (EQUAL(name, "INSPECT") && EQUAL(value, "ALL")) {
        options->inspect = options->scan.shows_bad_rows = true;
        return OGRDELTA_OK;
    }
    if (at - OD_COUNT(texts) < OD_COUNT(flags))
        return read_flag(name, value, flags[at - OD_COUNT(texts)], error);
    if (EQUAL(name, "HOLD") || EQUAL(name, "LAYER")) {
        od_strings_add(EQUAL(name, "HOLD") ? &options->scan.holds : &options->layers, arena, value);
        return *value ? OGRDELTA_OK : wrong(name, value, "given a value", error);
    }
    if (EQUAL(name, "KINDS"))
        return read_kinds(value, &options->kinds, error);
    if (EQUAL(name, "EFFECTIVE"))
        return read_date(value, &options->scan.effective) ? OGRDELTA_OK : wrong(name, value, A_DATE, error);
    if (EQUAL(name, "UNTIL"))
        return read_end(name, value, options, error);
    if (!STARTS_WITH(name, "SOURCE_"))
        return read_mode(name, value, options, error);
    od_strings_add(EQUAL(name, "SOURCE_OPTION") ? &options->scan.source_options
                                                : &options->scan.source_drivers,
                   arena, value);
    return OGRDELTA_OK;
}

static od_status check_time_options(const od_options *options, od_error *error)
{
    const od_scan_options *scan = &options->scan;
    if (options->mode != OD_MODE_SINCE && CSLFetchNameValue((CSLConstList)options->given.items, "UNTIL"))
        return od_fail_as(error, OGRDELTA_USAGE,
                          "UNTIL goes only with SINCE. AS_OF gives the whole layer at a time");
    if (options->mode != OD_MODE_PENDING && scan->effective.given)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "EFFECTIVE dates a delivery, so it does not go with RUN, SINCE, AS_OF, HISTORY, "
                          "CONSUMER, AUDIT or KEY");
    if (options->mode >= OD_MODE_AS_OF && (scan->source || scan->source_layer || scan->source_options.count ||
                                           scan->source_drivers.count || scan->force))
        return od_fail_as(error, OGRDELTA_USAGE,
                          "AS_OF, HISTORY and CONSUMER read only the store, so SOURCE, its options and FORCE "
                          "do not go with them. Commit the delivery first");
    return OGRDELTA_OK;
}

od_status od_options_parse(const char *const *list, od_arena *arena, od_options *options, od_error *error)
{
    *options = (od_options){0};
    for (; list && *list; list++) {
        const char *equals = strchr(*list, '=');
        if (!equals)
            return od_fail_as(error, OGRDELTA_USAGE, "the option \"%s\" is not NAME=value", *list);
        const char *name = od_arena_copy(arena, (od_span){(const uint8_t *)*list, (size_t)(equals - *list)});
        OD_TRY(read_option(name, od_arena_text(arena, equals + 1), arena, options, error));
    }
    if (!options->scan.threads)
        OD_TRY(read_threads("GDAL_NUM_THREADS", CPLGetConfigOption("GDAL_NUM_THREADS", "ALL_CPUS"),
                            &options->scan.threads, error));
    if (!options->kinds)
        options->kinds = options->scan.force ? ALL_KINDS : ALL_KINDS & ~(1U << OGRDELTA_UNCHANGED);
    options->scan.unchanged = options->kinds >> OGRDELTA_UNCHANGED & 1;
    OD_TRY(check_time_options(options, error));
    if (options->mode != OD_MODE_PENDING && options->scan.unchanged && options->scan.force)
        return od_fail_as(
            error, OGRDELTA_USAGE,
            "FORCE reads the source, so it does not go with RUN, SINCE or AUDIT. SINCE=0 gives all "
            "stored rows");
    if (options->mode != OD_MODE_PENDING && options->scan.holds.count)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "HOLD keeps changes of a delivery from being committed, so it does not go with a "
                          "look at the store. Use -where");
    return od_arena_check(arena, error);
}
