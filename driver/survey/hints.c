#include "survey/hints.h"

#include <string.h>

enum { LONGEST = 200 };

static const char ROW_NUMBERS[] =
    "fid ogcfid ogrfid oid objectid esrioid gid rowid row rownum rownumber rowno rownr rowindex recno recnum "
    "recordnumber lineno linenumber index idx seq unnamed field cartodbid lfdnr";
static const char IDS[] = "id uuid guid uid key pk globalid geoid identifier ident gmlid";
static const char CODES[] =
    "code cd no nr num number nummer numero ref reference pin apn fips uprn toid iso a2 "
    "a3 sku serial isbn zip postcode plz phone version kennzeichen url uri path email";
static const char NAMES[] = "name nameascii nom nombre naam title label";
static const char NOT_IDS[] =
    "valid invalid paid unpaid grid centroid solid liquid fluid humid acid void hybrid";
static const char MEASURES[] =
    "area length len leng perimeter width height depth elevation elev pop population count total sum amount "
    "price cost value val size bytes weight volume speed score rank est min max avg mean pct percent ratio "
    "lat "
    "lon lng long latitude longitude x y z easting northing m2 km2 ha acres qty quantity";
static const char EXPORTS[] =
    "export exported extract extracted extraction etl load loaded ingest ingested ingestion import imported "
    "snapshot download downloaded sync synced refresh refreshed dump dumped generated retrieved fetched "
    "processed scraped harvested";
static const char TIMES[] = "at on date time ts dt timestamp datetime stamp id run batch version";
static const char STAMPS[] = "rowversion internalrowversion batchid runid jobid loadid exportdate exporttime "
                             "extractdate loaddate loadtime lastexported exported extracted asof asofdate";
static const char EDITS[] = "updated update modified edited edit changed lastupdate lastmodified mtime";
static const char DERIVED[] = "shapearea shapelength shapeleng shapelen shapestarea shapestlength shapestare "
                              "shapestlen shapele shapear starea stlength stareashape stlengthshape "
                              "stperimetershape geomarea geomlength geomlen geometryarea geometrylength";
static const char PROSE[] =
    "description descr desc descript descriptio comment comments note notes remark remarks "
    "detail details memo text summary narrative message beschreibung bemerkung kommentar descripcion";
static const char LISTED[] = "tablename viewname objectname relname name path id";
static const char CONTENTS[] = "sqltext sourcecode definition viewdefinition routinedefinition ddl";
static const char CHANGE_TIMES[] =
    "lastmodified modified lastanalyzed createdate modifydate modifiedat lastaltered "
    "lastddltime updatedat lastupdated updatetime mtime lastmodifiedtime";
static const char SIZES[] = "rowcount numrows sizebytes size bytes filesize tablerows reltuples";
static const char *const SIGNALS[] = {CONTENTS, CHANGE_TIMES, SIZES};
static const char CHECKSUMS[] = "checksum hash md5 sha sha1 sha256 sha512 crc crc32 etag digest";

static bool is_in(const char *list, const char *word, size_t size)
{
    for (size_t length; *list; list += length + (list[length] == ' ')) {
        length = strcspn(list, " ");
        if (length == size && memcmp(list, word, size) == 0)
            return true;
    }
    return false;
}

static bool has_any(const char *words, const char *list)
{
    for (size_t size; *words; words += size + (words[size] == ' ')) {
        size = strcspn(words, " ");
        if (is_in(list, words, size))
            return true;
    }
    return false;
}

/* In lower case: `words` with blanks between them, and `joined` without. */
static void split(const char *name, char words[2 * LONGEST + 1], char joined[LONGEST + 1])
{
    bool gap = false, after_lower = false;
    const char *start = words;
    for (size_t i = 0; name[i] && i < LONGEST; i++) {
        unsigned char byte = (unsigned char)name[i];
        bool upper = byte >= 'A' && byte <= 'Z', lower = byte >= 'a' && byte <= 'z';
        bool kept = upper || lower || (byte >= '0' && byte <= '9') || byte >= 0x80;
        if (kept && words > start && (gap || (upper && after_lower)))
            *words++ = ' ';
        if (kept)
            *words++ = *joined++ = (char)(upper ? byte + ('a' - 'A') : byte);
        gap = !kept;
        after_lower = lower;
    }
    *words = *joined = '\0';
}

static od_rank rank_of(const char *words, const char *last)
{
    size_t size = strlen(last);
    if (has_any(last, IDS) || is_in("id uuid guid", words, strcspn(words, " ")))
        return OD_RANK_ID;
    if (has_any(last, CODES) || (size > 3 && strcmp(last + size - 2, "id") == 0 && !has_any(last, NOT_IDS)))
        return OD_RANK_CODE;
    return has_any(last, NAMES) ? OD_RANK_NAME : OD_RANK_OTHER;
}

od_hints od_hints_of(const char *name)
{
    char words[2 * LONGEST + 1], joined[LONGEST + 1];
    split(name, words, joined);
    const char *last = strrchr(words, ' ') ? strrchr(words, ' ') + 1 : words;
    size_t stem = strlen(joined); /* without the number in OBJECTID_1 */
    while (stem && joined[stem - 1] >= '0' && joined[stem - 1] <= '9')
        stem--;
    od_hints hints = {.rank = rank_of(words, last),
                      .signal = has_any(last, CHECKSUMS) ? OD_SIGNAL_CONTENT : OD_SIGNAL_NONE,
                      .lists = has_any(joined, LISTED),
                      .row_number = is_in(ROW_NUMBERS, joined, stem),
                      .global_id = is_in("globalid", joined, stem),
                      .derived = is_in(DERIVED, joined, stem),
                      .export = has_any(words, EXPORTS),
                      .edited = has_any(words, EDITS)};
    hints.measure = hints.rank == OD_RANK_OTHER && has_any(words, MEASURES);
    hints.prose = hints.rank < OD_RANK_CODE && has_any(words, PROSE);
    hints.stamp = (hints.export && has_any(last, TIMES)) || has_any(joined, STAMPS);
    for (od_signal signal = 0; signal < OD_SIGNAL_NONE; signal++)
        if (has_any(joined, SIGNALS[signal]))
            hints.signal = signal;
    return hints;
}
